//! The rounding modes on the host, where Rust has no way to set the CPU's. Ordinary results are the
//! nearest ones, moved by the sign of their exact error; the rest are worked out in software.

use core::ops::{Add, Div, Mul, Neg, Sub};

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round, Status};

use super::{GpuFloat, Rounding};

pub trait Native:
    GpuFloat
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Soft: Float;
    const ZERO: Self;
    const ORDINARY: [Self; 2];

    fn away_from_zero(self, steps: i8) -> Self;
    fn soft(self) -> Self::Soft;
    fn from_soft(soft: Self::Soft) -> Self;
}

macro_rules! native {
    ($($float:ident = $soft:ident),*) => {$(
        impl Native for $float {
            type Soft = $soft;
            const ZERO: Self = 0.0;
            const ORDINARY: [Self; 2] = [Self::MIN_POSITIVE / Self::EPSILON / Self::EPSILON, Self::MAX / 4.0];

            #[inline(always)]
            fn away_from_zero(self, steps: i8) -> Self {
                Self::from_bits(self.to_bits().wrapping_add_signed(steps.into()))
            }

            #[inline]
            fn soft(self) -> $soft {
                $soft::from_bits(self.to_bits().into())
            }

            #[inline]
            fn from_soft(soft: $soft) -> Self {
                Self::from_bits(soft.to_bits() as _)
            }
        }
    )*};
}

native!(f32 = Single, f64 = Double);

fn mode(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

macro_rules! operations {
    ($($name:ident($x:ident $(, $param:ident)*) = $method:ident, $quickly:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<F: Native>($x: F, $($param: F,)* rounding: Rounding) -> F {
            #[cold]
            fn in_software<F: Native>($x: F, $($param: F,)* rounding: Rounding) -> F {
                F::from_soft($x.soft().$method($($param.soft(),)* mode(rounding)).value)
            }
            let quickly: Option<(F, F)> = $quickly;
            quickly.map_or_else(|| in_software($x, $($param,)* rounding), |it| corrected(it, rounding))
        }
    )*};
}

operations! {
    add_rounded(x, y) = add_r, sum(x, y);
    sub_rounded(x, y) = sub_r, sum(x, -y);
    mul_rounded(x, y) = mul_r, product(x, y);
    div_rounded(x, y) = div_r, quotient(x, y);
    mul_add_rounded(x, y, z) = mul_add_r, None;
}

/// Whether it is so far from both ends of the range that rounding errors near it are floats.
#[inline(always)]
fn is_ordinary<F: Native>(value: F) -> bool {
    (F::ORDINARY[0]..F::ORDINARY[1]).contains(&value.abs())
}

/// The nearest result, and a number with the sign of what it lacks. The next two give the same.
#[inline(always)]
fn sum<F: Native>(x: F, y: F) -> Option<(F, F)> {
    let (large, small) = if x.abs() < y.abs() { (y, x) } else { (x, y) };
    is_ordinary(x + y).then(|| (x + y, small - (x + y - large)))
}

#[inline(always)]
fn product<F: Native>(x: F, y: F) -> Option<(F, F)> {
    is_ordinary(x * y).then(|| (x * y, x.mul_add(y, -(x * y))))
}

#[inline(always)]
fn quotient<F: Native>(x: F, y: F) -> Option<(F, F)> {
    (is_ordinary(x) && is_ordinary(x / y)).then(|| (x / y, (-(x / y)).mul_add(y, x) * y.signum()))
}

#[inline(always)]
fn corrected<F: Native>((nearest, lack): (F, F), rounding: Rounding) -> F {
    let (is_low, is_high, is_negative) = (lack > F::ZERO, lack < F::ZERO, nearest < F::ZERO);
    let (up, down) = match rounding {
        Rounding::Nearest => (false, false),
        Rounding::TowardZero => (is_low & is_negative, is_high & !is_negative),
        Rounding::Down => (false, is_high),
        Rounding::Up => (is_low, false),
    };
    // With no branch, since either way is as likely.
    let steps = i8::from(up) - i8::from(down);
    nearest.away_from_zero(if is_negative { -steps } else { steps })
}

/// Squares the nearest root to see on which side of the true one it lies.
pub fn sqrt_rounded<F: Native>(x: F, rounding: Rounding) -> F {
    let root = x.sqrt();
    if is_ordinary(x) && x > F::ZERO {
        return corrected((root, (-root).mul_add(root, x)), rounding);
    }
    let root = root.soft();
    // The sign of the excess survives even if its value underflows.
    let excess = root.mul_add(root, -x.soft());
    let is_exact = excess.value.is_zero() && excess.status == Status::OK;
    if is_exact || !root.is_finite_non_zero() {
        return F::from_soft(root);
    }
    F::from_soft(match (rounding, excess.value.is_negative()) {
        (Rounding::Up, true) => root.next_up().value,
        (Rounding::Down | Rounding::TowardZero, false) => root.next_down().value,
        _ => root,
    })
}
