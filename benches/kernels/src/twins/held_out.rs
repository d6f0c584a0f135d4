//! First drafts that the compiler was not tuned on. They are not to be tuned either.

use cuda_std::GpuFloat;
use cuda_std::atomic::{AtomicF32, Ordering::Relaxed};
use cuda_std::glam::{Mat4, Vec3};
use cuda_std::prelude::*;

/// A network's convolution layer with no padding, and its ReLU. The filters' axes are the output's
/// channel, the input's channel, the row and the column.
#[kernel]
pub fn conv_layer(input: In3<f32>, filters: In4<f32>, biases: &[f32], output: Out3<f32>) {
    let [_, channels, height, width] = filters.size();
    for ([filter, row, col], output) in output {
        let mut sum = biases[filter];
        for channel in 0..channels {
            for y in 0..height {
                for x in 0..width {
                    sum += input.at(channel, row + y, col + x) * filters.at(filter, channel, y, x);
                }
            }
        }
        *output = sum.max(0.0);
    }
}

/// Bilinear interpolation of a colour image. `step` is the size of a new pixel in old pixels.
#[kernel]
pub fn resize(image: In2<[u8; 3]>, step: f32, resized: Out2<[u8; 3]>) {
    let around = |index: usize, len: usize| {
        let position = ((index as f32 + 0.5) * step - 0.5).max(0.0);
        let before = position as usize;
        (before, (before + 1).min(len - 1), position - before as f32)
    };
    for ([row, col], pixel) in resized {
        let (top, bottom, down) = around(row, image.rows());
        let (left, right, across) = around(col, image.cols());
        for channel in 0..3 {
            let at = |y, x| f32::from(image.at(y, x)[channel]);
            let upper = at(top, left) + across * (at(top, right) - at(top, left));
            let lower = at(bottom, left) + across * (at(bottom, right) - at(bottom, left));
            pixel[channel] = (upper + down * (lower - upper) + 0.5) as u8;
        }
    }
}

/// The gradient of each row's cross-entropy loss.
#[kernel]
pub fn cross_entropy(block: Block<256>, logits: In2<f32>, labels: &[u32], gradient: OutRow<f32>) {
    let row = logits.row(block.index());
    let mine = || block.indices(row.len()).map(|i| row[i]);
    let most = block.reduce(mine().fold(f32::MIN, f32::max), f32::max);
    let total = block.sum(mine().map(|logit| GpuFloat::exp(logit - most)).sum::<f32>());
    let label = labels[block.index()] as usize;
    for (i, gradient) in gradient {
        *gradient = GpuFloat::exp(row[i] - most) / total - if i == label { 1.0 } else { 0.0 };
    }
}

/// Levenshtein's distance from each word to a query of up to 63 bytes. `starts` has an entry for
/// each word, and one for the end of `text`.
#[kernel]
pub fn edit_distance(text: &[u8], starts: &[u32], query: &[u8], distances: Out<u32>) {
    for (i, distance) in distances {
        let word = &text[starts[i] as usize..starts[i + 1] as usize];
        let mut costs = [0u32; 64];
        for j in 0..=query.len() {
            costs[j] = j as u32;
        }
        for &letter in word {
            let mut diagonal = costs[0];
            costs[0] += 1;
            for (j, &wanted) in query.iter().enumerate() {
                let replaced = diagonal + u32::from(letter != wanted);
                diagonal = costs[j + 1];
                costs[j + 1] = replaced.min(diagonal + 1).min(costs[j] + 1);
            }
        }
        *distance = costs[query.len()];
    }
}

/// The CRC-32 of each row, with its table in shared memory.
#[kernel]
pub fn crc32(block: Block<256>, packets: In2<u8>, checksums: Out<u32>) {
    let shift = |crc: u32, _| if crc & 1 == 1 { crc >> 1 ^ 0xedb8_8320 } else { crc >> 1 };
    block.share((0..8).fold(block.thread() as u32, shift), |table| {
        for (i, checksum) in checksums {
            let add = |crc: u32, &byte: &u8| table[usize::from(crc as u8 ^ byte)] ^ crc >> 8;
            *checksum = !packets.row(i).iter().fold(!0, add);
        }
    });
}

/// Where each value would go in `sorted`.
#[kernel]
pub fn search_sorted(sorted: &[f32], values: &[f32], places: Out<u32>) {
    for (i, place) in places {
        *place = sorted.partition_point(|&it| it < values[i]) as u32;
    }
}

