//! Random data that may start at an unaligned address.

use anyhow::Result;
use bench_kernels::inputs::{random_bytes, random_points, random_words};
use cuda_algorithms::{Complex32, Convert, bf16, fill_normal, map};
use cust::Gpu;
use cust::gpu::{Buffer, Plain, Slice, SliceMut};

pub struct Data<T> {
    buffer: Buffer<T>,
    skip: usize,
}

impl<T: Plain> Data<T> {
    pub fn zeros(gpu: &Gpu, len: usize, skip: usize) -> Result<Self> {
        Ok(Self { buffer: gpu.zeros(len + skip)?, skip })
    }

    /// Ours, and theirs.
    pub fn outputs(gpu: &Gpu, len: usize, skip: usize) -> Result<[Self; 2]> {
        Ok([Self::zeros(gpu, len, skip)?, Self::zeros(gpu, len, skip)?])
    }

    pub fn random(gpu: &Gpu, len: usize, skip: usize) -> Result<Self>
    where
        T: Random,
    {
        let mut data = Self::zeros(gpu, len, skip)?;
        T::fill(gpu, &mut data.buffer, fastrand::u64(..))?;
        Ok(data)
    }

    pub fn get(&self) -> Slice<'_, T> {
        self.buffer.slice(self.skip..)
    }

    pub fn get_mut(&mut self) -> SliceMut<'_, T> {
        self.buffer.slice_mut(self.skip..)
    }

    pub fn address(&self) -> u64 {
        self.buffer.as_device_ptr().as_raw() + (self.skip * size_of::<T>()) as u64
    }
}

pub trait Random: Plain {
    fn fill(gpu: &Gpu, buffer: &mut Buffer<Self>, seed: u64) -> cust::gpu::Result;
}

macro_rules! random {
    ($($type:ty: |$gpu:ident, $buffer:ident, $seed:ident| $fill:expr;)*) => {$(
        impl Random for $type {
            fn fill($gpu: &Gpu, $buffer: &mut Buffer<Self>, $seed: u64) -> cust::gpu::Result {
                $fill
            }
        }
    )*};
}

random! {
    u8: |gpu, buffer, seed| gpu.launch(random_bytes(buffer.len(), seed, buffer));
    u32: |gpu, buffer, seed| gpu.launch(random_words(buffer.len(), seed, buffer));
    Complex32: |gpu, buffer, seed| gpu.launch(random_points(buffer.len(), seed, buffer));
    f32: |gpu, buffer, seed| fill_normal(gpu, buffer, seed, 0);
    f64: |gpu, buffer, seed| fill_normal(gpu, buffer, seed, 0);
    bf16: |gpu, buffer, seed| {
        let mut floats = gpu.zeros(buffer.len())?;
        f32::fill(gpu, &mut floats, seed)?;
        map(gpu, &floats, buffer, Convert::<bf16>::default())
    };
}
