//! Fourier transforms, as passes of Stockham's algorithm.
//!
//! A pass divides the data into columns of `len` points, `stride` apart. It multiplies each column
//! by its twiddle factors, transforms it, and writes its points `done` apart. When `done` has grown
//! to `stride`, it writes the same elements that it read, so the last pass can work in place.
//!
//! There are no tables: computing the twiddle factors costs less than moving the data.

mod butterfly;
pub mod chirp;
pub mod mixed;
pub mod real;
pub mod registers;
mod steps;

pub use butterfly::Complex;
use cuda_std::Plain;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Pass {
    pub columns: usize,
    pub len: usize,
    pub stride: usize,
    pub done: usize,
    /// How many transforms are interleaved: 1, or the width when transforming an image's columns.
    pub inner: usize,
    /// The smallest angle of the pass's twiddle factors, in turns.
    pub unit: f32,
    /// 1, or -1 to conjugate on the way in and out, which makes the inverse.
    pub sign: f32,
}

impl Pass {
    #[inline(always)]
    fn source(&self, column: usize) -> usize {
        column + (column - column % self.stride.max(1)) * (self.len - 1)
    }

    #[inline(always)]
    fn target(&self, column: usize) -> usize {
        column + (column - column % self.done.max(1)) * (self.len - 1)
    }

    #[inline(always)]
    fn has_twiddles(&self) -> bool {
        self.done != self.inner
    }

    /// The angle between the twiddle factors of consecutive points, in turns.
    #[inline(always)]
    fn angle(&self, column: usize) -> f32 {
        (column % self.done.max(1) / self.inner.max(1)) as f32 * self.unit
    }
}

/// Where a pass reads: with no input, it works in place.
#[inline(always)]
fn source_of<T>(input: &[T], output: *mut [T]) -> *const T {
    if input.is_empty() { output.cast() } else { input.as_ptr() }
}
