//! The steps of voxel downsampling that lie between a sort and sums by key.

use cuda_std::prelude::*;

/// The grid along one axis. Cell 0 starts at the origin.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Axis {
    /// A cell's width.
    pub leaf: f64,
    /// The first cell that holds a point.
    pub first: f64,
    /// The number of cells from that to the last one.
    pub cells: u64,
}

/// Appends a point's cell along one more axis to its key, and notes its index for the sort.
#[kernel(for_each)]
pub fn extend_key(i: usize, coordinates: &[f64], axis: Axis, key: &mut u64, index: &mut u32) {
    *key = *key * axis.cells + ((coordinates[i] / axis.leaf).floor() - axis.first) as u64;
    *index = i as u32;
}

/// Puts a property in the sorted order.
#[kernel(for_each)]
pub fn gather(i: usize, values: &[f64], order: &[u32], sorted: &mut f64) {
    *sorted = values[order[i] as usize];
}

/// Marks each point as one to count.
#[kernel(for_each)]
pub fn count_once(_i: usize, count: &mut u32) {
    *count = 1;
}

/// Turns a cell's sum into its mean.
#[kernel(for_each)]
pub fn to_mean(i: usize, counts: &[u32], sum: &mut f64) {
    *sum /= f64::from(counts[i]);
}
