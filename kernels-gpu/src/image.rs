//! Operations on one channel of an image. Coordinates are clamped to its edges.

use cuda_std::glam::Vec2;
use cuda_std::prelude::*;
use num_complex::Complex32;

/// The convolution with `weights`, whose sides are odd, plus `offset`.
#[kernel]
pub fn convolve(plane: In2<f32>, weights: In2<f32>, offset: f32, output: Out2<f32>) {
    for ([row, col], output) in output {
        let (bottom, right) = (row + weights.rows() / 2, col + weights.cols() / 2);
        *output = offset;
        for y in 0..weights.rows() {
            let line = bottom as isize - y as isize;
            let taps = weights.row(y).iter().zip(0..);
            *output += taps
                .map(|(weight, x)| weight * plane.nearest(line, right as isize - x))
                .sum::<f32>();
        }
    }
}

/// The maximum or the minimum within `radius` steps either way along `step`.
#[kernel]
pub fn extreme(plane: In2<f32>, step: [i32; 2], radius: i32, is_greatest: bool, output: Out2<f32>) {
    for ([row, col], output) in output {
        let at = |steps: i32| {
            let [down, right] = step.map(|step| (step * steps) as isize);
            plane.nearest(row as isize + down, col as isize + right)
        };
        let pick = |best: f32, value| if is_greatest { best.max(value) } else { best.min(value) };
        *output = (-radius..radius).map(at).fold(at(radius), pick);
    }
}

/// `scale * value + offset`, clamped to `range`.
#[kernel(for_each)]
pub fn level(_i: usize, scale: f32, offset: f32, range: [f32; 2], value: &mut f32) {
    *value = (scale * *value + offset).max(range[0]).min(range[1]);
}

/// `value + scale * other`.
#[kernel(for_each)]
pub fn add_scaled(i: usize, other: &[f32], scale: f32, value: &mut f32) {
    *value += scale * other[i];
}

/// The product of two samples, each taken as a fraction of `white`.
#[kernel(for_each)]
pub fn multiply(i: usize, other: &[f32], white: f32, value: &mut f32) {
    *value = *value * other[i] / white;
}

/// The quotient of two such samples. Black stays black, even when divided by black.
#[kernel(for_each)]
pub fn divide(i: usize, other: &[f32], white: f32, value: &mut f32) {
    if *value != 0.0 {
        *value = *value * white / other[i];
    }
}

/// Where a point of the output lies in the source.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Mapping {
    /// The top left corner.
    pub origin: Vec2,
    /// A step of one pixel to the right.
    pub across: Vec2,
    /// A step of one pixel down.
    pub down: Vec2,
}

/// The mean of `taps` rows and columns of samples, spread over each output pixel.
#[kernel]
pub fn warp(source: Sampler<f32>, mapping: Mapping, taps: [u32; 2], output: Out2<f32>) {
    for ([row, col], output) in output {
        let place =
            |pixel: usize, tap: u32, taps: u32| pixel as f32 + (tap as f32 + 0.5) / taps as f32;
        let line = |y| {
            let start = mapping.origin + mapping.down * place(row, y, taps[0]);
            let points = (0..taps[1]).map(|x| start + mapping.across * place(col, x, taps[1]));
            points.map(|point| source.sample(point.y, point.x)).sum::<f32>()
        };
        *output = (0..taps[0]).map(line).sum::<f32>() / (taps[0] as f32 * taps[1] as f32);
    }
}

/// The logarithm of each frequency's magnitude, with frequency zero in the middle.
#[kernel]
pub fn log_strength(transform: In2<Complex32>, output: Out2<f32>) {
    let (rows, cols) = (transform.rows(), transform.cols());
    let shifted = |at: usize, len: usize| at.checked_sub(len / 2).unwrap_or(at + len.div_ceil(2));
    for ([row, col], output) in output {
        let point = transform.at(shifted(row, rows), shifted(col, cols));
        *output = (1.0 + point.norm_sqr().sqrt()).ln();
    }
}
