//! The kernels. The crate also compiles for the host, so both sides can share its types.
#![no_std]

use cuda_std::prelude::*;

/// `sum[i] = a[i] + b[i]`, with one thread for each element.
///
/// # Safety
///
/// `sum` must have room for `a.len()` values, and the launch must be one-dimensional.
#[kernel]
pub unsafe fn add(a: &[f32], b: &[f32], sum: *mut f32) {
    let i = thread::index_1d() as usize;
    if i < a.len() {
        // SAFETY: within `sum`, and no other thread has this index.
        unsafe { *sum.add(i) = a[i] + b[i] }
    }
}