/// Solves a tridiagonal system for each column by Thomas's algorithm. `x` starts as its right side.
#[kernel(for_each)]
pub fn tridiagonal(
    system: usize,
    lower: In2<f64>,
    diagonal: In2<f64>,
    upper: In2<f64>,
    factors: Cells2<f64>,
    x: Cells2<f64>,
) {
    let (mut factor, mut value) = (0.0, 0.0);
    for k in 0..x.rows() {
        let pivot = diagonal.at(k, system) - lower.at(k, system) * factor;
        factor = upper.at(k, system) / pivot;
        value = (x.at(k, system) - lower.at(k, system) * value) / pivot;
        factors.set(k, system, factor);
        x.set(k, system, value);
    }
    for k in (0..x.rows() - 1).rev() {
        value = x.at(k, system) - factors.at(k, system) * value;
        x.set(k, system, value);
    }
}

/// The masks of non-maximum suppression: a bit of `masks[group][i]` is set if that box of the group
/// of 64 overlaps box `i`. A box is its left, top, right and bottom.
#[kernel]
pub fn box_overlaps(block: Block2<1, 64>, boxes: &[[f32; 4]], limit: f32, masks: Out2<u64>) {
    let area = |[left, top, right, bottom]: [f32; 4]| (right - left) * (bottom - top);
    let first = 64 * block.position()[0];
    let load = |_, j| boxes.get(first + j).copied().unwrap_or_default();
    block.tile([1, 64], load, |group| {
        for ([_, i], mask) in masks {
            let (a, mut bits) = (boxes[i], 0);
            for j in 0..(boxes.len() - first).min(64) {
                let b = group.at(0, j);
                let width = (a[2].min(b[2]) - a[0].max(b[0])).max(0.0);
                let height = (a[3].min(b[3]) - a[1].max(b[1])).max(0.0);
                if width * height > limit * (area(a) + area(b) - width * height) {
                    bits |= 1 << j;
                }
            }
            *mask = bits;
        }
    });
}

/// Tomography's back-projection of parallel beams. A direction is the sine and cosine of a row's angle.
#[kernel]
pub fn back_project(sinogram: In2<f32>, directions: &[[f32; 2]], centre: f32, image: Out2<f32>) {
    for ([row, col], pixel) in image {
        let (y, x, mut sum) = (row as f32 - centre, col as f32 - centre, 0.0);
        for (angle, [sin, cos]) in directions.iter().enumerate() {
            let position = x * cos + y * sin + centre;
            if position >= 0.0 && position < (sinogram.cols() - 1) as f32 {
                let bin = position as usize;
                let (before, after) = (sinogram.at(angle, bin), sinogram.at(angle, bin + 1));
                sum += before + (position - bin as f32) * (after - before);
            }
        }
        *pixel = sum;
    }
}

/// Shares each particle's mass among the eight nearest points of a periodic cube. A particle is its
/// position and its mass.
#[kernel(for_each)]
pub fn cloud_in_cell(i: usize, particles: &[[f32; 4]], side: usize, density: &[AtomicF32]) {
    let [x, y, z, mass] = particles[i];
    let around = |position: f32| {
        let (cell, part) = (position as usize, position - GpuFloat::floor(position));
        [(cell % side, 1.0 - part), ((cell + 1) % side, part)]
    };
    for (z, by_z) in around(z) {
        for (y, by_y) in around(y) {
            for (x, by_x) in around(x) {
                density[(z * side + y) * side + x].fetch_add(mass * by_z * by_y * by_x, Relaxed);
            }
        }
    }
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Sample {
    pub frequency: Vec3,
    pub magnitude: f32,
}

/// The inverse Fourier transform of an MRI scan's irregular samples, at each voxel.
#[kernel]
pub fn mri_q(samples: &[Sample], voxels: &[Vec3], q: Out<[f32; 2]>) {
    for (i, q) in q {
        let (mut real, mut imaginary) = (0.0, 0.0);
        for sample in samples {
            let phase = core::f32::consts::TAU * sample.frequency.dot(voxels[i]);
            real += sample.magnitude * GpuFloat::cos(phase);
            imaginary += sample.magnitude * GpuFloat::sin(phase);
        }
        *q = [real, imaginary];
    }
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    pub bones: [u8; 4],
    pub weights: [f32; 4],
}

/// Moves each vertex of a mesh with its four bones.
#[kernel]
pub fn skinning(vertices: &[Vertex], bones: &[Mat4], posed: Out<Vec3>) {
    for (i, posed) in posed {
        let Vertex { position, bones: numbers, weights } = vertices[i];
        *posed = Vec3::ZERO;
        for (number, weight) in numbers.into_iter().zip(weights) {
            *posed += weight * bones[usize::from(number)].transform_point3(position);
        }
    }
}
