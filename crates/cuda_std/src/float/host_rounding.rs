//! The rounding modes in software, since Rust has no way to set the CPU's.

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round, Status};

use super::{GpuFloat, Rounding};

pub trait Native: GpuFloat {
    type Soft: Float;

    fn soft(self) -> Self::Soft;
    fn from_soft(soft: Self::Soft) -> Self;
}

macro_rules! native {
    ($($float:ident = $soft:ident),*) => {$(
        impl Native for $float {
            type Soft = $soft;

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
    ($($name:ident($($param:ident),*) = $method:ident;)*) => {$(
        pub fn $name<F: Native>(x: F, $($param: F,)* rounding: Rounding) -> F {
            F::from_soft(x.soft().$method($($param.soft(),)* mode(rounding)).value)
        }
    )*};
}

operations! {
    add_rounded(y) = add_r;
    sub_rounded(y) = sub_r;
    mul_rounded(y) = mul_r;
    div_rounded(y) = div_r;
    mul_add_rounded(y, z) = mul_add_r;
}

/// Squares the nearest root to see on which side of the true one it lies.
pub fn sqrt_rounded<F: Native>(x: F, rounding: Rounding) -> F {
    let root = x.sqrt().soft();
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
