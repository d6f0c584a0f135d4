//! The functions of `f32` and `f64` that `std` does not have.

use pastey::paste;

use super::sealed::Sealed;
use crate::intrinsics;

/// Each line gives a signature, then the call of the `f64` intrinsic. `x` is `self`.
macro_rules! float_ext {
    ($x:ident: $(
        $(#[$doc:meta])*
        $name:ident($($param:ident),*) -> $result:ty = $intrinsic:ident $arguments:tt;
    )*) => {
        /// The functions of `f32` and `f64` that `std` does not have.
        ///
        /// ```
        /// use cuda_std::FloatExt;
        ///
        /// assert_eq!(2.5f32.sinpi(), 1.0);
        /// assert_eq!(48f64.frexp(), (0.75, 6));
        /// ```
        pub trait FloatExt: Sized + Sealed {
            $($(#[$doc])* #[must_use] fn $name(self $(, $param: i32)*) -> $result;)*

            /// The sine and the cosine of π × `self`.
            #[must_use]
            fn sincospi(self) -> (Self, Self);
            /// A fraction whose magnitude is in [0.5, 1), and the power of two that scales it to
            /// `self`. Zero, the infinities and NaN are returned as they are.
            #[must_use]
            fn frexp(self) -> (Self, i32);
            /// `self` clamped to [+0, 1]. NaN gives 0.
            #[must_use]
            fn saturate(self) -> Self;
        }

        float_ext!(@for f32 [f] $x: $($name($($param),*) -> $result = $intrinsic $arguments;)*);
        float_ext!(@for f64 [] $x: $($name($($param),*) -> $result = $intrinsic $arguments;)*);
    };
    (@for $float:ident $suffix:tt $x:ident: $(
        $name:ident($($param:ident),*) -> $result:ty = $intrinsic:ident $arguments:tt;
    )*) => {
        impl FloatExt for $float {
            $(#[inline]
            fn $name(self $(, $param: i32)*) -> $result {
                let $x = self;
                // SAFETY: these functions take numbers only, and are defined for all of them.
                unsafe { float_ext!(@name $intrinsic $suffix) $arguments }
            })*

            #[inline]
            fn sincospi(self) -> (Self, Self) {
                let (mut sin, mut cos) = (0.0, 0.0);
                // SAFETY: it writes one value through each pointer.
                unsafe { float_ext!(@name sincospi $suffix)(self, &raw mut sin, &raw mut cos) };
                (sin, cos)
            }

            #[inline]
            fn frexp(self) -> (Self, i32) {
                let mut exponent = 0;
                // SAFETY: it writes one `i32`.
                let fraction = unsafe { float_ext!(@name frexp $suffix)(self, &raw mut exponent) };
                (fraction, exponent)
            }

            #[inline]
            fn saturate(self) -> Self {
                if self > 0.0 { self.min(1.0) } else { 0.0 }
            }
        }
    };
    (@name $stem:ident [$($suffix:ident)?]) => { paste!(intrinsics::[<$stem $($suffix)?>]) };
}

float_ext! { x:
    /// The sine of π × `self`, with no error from the multiplication.
    sinpi() -> Self = sinpi(x);
    /// The cosine of π × `self`, with no error from the multiplication.
    cospi() -> Self = cospi(x);
    /// erf.
    error_function() -> Self = erf(x);
    /// erfc, which is 1 − erf without the cancellation.
    complementary_error_function() -> Self = erfc(x);
    /// The inverse of erf, on [−1, 1].
    inv_error_function() -> Self = erfinv(x);
    /// The inverse of erfc, on [0, 2].
    inv_complementary_error_function() -> Self = erfcinv(x);
    /// exp(x²) × erfc(x), which stays in range where its factors do not.
    scaled_complementary_error_function() -> Self = erfcx(x);
    /// The probability that a standard normal variable is below `self`.
    norm_cdf() -> Self = normcdf(x);
    /// The inverse of [`norm_cdf`](Self::norm_cdf), on [0, 1].
    inv_norm_cdf() -> Self = normcdfinv(x);
    /// Γ.
    gamma() -> Self = tgamma(x);
    /// ln |Γ|.
    log_gamma() -> Self = lgamma(x);
    /// ln(1 + `self`), accurate near zero.
    log1p() -> Self = log1p(x);
    /// One over the cube root.
    rcbrt() -> Self = rcbrt(x);
    /// `self` × 2<sup>`exp`</sup>.
    ldexp(exp) -> Self = ldexp(x, exp);
    /// The same as [`ldexp`](Self::ldexp).
    scale_by_n(exp) -> Self = scalbn(x, exp);
    /// ⌊log₂ |`self`|⌋. Zero and NaN give `i32::MIN`, and the infinities `i32::MAX`.
    unbiased_exp() -> i32 = ilogb(x);
    /// The Bessel function J₀.
    j0() -> Self = j0(x);
    /// The Bessel function J₁.
    j1() -> Self = j1(x);
    /// The Bessel function of the first kind. A negative order gives NaN.
    jn(order) -> Self = jn(order, x);
    /// The Bessel function Y₀.
    y0() -> Self = y0(x);
    /// The Bessel function Y₁.
    y1() -> Self = y1(x);
    /// The Bessel function of the second kind. A negative order gives NaN.
    yn(order) -> Self = yn(order, x);
}
