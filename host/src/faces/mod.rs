//! Face detection by the method of Viola and Jones, with OpenCV's cascades.

mod cascade;
mod classifier;
mod detector;
mod grouping;
mod pyramid;
mod xml;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::cascade::Cascade;
use self::detector::Detector;
use self::grouping::{Rectangle, group};
use crate::arguments::finite;
use crate::image::sobel::brightness;
use crate::image::{Image, ImageFile};
use crate::report::seconds_since;

/// Offsets into the integral images, and places in 256ths of a pixel, have 32 bits.
const MAX_PIXELS: u64 = 1 << 28;
const MAX_SIDE: u32 = 1 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG or JPEG file
    photo: PathBuf,
    /// One of OpenCV's Haar cascades, such as haarcascade_frontalface_default.xml
    #[arg(long, value_name = "FILE.xml")]
    cascade: PathBuf,
    /// Draw a box around each face, as a .png or .jpg file
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// The ratio between one size of window and the next
    #[arg(long, value_parser = above_one, default_value_t = 1.1, allow_negative_numbers = true)]
    scale: f64,
    /// A face needs more than this many similar windows; 0 lists every window
    #[arg(long, value_name = "COUNT", default_value_t = 3, allow_negative_numbers = true)]
    neighbors: u32,
    /// Search the photo this many times, as the frames of a video, and report the median time
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
}

fn above_one(text: &str) -> Result<f64> {
    finite(text).ok().filter(|&number| number > 1.0).context("expected a number above 1")
}

pub fn run(options: &Options) -> Result<Value> {
    let (cascade, image) = (Cascade::read(&options.cascade)?, Image::read(&options.photo)?);
    let Image { width, height, white, .. } = image;
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS && width.max(height) <= MAX_SIDE,
        "the photo is {width} x {height}, and may have {MAX_PIXELS} pixels and sides of {MAX_SIDE}; resize it"
    );
    let (file, gpu) =
        (options.output.as_deref().map(ImageFile::create).transpose()?, crate::gpu::open()?);
    let gray = brightness(&gpu, &image)?.to_vec()?;
    let frame: Vec<_> =
        gray.into_iter().map(|it| (if white > 255 { it >> 8 } else { it }) as u8).collect();
    let mut detector = Detector::new(&gpu, &cascade, [width, height], options.scale)?;

    let (mut faces, mut times) = (Vec::new(), Vec::new());
    for _ in 0..options.repeat {
        let start = Instant::now();
        faces = group(detector.windows(&frame)?, options.neighbors);
        times.push(seconds_since(start));
    }
    times.sort_by(f64::total_cmp);
    for face in &mut faces {
        // Rounding can take a window past the edge.
        face.width = face.width.min(width as i32 - face.x);
        face.height = face.height.min(height as i32 - face.y);
    }
    if let Some(file) = file {
        file.finish(&marked(&image, &faces))?;
    }
    let describe =
        |it: &Rectangle| json!({ "x": it.x, "y": it.y, "width": it.width, "height": it.height });
    Ok(json!({
        "count": faces.len(),
        "faces": Vec::from_iter(faces.iter().map(describe)),
        "seconds": times[times.len() / 2],
    }))
}

fn marked(image: &Image, faces: &[Rectangle]) -> Image {
    let mut image = image.widened_to(&Image::from_rgb(1, [[0; 3]].into_iter()));
    for face in faces {
        let [x, y, width, height] = [face.x, face.y, face.width, face.height].map(|it| it as u32);
        let (right, bottom) = (x + width, y + height);
        let line = (image.width.max(image.height) / 500).max(2).min(width).min(height);
        for (columns, rows) in [
            (x..right, y..y + line),
            (x..right, bottom - line..bottom),
            (x..x + line, y..bottom),
            (right - line..right, y..bottom),
        ] {
            image.paint(columns, rows, [0, 255, 0]);
        }
    }
    image
}
