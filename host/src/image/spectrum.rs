//! A picture of a picture's frequencies.

use anyhow::Result;
use cuda_algorithms::{Complex32, Direction, Max, fft_2d, reduce};
use cust::Gpu;
use kernels_gpu::image::{level, log_strength};

use super::sobel::brightness;
use crate::picture::Picture;

/// Gray, and with no alpha. The strongest frequency is white.
pub fn run(gpu: &Gpu, picture: &Picture) -> Result<Picture> {
    let (width, height, white) =
        (picture.width as usize, picture.height as usize, f32::from(picture.white));
    // As if of 8 bits, so that both depths look alike.
    let point = |gray: u16| Complex32::from(f32::from(gray) * 255.0 / white);
    let points: Vec<_> = brightness(gpu, picture)?.to_vec()?.into_iter().map(point).collect();
    let (mut transform, mut shown) = (gpu.zeros(points.len())?, gpu.zeros(points.len())?);
    fft_2d(gpu, &gpu.upload(&points)?, &mut transform, [height, width], Direction::Forward)?;
    gpu.launch(log_strength(transform.rows(width), shown.rows_mut(width)))?;
    let scale = white / reduce(gpu, &shown, Max)?.max(1e-6);
    gpu.launch(level(points.len(), scale, 0.0, [0.0, white], &mut shown))?;

    let mut result = Picture { channels: 1, samples: vec![0; points.len()], ..*picture };
    result.set_plane(0, shown.to_vec()?);
    Ok(result)
}
