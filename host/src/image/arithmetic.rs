//! Operations on each sample alone. Results are cut off at black and white.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use cust::Gpu;
use kernels_gpu::image::{add_scaled, divide, level, multiply};

use super::each_color;
use crate::arguments::finite;
use crate::picture::Picture;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Range {
    /// The least sample. White is 255, or 65535 in a picture of 16 bits
    #[arg(long)]
    min: Option<u16>,
    /// The greatest sample
    #[arg(long)]
    max: Option<u16>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Operand {
    /// A second picture, of the same size
    other: Option<PathBuf>,
    /// A number in its place. To add, white is 255, or 65535 in a picture of 16 bits
    #[arg(long, value_parser = finite, allow_negative_numbers = true)]
    value: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

fn leveled(
    gpu: &Gpu,
    picture: &Picture,
    [scale, offset]: [f64; 2],
    range: [u16; 2],
) -> Result<Picture> {
    let (range, [scale, offset]) =
        (range.map(f32::from), [scale, offset].map(|it| it.clamp(-1e9, 1e9) as f32));
    each_color(gpu, picture, |_, plane| {
        Ok(gpu.launch(level(plane.len(), scale, offset, range, plane))?)
    })
}

pub fn negate(gpu: &Gpu, picture: &Picture) -> Result<Picture> {
    leveled(gpu, picture, [-1.0, picture.white.into()], [0, picture.white])
}

pub fn clamp(gpu: &Gpu, picture: &Picture, &Range { min, max }: &Range) -> Result<Picture> {
    let (white, range) = (picture.white, [min.unwrap_or(0), max.unwrap_or(picture.white)]);
    ensure!(
        range.is_sorted() && range[1] <= white,
        "--min and --max must be in order, and at most {white}"
    );
    leveled(gpu, picture, [1.0, 0.0], range)
}

pub fn combine(
    gpu: &Gpu,
    picture: &Picture,
    operand: &Operand,
    how: Arithmetic,
) -> Result<Picture> {
    let Some(path) = &operand.other else {
        let line = match (how, operand.value.unwrap_or_default()) {
            (Arithmetic::Add, value) => [1.0, value],
            (Arithmetic::Subtract, value) => [1.0, -value],
            (Arithmetic::Multiply, value) => [value, 0.0],
            (Arithmetic::Divide, 0.0) => bail!("cannot divide by a --value of 0"),
            (Arithmetic::Divide, value) => [1.0 / value, 0.0],
        };
        return leveled(gpu, picture, line, [0, picture.white]);
    };
    let other = picture.read_same_size(path)?;
    let (picture, other) = (picture.widened_to(&other), other.widened_to(picture));
    each_color(gpu, &picture, |color, plane| {
        let (other, len, white) =
            (gpu.upload(&other.plane(color))?, plane.len(), f32::from(picture.white));
        Ok(match how {
            Arithmetic::Add => gpu.launch(add_scaled(len, &other, 1.0, plane)),
            Arithmetic::Subtract => gpu.launch(add_scaled(len, &other, -1.0, plane)),
            Arithmetic::Multiply => gpu.launch(multiply(len, &other, white, plane)),
            Arithmetic::Divide => gpu.launch(divide(len, &other, white, plane)),
        }?)
    })
}
