//! Vector addition: one thread for each element.

use cuda_std::prelude::*;

/// `sum[i] = a[i] + b[i]`.
#[kernel]
pub fn add(a: &[f32], b: &[f32], sum: Out<f32>) {
    for (i, sum) in sum {
        *sum = a[i] + b[i];
    }
}
