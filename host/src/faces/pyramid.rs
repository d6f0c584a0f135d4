//! The scales at which an image is searched. Sizes are rounded as OpenCV rounds them.

use anyhow::{Result, ensure};
use kernels_gpu::faces::Row;
use kernels_gpu::faces::integral::Extent;

use super::grouping::Rectangle;

const MAX_LEVELS: usize = 2000;
/// Levels are searched together until each integral image has this many elements.
const BATCH_ELEMENTS: usize = 1 << 24;

/// Some levels, one below the other.
#[derive(Default)]
pub struct Batch {
    pub scales: Vec<f32>,
    pub extents: Vec<Extent>,
    pub rows: Vec<Row>,
    pub columns: Vec<u32>,
}

fn rounded(value: f32) -> u32 {
    value.round_ties_even() as u32
}

/// Where pixel `at` of `len` lies among those of the source, in 256ths of a pixel.
fn place(at: u32, len: u32, source: u32) -> u32 {
    let place = (f64::from(len) / f64::from(source)).recip() * (f64::from(at) + 0.5) - 0.5;
    (256.0 * place.clamp(0.0, f64::from(source - 1))).round_ties_even() as u32
}

/// The levels of an `image` that is at least as large as the `window`, in batches.
pub fn batches(image: [u32; 2], window: [u32; 2], factor: f64) -> Result<Vec<Batch>> {
    let fits = |scale: &f64| {
        (0..2).all(|axis| (f64::from(window[axis]) * scale).round_ties_even() <= image[axis].into())
    };
    let scales = std::iter::successors(Some(1.0), |scale| Some(scale * factor)).take_while(fits);
    let scales: Vec<_> = scales.take(MAX_LEVELS + 1).collect();
    ensure!(
        scales.len() <= MAX_LEVELS,
        "--scale gives more than {MAX_LEVELS} sizes; make it larger"
    );
    let most_rows = (BATCH_ELEMENTS / (image[0] as usize + 1)).max(image[1] as usize + 1);
    let mut batches = Vec::<Batch>::new();
    for scale in scales.into_iter().map(|scale| scale as f32) {
        let size = image.map(|side| rounded(side as f32 / scale));
        if batches.last().is_none_or(|it| it.rows.len() + size[1] as usize >= most_rows) {
            batches.push(Batch::default());
        }
        batches.last_mut().expect("one was added").push(image, size, window, scale);
    }
    Ok(batches)
}

impl Batch {
    fn push(&mut self, image: [u32; 2], [width, height]: [u32; 2], window: [u32; 2], scale: f32) {
        let (top, columns) = (self.rows.len() as u32, self.columns.len() as u32);
        let step = if scale < 2.0 { 2 } else { 1 };
        let in_a_row = (width + 1).saturating_sub(window[0]).div_ceil(step);
        // OpenCV shares the rows out in equal stripes, which can leave out the last.
        let (tops, stripes) =
            ((height + 1).saturating_sub(window[1]), (image[0] + 1 - window[0]).div_ceil(32));
        let tops = tops.min((tops / step).max(1).next_multiple_of(stripes) * step);
        self.scales.push(scale);
        self.extents.push(Extent { top, bottom: top + height + 1, cols: width + 1 });
        self.columns.extend((0..width).map(|x| place(x, width, image[0])));
        self.rows.extend((0..=height).map(|y| {
            let windows = if y % step == 0 && y < tops { in_a_row } else { 0 };
            Row { width, source: place(y, height, image[1]), columns, windows, step }
        }));
    }

    /// The part of the image that the window at this row and column covers.
    pub fn rectangle(&self, row: u32, x: u32, [width, height]: [u32; 2]) -> Rectangle {
        let level = self.extents.partition_point(|extent| extent.bottom <= row);
        let scaled = |length: u32| rounded(length as f32 * self.scales[level]) as i32;
        let y = row - self.extents[level].top;
        Rectangle { x: scaled(x), y: scaled(y), width: scaled(width), height: scaled(height) }
    }
}
