//! Code that the test kernels reach across a crate boundary.

/// Counts down from `n`, calling back and forth with `other`.
#[inline(never)]
pub fn bounce(n: u64, other: fn(u64) -> u64) -> u64 {
    if n == 0 { 1 } else { other(n - 1).wrapping_mul(3) ^ n }
}

/// A kernel in a dependency is part of the PTX too.
///
/// # Safety
///
/// `out` must be writable, and the launch must have one thread.
#[cuda_std::kernel]
pub unsafe fn kernel_of_a_dependency(value: u32, out: *mut u32) {
    // SAFETY: as documented.
    unsafe { *out = !value };
}
