//! Resizing and turning, by the texture hardware's bilinear filter.

use anyhow::{Result, ensure};
use cust::Gpu;
use cust::texture::{AddressMode, FilterMode, TextureDescriptor};
use glam::{DVec2, Vec2};
use kernels_gpu::image::{Mapping, warp};

use crate::arguments::{finite, positive, size};
use crate::picture::Picture;
use crate::report::progress;

const MOST_PIXELS: f64 = (1 << 28) as f64;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Size {
    /// The new width and height
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<[u32; 2]>,
    /// A factor for both
    #[arg(long, value_parser = positive)]
    scale: Option<f64>,
}

#[derive(clap::Args)]
pub struct Angle {
    /// How far to turn, anticlockwise
    #[arg(long, value_parser = finite, allow_negative_numbers = true)]
    degrees: f64,
}

fn size_of(picture: &Picture) -> DVec2 {
    DVec2::new(picture.width.into(), picture.height.into())
}

pub fn resize(gpu: &Gpu, picture: &Picture, &Size { size, scale }: &Size) -> Result<Picture> {
    let scaled = (size_of(picture) * scale.unwrap_or(1.0)).round().max(DVec2::ONE);
    let size = size.map_or(scaled, |size| size.map(f64::from).into());
    let step = (size_of(picture) / size).as_vec2();
    let mapping = Mapping { origin: Vec2::ZERO, across: step * Vec2::X, down: step * Vec2::Y };
    // When it shrinks, every pixel of the source must count.
    let taps = [step.y, step.x].map(|step| step.ceil() as u32);
    warped(gpu, picture, size, mapping, taps, AddressMode::Clamp)
}

pub fn rotate(gpu: &Gpu, picture: &Picture, &Angle { degrees }: &Angle) -> Result<Picture> {
    let across = DVec2::from_angle((degrees % 360.0).to_radians());
    // Quarter turns are exact.
    let across = if degrees % 90.0 == 0.0 { across.round() } else { across };
    let (down, old) = (across.perp(), size_of(picture));
    let size = DVec2::new(across.abs().dot(old), down.abs().dot(old)).ceil();
    let origin = (old - across * size.x - down * size.y) / 2.0;
    let mapping =
        Mapping { origin: origin.as_vec2(), across: across.as_vec2(), down: down.as_vec2() };
    warped(gpu, picture, size, mapping, [1, 1], AddressMode::Border)
}

fn warped(
    gpu: &Gpu,
    picture: &Picture,
    size: DVec2,
    mapping: Mapping,
    taps: [u32; 2],
    outside: AddressMode,
) -> Result<Picture> {
    ensure!(
        size.element_product() <= MOST_PIXELS,
        "the result would have more than {MOST_PIXELS} pixels"
    );
    let (width, height) = (size.x as u32, size.y as u32);
    let count = width as usize * height as usize;
    let sampling = TextureDescriptor::new().address_mode(outside).filter_mode(FilterMode::Linear);
    let resampled = |plane: &[f32]| -> Result<Vec<f32>> {
        let (source, mut output) =
            (gpu.image(plane, picture.width as usize, sampling)?, gpu.zeros(count)?);
        gpu.launch(warp(&source, mapping, taps, output.rows_mut(width as usize)))?;
        Ok(output.to_vec()?)
    };

    let mut result =
        Picture { width, height, samples: vec![0; count * picture.channels], ..*picture };
    // A pixel's colour counts as much as it is opaque, so that hidden colours do not bleed.
    let alpha = picture.has_alpha().then(|| picture.plane(picture.colors()));
    let new_alpha = alpha.as_deref().map(resampled).transpose()?;
    for color in progress(Some(picture.colors() as u64), "channels").wrap_iter(0..picture.colors())
    {
        let mut plane = picture.plane(color);
        plane.iter_mut().zip(alpha.iter().flatten()).for_each(|(value, alpha)| *value *= alpha);
        let mut plane = resampled(&plane)?;
        plane
            .iter_mut()
            .zip(new_alpha.iter().flatten())
            .for_each(|(value, alpha)| *value /= alpha.max(1e-6));
        result.set_plane(color, plane);
    }
    if let Some(alpha) = new_alpha {
        result.set_plane(picture.colors(), alpha);
    }
    Ok(result)
}
