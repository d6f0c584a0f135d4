//! Functions of one element: maps, predicates, keys and bins.

use core::marker::PhantomData;

use cuda_std::__private::Fingerprint;
use cuda_std::{Plain, bf16, f16};

use crate::sealed::Sealed;

/// A function that an algorithm applies to each element. It is passed by value, so it can hold
/// settings.
///
/// It must be deterministic. One that is not cannot make an algorithm access memory outside its
/// buffers, but the result is then unspecified.
pub trait Function<T>: Plain {
    /// `bool` for `select`, a [`Key`] for a sort, a [`Bin`] for a histogram, and otherwise any
    /// `Plain` type.
    type Output;

    /// The result for one element.
    fn apply(self, value: T) -> Self::Output;
}

/// The identity function, which returns each element unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity;

// SAFETY: it is zero-sized.
unsafe impl Plain for Identity {
    // Stored PTX has the former name in its fingerprints.
    const LAYOUT: Fingerprint = Fingerprint::of_type::<Self>("Itself");
}

/// The former name of [`Identity`].
#[deprecated = "renamed to `Identity`"]
pub type Itself = Identity;

/// The former name of [`Identity`], as a value.
#[deprecated = "renamed to `Identity`"]
#[allow(non_upper_case_globals)]
pub const Itself: Identity = Identity;

impl<T> Function<T> for Identity {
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

/// Whether an element is in the range `least..=greatest`.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Within<T> {
    /// The lower bound, inclusive.
    pub least: T,
    /// The upper bound, inclusive.
    pub greatest: T,
}

impl<T: Plain + PartialOrd> Function<T> for Within<T> {
    type Output = bool;

    #[inline(always)]
    fn apply(self, value: T) -> bool {
        (self.least <= value) & (value <= self.greatest)
    }
}

/// The bin `(x - start) / width`, rounded down. NaN and values below `start` have no bin.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct EvenBins<T> {
    /// Where the first bin starts.
    pub start: T,
    /// The width of a bin. If it is not positive, no element has a bin.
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

/// Converts to the nearest `U`. It is defined between `f32` and each of `f16`, `bf16` and `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Convert<U>(PhantomData<U>);

// SAFETY: it is zero-sized.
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

/// A key for a sort or for `top_k`: an integer of up to 64 bits, or a float, ordered as by `total_cmp`.
pub trait Key: Plain + Sealed {
    /// An unsigned integer that sorts in the same order.
    #[doc(hidden)]
    fn ordered_bits(self) -> u64;

    /// An integer with room for those bits and a position.
    #[doc(hidden)]
    type Rank: Plain + Ord;

    /// Orders by the bits that this type has, and then puts earlier positions higher.
    #[doc(hidden)]
    fn rank(bits: u64, position: u32) -> Self::Rank;

    #[doc(hidden)]
    fn position(rank: Self::Rank) -> u32;
}

macro_rules! keys {
    ($($type:ty: $rank:ty),* => |$x:ident| $bits:expr) => {$(
        impl Key for $type {
            #[inline(always)]
            fn ordered_bits(self) -> u64 {
                let $x = self;
                $bits as u64
            }

            type Rank = $rank;

            #[inline(always)]
            fn rank(bits: u64, position: u32) -> $rank {
                <$rank>::from(bits & u64::MAX >> (64 - 8 * size_of::<Self>())) << 32 | <$rank>::from(!position)
            }

            #[inline(always)]
            fn position(rank: $rank) -> u32 {
                !(rank as u32)
            }
        }
    )*};
}

keys!(u8: u64, u16: u64, u32: u64, i8: u64, i16: u64, i32: u64 => |x| x.abs_diff(Self::MIN));
keys!(u64: u128, usize: u128, i64: u128, isize: u128 => |x| x.abs_diff(Self::MIN));
keys!(f16: u64, bf16: u64 => |x| (x.to_bits() ^ ((x.to_bits() as i16 >> 15) as u16 | 1 << 15)));
keys!(f32: u64 => |x| (x.to_bits() ^ ((x.to_bits() as i32 >> 31) as u32 | 1 << 31)));
keys!(f64: u128 => |x| (x.to_bits() ^ ((x.to_bits() as i64 >> 63) as u64 | 1 << 63)));

/// The index of a histogram's bin: an unsigned integer, or an `Option` of one.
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

#[cfg(test)]
mod tests {
    use super::{Identity, Plain};

    #[test]
    fn identity_keeps_the_fingerprint_of_its_former_name() {
        #[derive(Clone, Copy, Plain)]
        struct Itself;

        const { assert!(Identity::LAYOUT.0 == Itself::LAYOUT.0) };
    }
}
