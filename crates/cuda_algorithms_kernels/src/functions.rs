//! Functions of one element: maps, tests, keys and bins.

use core::marker::PhantomData;

use cuda_std::__private::Fingerprint;
use cuda_std::{Plain, bf16, f16};

use crate::sealed::Sealed;

/// What an algorithm makes of each element. It is passed by value, so it can hold settings.
///
/// It must give the same answer each time. One that does not cannot make an algorithm touch memory
/// outside its buffers, but the result is then unspecified.
pub trait Function<T>: Plain {
    /// `bool` to select, a [`Key`] to sort by, a [`Bin`] for a histogram, else anything `Plain`.
    type Output;

    /// The answer for one element.
    fn apply(self, value: T) -> Self::Output;
}

/// The element itself.
#[derive(Clone, Copy, Debug, Plain)]
pub struct Itself;

impl<T> Function<T> for Itself {
    type Output = T;

    #[inline(always)]
    fn apply(self, value: T) -> T {
        value
    }
}

/// `scale * x + offset`. Integers wrap.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Linear<T> {
    /// The factor.
    pub scale: T,
    /// What is added to the product.
    pub offset: T,
}

/// Whether an element lies from `least` to `greatest`, both included.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Within<T> {
    /// The least that passes.
    pub least: T,
    /// The greatest that passes.
    pub greatest: T,
}

impl<T: Plain + PartialOrd> Function<T> for Within<T> {
    type Output = bool;

    #[inline(always)]
    fn apply(self, value: T) -> bool {
        (self.least <= value) & (value <= self.greatest)
    }
}

/// The bin `(x - start) / width`, rounded down; none for what lies below `start`, or is NaN.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct EvenBins<T> {
    /// Where the first bin starts.
    pub start: T,
    /// Unless it is above zero, nothing has a bin.
    pub width: T,
}

macro_rules! numbers {
    ($($type:ty),* => |$x:ident, $this:ident| $linear:expr, $bin:expr) => {$(
        impl Function<$type> for Linear<$type> {
            type Output = $type;

            #[inline(always)]
            fn apply(self, $x: $type) -> $type {
                let $this = self;
                $linear
            }
        }

        impl Function<$type> for EvenBins<$type> {
            type Output = Option<usize>;

            #[inline(always)]
            fn apply(self, $x: $type) -> Option<usize> {
                let $this = self;
                ($x >= self.start && self.width > 0 as $type).then(|| $bin as usize)
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |x, this|
    x.wrapping_mul(this.scale).wrapping_add(this.offset),
    x.abs_diff(this.start) / this.width.abs_diff(0));
numbers!(f32, f64 => |x, this| x * this.scale + this.offset, (x - this.start) / this.width);

/// The nearest `U`: between `f32` and each of `f16`, `bf16` and `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Convert<U>(PhantomData<U>);

// SAFETY: it has no bytes.
unsafe impl<U: Plain> Plain for Convert<U> {
    const LAYOUT: Fingerprint = U::LAYOUT.text("Convert");
}

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr;)*) => {$(
        impl Function<$from> for Convert<$to> {
            type Output = $to;

            #[inline(always)]
            fn apply(self, value: $from) -> $to {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    f32 => f16: f16::from_f32;
    f32 => bf16: bf16::from_f32;
    f32 => f64: f64::from;
    f16 => f32: f16::to_f32;
    bf16 => f32: bf16::to_f32;
    f64 => f32: |value| value as f32;
}

/// What a radix sort can order by: integers of up to 64 bits, and floats as `total_cmp` orders them.
pub trait Key: Plain + Sealed {
    /// Unsigned bits in the same order.
    #[doc(hidden)]
    fn ordered_bits(self) -> u64;
}

macro_rules! keys {
    ($($type:ty),* => |$x:ident| $bits:expr) => {$(
        impl Key for $type {
            #[inline(always)]
            fn ordered_bits(self) -> u64 {
                let $x = self;
                $bits as u64
            }
        }
    )*};
}

keys!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |x| x.abs_diff(Self::MIN));
keys!(f32 => |x| (x.to_bits() ^ ((x.to_bits() as i32 >> 31) as u32 | 1 << 31)));
keys!(f64 => |x| (x.to_bits() ^ ((x.to_bits() as i64 >> 63) as u64 | 1 << 63)));

/// What names a histogram's bin: an unsigned integer, or an `Option` of one.
pub trait Bin: Sealed {
    /// `usize::MAX` for none.
    #[doc(hidden)]
    fn index(self) -> usize;
}

macro_rules! bins {
    ($($type:ty),*) => {$(
        impl Bin for $type {
            #[inline(always)]
            fn index(self) -> usize {
                self as usize
            }
        }
    )*};
}

bins!(u8, u16, u32, u64, usize);

impl<T: Bin> Bin for Option<T> {
    #[inline(always)]
    fn index(self) -> usize {
        self.map_or(usize::MAX, T::index)
    }
}
