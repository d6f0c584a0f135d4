//! Fourier transforms, as passes of Stockham's algorithm.
//!
//! A pass cuts the data into columns of `len` points, `stride` apart. It multiplies each column by
//! its twiddles, transforms it, and writes its points `done` apart. When `done` has grown to
//! `stride`, it writes the places that it read, so the last pass can work in place.
//!
//! There are no tables: the twiddles cost less to compute than the data to move.

mod butterfly;
pub mod chirp;
pub mod mixed;
pub mod registers;

pub use butterfly::Complex;
use cuda_std::Plain;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Pass {
    pub columns: usize,
    pub len: usize,
    pub stride: usize,
    pub done: usize,
    /// The transforms that lie side by side: 1, or the width for the columns of a picture.
    pub inner: usize,
    /// The smallest angle of the pass's twiddles, in turns.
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

    /// From one point's twiddle to the next's, in turns.
    #[inline(always)]
    fn angle(&self, column: usize) -> f32 {
        (column % self.done.max(1) / self.inner.max(1)) as f32 * self.unit
    }
}

/// Where a pass reads: with no input, it works in place.
#[inline(always)]
fn source_of(input: &[Complex], output: *mut [Complex]) -> *const Complex {
    if input.is_empty() { output.cast() } else { input.as_ptr() }
}
