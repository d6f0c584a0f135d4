//! Bluestein's algorithm: a transform of any length, as a convolution whose length is a power of
//! two.

use cuda_std::prelude::*;

use super::Complex;

/// Some of the transforms, each padded to `2^padded_bits` points.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Batch {
    pub first: usize,
    pub len: usize,
    pub inner: usize,
    pub padded_bits: u32,
    pub sign: f32,
}

impl Batch {
    /// `exp(-πi j² / len)`.
    #[inline(always)]
    fn chirp(&self, j: usize) -> Complex {
        let period = (2 * self.len).max(1);
        let rest = if j >> 32 == 0 {
            j * j % period
        } else {
            (j as u128 * j as u128 % period as u128) as usize
        };
        Complex::turned(rest as f32 / period as f32)
    }

    /// The index in its transform and the index in the data of a point of the padded batch. `None`
    /// if the point is padding.
    #[inline(always)]
    fn locate(&self, padded: usize) -> Option<(usize, usize)> {
        let (transform, j) =
            (self.first + (padded >> self.padded_bits), padded & ((1 << self.padded_bits) - 1));
        let beside = transform % self.inner.max(1);
        (j < self.len).then(|| (j, (transform - beside) * self.len + beside + j * self.inner))
    }
}

/// The filter that the padded data is convolved with, scaled to normalise the inverse transform.
#[kernel]
pub fn make_filter(batch: Batch, chirp: Out<Complex>, filter: Out<Complex>) {
    chirp.for_each(|(j, point)| *point = batch.chirp(j));
    let size = filter.size();
    for (index, point) in filter {
        let j = index.min(size - index);
        *point = if j < batch.len {
            batch.chirp(j).signed(-1.0).scaled(1.0 / size as f32)
        } else {
            Complex::ZERO
        };
    }
}

#[kernel]
pub fn pad(batch: Batch, input: &[Complex], padded: Out<Complex>) {
    for (index, point) in padded {
        let read = |(j, at): (usize, usize)| input[at].signed(batch.sign) * batch.chirp(j);
        *point = batch.locate(index).map_or(Complex::ZERO, read);
    }
}

#[kernel]
pub fn apply_filter(filter: &[Complex], padded: Out<Complex>) {
    for (index, point) in padded {
        *point =
            *point * *filter.get(index & filter.len().wrapping_sub(1)).unwrap_or(&Complex::ONE);
    }
}

#[kernel(for_each)]
pub fn unpad(index: usize, batch: Batch, padded: &[Complex], output: &[Cell<Complex>]) {
    if let Some((j, at)) = batch.locate(index) {
        output[at].set((padded[index] * batch.chirp(j)).signed(batch.sign));
    }
}
