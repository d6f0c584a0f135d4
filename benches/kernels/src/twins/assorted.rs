//! First drafts from several fields.

use cuda_std::GpuFloat;
use cuda_std::glam::Vec3;
use cuda_std::prelude::*;

/// PolyBench's multiresolution kernel: each row of `a` times the square matrix `c`.
#[kernel]
pub fn doitgen(a: In2<f32>, c: In2<f32>, sums: Out2<f32>) {
    for ([row, p], sum) in sums {
        *sum = a.row(row).iter().enumerate().map(|(s, a)| a * c.at(s, p)).sum();
    }
}

/// The force on each atom from those in its column of `neighbours`.
#[kernel]
pub fn lennard_jones(atoms: &[[f32; 4]], neighbours: In2<u32>, cutoff: f32, forces: Out<[f32; 3]>) {
    for (i, force) in forces {
        let mut total = [0.0; 3];
        for k in 0..neighbours.rows() {
            let other = atoms[neighbours.at(k, i) as usize];
            let apart = [0, 1, 2].map(|axis| atoms[i][axis] - other[axis]);
            let square = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + 0.5;
            if square < cutoff {
                let inverse = 1.0 / square;
                let sixth = inverse * inverse * inverse;
                for axis in 0..3 {
                    total[axis] += apart[axis] * inverse * sixth * (1.5 * sixth - 2.0);
                }
            }
        }
        *force = total;
    }
}

/// A blur over 5 by 5 pixels that keeps edges.
#[kernel]
pub fn bilateral(image: In2<u8>, by_space: f32, by_value: f32, filtered: Out2<f32>) {
    for ([row, col], filtered) in filtered {
        let (centre, mut sum, mut weights) = (f32::from(image.at(row, col)), 0.0, 0.0);
        for dy in -2..=2 {
            for dx in -2..=2 {
                let pixel = f32::from(image.nearest(row as isize + dy, col as isize + dx));
                let (space, value) = ((dy * dy + dx * dx) as f32, pixel - centre);
                let weight = GpuFloat::exp(-space * by_space - value * value * by_value);
                sum += weight * pixel;
                weights += weight;
            }
        }
        *filtered = sum / weights;
    }
}

/// Harris's measure of a corner, from the gradients of 3 by 3 pixels. The output has no border.
#[kernel]
pub fn harris(image: In2<u8>, responses: Out2<f32>) {
    for ([row, col], response) in responses {
        let (mut xx, mut xy, mut yy) = (0, 0, 0);
        for y in row + 1..row + 4 {
            for x in col + 1..col + 4 {
                let dx = i32::from(image.at(y, x + 1)) - i32::from(image.at(y, x - 1));
                let dy = i32::from(image.at(y + 1, x)) - i32::from(image.at(y - 1, x));
                (xx, xy, yy) = (xx + dx * dx, xy + dx * dy, yy + dy * dy);
            }
        }
        let [xx, xy, yy] = [xx, xy, yy].map(|it| it as f32);
        *response = xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy);
    }
}

/// Where an arm's tip is, for each column of joint angles. A link is Denavit and Hartenberg's `a`
/// and `d`, and the sine and cosine of its twist.
#[kernel]
pub fn forward_kinematics(angles: In2<f32>, links: &[[f32; 4]], tips: Out<[f32; 3]>) {
    for (i, tip) in tips {
        let [mut x, mut y, mut z] = [0.0; 3];
        for (joint, &[a, d, twist_sin, twist_cos]) in links.iter().enumerate().rev() {
            let (sin, cos) = GpuFloat::sin_cos(angles.at(joint, i));
            let (out, side) = (x + a, twist_cos * y - twist_sin * z);
            z = twist_sin * y + twist_cos * z + d;
            (x, y) = (cos * out - sin * side, sin * out + cos * side);
        }
        *tip = [x, y, z];
    }
}

/// Each key's value in a table with linear probing, or 0. Key 0 marks an empty slot.
#[kernel]
pub fn hash_lookup(table: &[[u32; 2]], keys: &[u32], values: Out<u32>) {
    for (i, found) in values {
        let mut slot = keys[i].wrapping_mul(2_654_435_761) as usize % table.len();
        *found = loop {
            let [key, value] = table[slot];
            if key == keys[i] || key == 0 {
                break value;
            }
            slot = (slot + 1) % table.len();
        };
    }
}

/// The nearest of the `known` binary descriptors to each query, by Hamming distance.
#[kernel]
pub fn match_descriptors(queries: &[[u32; 8]], known: &[[u32; 8]], nearest: Out<u32>) {
    for (i, nearest) in nearest {
        let distance = |other: &[u32; 8]| -> u32 {
            queries[i].iter().zip(other).map(|(a, b)| (a ^ b).count_ones()).sum()
        };
        let best = known.iter().enumerate().min_by_key(|(_, other)| distance(other));
        *nearest = best.map_or(0, |(index, _)| index as u32);
    }
}

/// The normals of a depth image in millimetres, or zeros where a depth is missing.
#[kernel]
pub fn depth_normals(depth: In2<u16>, focal: f32, normals: Out2<[f32; 3]>) {
    let point = |row: usize, col: usize| {
        let z = f32::from(depth.at(row, col)) * 0.001;
        Vec3::new(col as f32 * z / focal, row as f32 * z / focal, z)
    };
    for ([row, col], normal) in normals {
        *normal = [0.0; 3];
        if row + 1 < depth.rows() && col + 1 < depth.cols() {
            let (here, right, below) = (point(row, col), point(row, col + 1), point(row + 1, col));
            if here.z > 0.0 && right.z > 0.0 && below.z > 0.0 {
                *normal = (right - here).cross(below - here).normalize().to_array();
            }
        }
    }
}
