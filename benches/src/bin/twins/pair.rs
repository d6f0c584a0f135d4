//! Runs the two sides of one twin: compares their results, and then times them in turns.

use std::ops::Range;

use anyhow::{Result, ensure};
use benches::{device_time, ensure_close, two_medians};
use cust::gpu::Plain;
use cust::prelude::*;
use test_support::{Random, poison};

/// The milliseconds of the Rust kernel, and of its twin if there is nvcc.
pub type Times = (f64, Option<f64>);
pub type Twin = (&'static str, fn(&Bench) -> Result<Times>);

/// Lists functions under their own names, which are also those of the kernels.
macro_rules! twins {
    ($($name:ident)*) => {
        pub const TWINS: &[crate::pair::Twin] = &[$((stringify!($name), $name)),*];
    };
}

/// Launches a kernel of a module on enough blocks for `threads`. Both sizes have x first.
macro_rules! by_name {
    ($bench:ident, $module:expr, $kernel:ident, $threads:expr, $block:expr; $($argument:expr),*) => {{
        let (module, stream) = ($module, $bench.gpu.stream());
        let (threads, block): ([usize; 3], [u32; 3]) = ($threads, $block);
        let grid = [0, 1, 2].map(|axis| (threads[axis] as u32).div_ceil(block[axis]));
        let [grid, block] = [grid, block].map(<(u32, u32, u32)>::from);
        // SAFETY: each caller passes the block and the buffers that its kernel was written for.
        unsafe { cust::launch!(module.$kernel<<<grid, block, 0, stream>>>($($argument),*)) }
            .map_err(anyhow::Error::from)
    }};
}

/// Launches a CUDA C++ kernel in the blocks that a safe kernel gets by default.
macro_rules! twin {
    ($bench:ident.$kernel:ident, [$rows:expr, $cols:expr]; $($argument:expr),*) => {
        by_name!($bench, $bench.twins(), $kernel, [$cols, $rows, 1], [32, 8, 1]; $($argument),*)
    };
    ($bench:ident.$kernel:ident, $threads:expr; $($argument:expr),*) => {
        by_name!($bench, $bench.twins(), $kernel, [$threads, 1, 1], [256, 1, 1]; $($argument),*)
    };
}

pub struct Bench {
    pub gpu: Gpu,
    /// The Rust kernels again, for those that have no typed launcher.
    pub rust: Module,
    pub cuda: Option<Module>,
    /// Full sizes fill a large GPU and overflow its cache; the others suit the emulator.
    pub is_full: bool,
}

/// What a kernel finds in its output.
pub enum Start<'a, T> {
    /// This many elements, all of which it must write.
    Poisoned(usize),
    Values(&'a [T]),
}

/// An element of a result.
pub trait Value: Plain {
    /// The greatest difference between the results, in the relative Euclidean norm. Each compiler
    /// fuses its own choice of multiplications.
    const TOLERANCE: f64 = 0.0;
    fn numbers(self) -> impl Iterator<Item = f64>;
}

macro_rules! exact {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn numbers(self) -> impl Iterator<Item = f64> {
                [self.into()].into_iter()
            }
        }
    )*};
}

exact!(u8, u16, u32, i32);

impl Value for u64 {
    fn numbers(self) -> impl Iterator<Item = f64> {
        [self as u32, (self >> 32) as u32].map(f64::from).into_iter()
    }
}

impl Value for f32 {
    const TOLERANCE: f64 = 1e-5;
    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.into()].into_iter()
    }
}

impl Value for f64 {
    const TOLERANCE: f64 = 1e-13;
    fn numbers(self) -> impl Iterator<Item = f64> {
        [self].into_iter()
    }
}

impl Value for glam::Vec3 {
    const TOLERANCE: f64 = f32::TOLERANCE;
    fn numbers(self) -> impl Iterator<Item = f64> {
        self.to_array().numbers()
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    const TOLERANCE: f64 = T::TOLERANCE;
    fn numbers(self) -> impl Iterator<Item = f64> {
        self.into_iter().flat_map(T::numbers)
    }
}

pub fn at<T: Plain>(buffer: &Buffer<T>) -> u64 {
    buffer.as_device_ptr().as_raw()
}

/// A size as CUDA C++ takes it.
pub fn int(size: usize) -> i32 {
    size.try_into().expect("the twins have `int` indices")
}

/// Seeded from the thread's generator, so that no two are alike.
pub fn values<T>(len: usize, make: impl FnMut(&mut Random) -> T) -> Vec<T> {
    Random::new(fastrand::u64(..)).vec(len, make)
}

pub fn within(random: &mut Random, range: Range<f32>) -> f32 {
    range.start + (range.end - range.start) * random.f32()
}

impl Bench {
    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.is_full { full } else { small }
    }

    pub fn twins(&self) -> &Module {
        self.cuda.as_ref().expect("a twin is only launched if there is one")
    }

    pub fn input<T: Plain>(
        &self,
        len: usize,
        make: impl FnMut(&mut Random) -> T,
    ) -> Result<Buffer<T>> {
        Ok(self.gpu.upload(&values(len, make))?)
    }

    pub fn floats(&self, len: usize, range: Range<f32>) -> Result<Buffer<f32>> {
        self.input(len, |random| within(random, range.clone()))
    }

    pub fn bytes(&self, len: usize) -> Result<Buffer<u8>> {
        self.input(len, |random| random.u8(..))
    }

    pub fn compare<T: Value, E: Into<anyhow::Error>>(
        &self,
        start: Start<T>,
        rust: impl Fn(&mut Buffer<T>) -> Result<(), E>,
        twin: impl Fn(u64) -> Result<()>,
    ) -> Result<Times> {
        self.compare_within(T::TOLERANCE, start, rust, twin)
    }

    /// Both sides are timed on one buffer.
    pub fn compare_within<T: Value, E: Into<anyhow::Error>>(
        &self,
        tolerance: f64,
        start: Start<T>,
        rust: impl Fn(&mut Buffer<T>) -> Result<(), E>,
        twin: impl Fn(u64) -> Result<()>,
    ) -> Result<Times> {
        let fresh = || match start {
            Start::Poisoned(len) => self.gpu.upload(&vec![poison(); len]),
            Start::Values(values) => self.gpu.upload(values),
        };
        let mut output = fresh()?;
        rust(&mut output).map_err(Into::into)?;
        let result = output.to_vec()?;
        if matches!(start, Start::Poisoned(_)) && T::TOLERANCE > 0.0 {
            let is_poison = |value: &T| value.numbers().eq(poison::<T>().numbers());
            ensure!(!result.iter().any(is_poison), "part of the output was not written");
        }
        if self.cuda.is_some() {
            let reference = fresh()?;
            twin(at(&reference))?;
            self.gpu.synchronize()?;
            let numbers = |values: Vec<T>| values.into_iter().flat_map(T::numbers);
            ensure_close(numbers(result), numbers(reference.to_vec()?), tolerance)?;
        }
        let address = at(&output);
        self.time(|| rust(&mut output).map_err(Into::into), || twin(address))
    }

    pub fn time(
        &self,
        mut rust: impl FnMut() -> Result<()>,
        mut twin: impl FnMut() -> Result<()>,
    ) -> Result<Times> {
        let (rounds, launches) = self.size((11, 3), (1, 1));
        let [twin, rust] = two_medians(rounds, |side| {
            device_time(self.gpu.stream(), launches, || match side {
                0 if self.cuda.is_none() => Ok(()),
                0 => twin(),
                _ => rust(),
            })
        })?;
        self.gpu.synchronize()?;
        Ok((rust, self.cuda.is_some().then_some(twin)))
    }
}
