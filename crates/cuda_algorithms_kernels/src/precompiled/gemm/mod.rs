//! Matrix products: `alpha * left * right + beta * output`.
//!
//! In GEMM's usual terms, `lines` is M for the left operand and N for the right one, `depth` is K,
//! `by_depth` is K-major, a `slab` is a k-tile, and `sums` are accumulators.
//!
//! With split-K, each product's terms are split into parts that have blocks of their own, and
//! `add_parts` adds their sums.

#[cfg(any(
    not(target_os = "cuda"),
    feature = "precompiled-gemm",
    all(feature = "precompiled-tensor-cores", target_feature = "compute_90a")
))]
pub mod cores;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-tensor-cores"))]
pub mod tensor_cores;

use core::ops::{Add, Mul};

use cuda_std::prelude::*;
use cuda_std::vector;

use crate::kernels::plan::Lanes;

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

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Scale<S> {
    pub alpha: S,
    /// If it is zero, the output is not read.
    pub beta: S,
}

impl<S: Plain + Default + PartialEq + Add<Output = S> + Mul<Output = S>> Scale<S> {
    /// The new value of an element of the output.
    #[inline(always)]
    pub fn apply<T: Element<Sum = S>>(self, sum: S, old: impl FnOnce() -> T) -> T {
        self.add_old(self.alpha * sum, old)
    }

    #[inline(always)]
    fn add_old<T: Element<Sum = S>>(self, scaled: S, old: impl FnOnce() -> T) -> T {
        T::narrow(if self.beta == S::default() {
            scaled
        } else {
            scaled + self.beta * old().widen()
        })
    }
}

/// The elements that a group of lanes takes in `add_parts`.
pub const ITEMS: usize = 4;

/// `partials` has a row for each part, with all of the output's elements, which are fewer than 2^32. A
/// group of `lanes` shares the parts.
#[kernel]
pub fn add_parts<T: Element>(
    block: Block<256>,
    lanes: Lanes,
    scale: Scale<T::Sum>,
    partials: &[T::Sum],
    output: Cells3<T>,
) {
    let (group, rank) = lanes.place(256 * block.index() + block.thread());
    let [planes, rows, cols] = output.size().map(|len| (len as u32).max(1));
    let (len, index) = ((planes * rows * cols) as usize, group / 32 * 32 * ITEMS + group % 32);
    let (mut first, mut sums) = (rank * len + index, [T::Sum::default(); ITEMS]);
    #[unroll(1)]
    while index < len && first < partials.len() {
        let mut parts = [[[T::Sum::default()]; ITEMS]; 4];
        #[unroll]
        for part in &mut parts {
            vector::load(partials, first, 32, part);
            first += lanes.count() * len;
        }
        sums = core::array::from_fn(|item| {
            parts.iter().fold(sums[item], |sum, part| sum + part[item][0])
        });
    }
    let sums =
        lanes.reduce(block, sums, false, |a, b| core::array::from_fn(|item| a[item] + b[item]));
    #[unroll]
    for (item, sum) in sums.into_iter().enumerate() {
        let i = (index + 32 * item) as u32;
        if index + 32 * item < len && rank == 0 {
            let at = if planes * rows == 1 {
                [0, 0, i]
            } else {
                [i / cols / rows, i / cols % rows, i % cols]
            };
            let cell = &output[at.map(|it| it as usize)];
            cell.set(scale.apply(sum, || cell.get()));
        }
    }
}

#[cfg(any(not(target_os = "cuda"), feature = "precompiled-gemm", feature = "precompiled-gemv"))]
cuda_std::instances!(add_parts<f32>, add_parts<f64>, add_parts<f16>, add_parts<bf16>);

/// Copies each operand so that its rows start at multiples of 16 bytes, with zeros after each. Either
/// copy may be empty.
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-gemm"))]
#[kernel]
pub fn align_rows(
    left: In3<u16>,
    right: In3<u16>,
    mut left_copy: Out<u128>,
    mut right_copy: Out<u128>,
) {
    let chunk = |input: In3<u16>, index: usize| {
        let [_, rows, cols] = input.size();
        let (rows, across) = ((rows as u32).max(1), (cols.div_ceil(8) as u32).max(1));
        let (row, chunk, mut values) = (index as u32 / across, index as u32 % across, [[0]; 8]);
        vector::load(
            input.row((row / rows) as usize, (row % rows) as usize),
            8 * chunk as usize,
            1,
            &mut values,
        );
        values
    };
    // Both are loaded before either is stored.
    let left = left_copy.next().map(|(index, copy)| (chunk(left, index), copy));
    let right = right_copy.next().map(|(index, copy)| (chunk(right, index), copy));
    if let Some((values, copy)) = left {
        *copy = cuda_std::convert::cast(values);
    }
    if let Some((values, copy)) = right {
        *copy = cuda_std::convert::cast(values);
    }
}
