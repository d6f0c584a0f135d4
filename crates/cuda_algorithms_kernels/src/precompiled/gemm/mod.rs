//! Matrix products: `alpha * left * right + beta * output`.
//!
//! The names in a kernel's body are part of its fingerprint. In GEMM's usual terms, `lines` is
//! M for the left operand and N for the right one, `depth` is K, `by_depth` is K-major, a `slab` is
//! a k-tile, and `sums` are accumulators.

#[cfg(any(not(target_os = "cuda"), feature = "precompiled-gemm"))]
pub mod cores;
#[cfg(any(
    not(target_os = "cuda"),
    all(feature = "precompiled-mma", target_feature = "compute_80")
))]
pub mod mma;
#[cfg(any(
    not(target_os = "cuda"),
    all(feature = "precompiled-wgmma", target_feature = "compute_90a")
))]
pub mod wgmma;

use core::ops::{Add, Mul};

pub use cuda_std::tensor::Half;
use cuda_std::{Plain, bf16, f16};

pub trait Element: Plain {
    /// The accumulator's type.
    type Sum: Plain + Default + PartialEq + Add<Output = Self::Sum> + Mul<Output = Self::Sum>;
    const ZERO: Self;

    fn widen(self) -> Self::Sum;
    fn narrow(sum: Self::Sum) -> Self;
}

macro_rules! elements {
    ($($type:ty: $sum:ty, $zero:expr, $narrow:expr;)*) => {$(
        impl Element for $type {
            type Sum = $sum;
            const ZERO: Self = $zero;

            #[inline(always)]
            fn widen(self) -> $sum {
                self.into()
            }

            #[inline(always)]
            fn narrow(sum: $sum) -> Self {
                $narrow(sum)
            }
        }
    )*};
}

elements! {
    f32: f32, 0.0, core::convert::identity;
    f64: f64, 0.0, core::convert::identity;
    f16: f32, f16::ZERO, f16::from_f32;
    bf16: f32, bf16::ZERO, bf16::from_f32;
}

/// An operand's layout in memory.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Layout {
    pub lines: usize,
    pub pitch: usize,
    /// 1 if the operand is K-major, else 0.
    pub by_depth: usize,
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Problem<S> {
    pub left: Layout,
    pub right: Layout,
    pub depth: usize,
    pub output_pitch: usize,
    pub alpha: S,
    /// If it is zero, the output is not read.
    pub beta: S,
}

impl<S: Plain + Default + PartialEq + Add<Output = S> + Mul<Output = S>> Problem<S> {
    /// How many tiles of a size cover the output, down and across.
    #[inline(always)]
    pub fn tiles(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        [self.left.lines.div_ceil(height), self.right.lines.div_ceil(width)]
    }

    /// The first row and column of a tile. Tiles are numbered column by column within bands of
    /// rows, so that blocks which run together share their operands in the cache.
    #[inline(always)]
    pub fn origin(&self, tile: u32, size: [usize; 2]) -> [usize; 2] {
        const BAND: u32 = 16;
        let [down, across] = self.tiles(size).map(|count| count as u32);
        let band = tile / BAND / across.max(1);
        let (height, in_band) = ((down - band * BAND).clamp(1, BAND), tile - band * BAND * across);
        [(band * BAND + in_band % height) as usize * size[0], (in_band / height) as usize * size[1]]
    }

    /// The epilogue: the new value of the output's element at `old`.
    #[inline(always)]
    pub unsafe fn result<T: Element<Sum = S>>(&self, sum: S, old: *const T) -> T {
        let scaled = self.alpha * sum;
        T::narrow(if self.beta == S::default() {
            scaled
        } else {
            // SAFETY: the caller's promise.
            scaled + self.beta * unsafe { *old }.widen()
        })
    }
}
