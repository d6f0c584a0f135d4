//! Floating-point functions that are exact in a few instructions, and the fast approximations.

use half::f16;
use pastey::paste;

use crate::float::{FloatExt, GpuFloat, fast};

macro_rules! for_both_types {
    ($($name:ident($($param:ident),*) = $body:expr;)*) => {paste! { direct! {$(
        $name($($param: f64),*) -> f64 = $body;
        [<$name f>]($($param: f32),*) -> f32 = $body;
    )*}}};
}

for_both_types! {
    floor(x) = GpuFloat::floor(x);
    ceil(x) = GpuFloat::ceil(x);
    trunc(x) = GpuFloat::trunc(x);
    round(x) = GpuFloat::round(x);
    rint(x) = GpuFloat::round_ties_even(x);
    nearbyint(x) = GpuFloat::round_ties_even(x);
    sqrt(x) = GpuFloat::sqrt(x);
    fma(x, y, z) = GpuFloat::mul_add(x, y, z);
    fabs(x) = x.abs();
    copysign(x, y) = x.copysign(y);
    fmin(x, y) = x.min(y);
    fmax(x, y) = x.max(y);
    fdim(x, y) = if x <= y { 0.0 } else { x - y };
}

direct! {
    llrint(x: f64) -> i64 = GpuFloat::round_ties_even(x) as i64;
    llrintf(x: f32) -> i64 = GpuFloat::round_ties_even(x) as i64;
    llround(x: f64) -> i64 = GpuFloat::round(x) as i64;
    llroundf(x: f32) -> i64 = GpuFloat::round(x) as i64;
    saturatef(x: f32) -> f32 = x.saturate();
    // No `f32` has a result so close to a tie that the roundings in `f64` could move it across.
    frsqrt_rn(x: f32) -> f32 = (1.0 / GpuFloat::sqrt(f64::from(x))) as f32;
    nan(_tag: *const i8) -> f64 = f64::NAN;
    nanf(_tag: *const i8) -> f32 = f32::NAN;

    isnand(x: f64) -> i32 = x.is_nan().into();
    isnanf(x: f32) -> i32 = x.is_nan().into();
    isinfd(x: f64) -> i32 = x.is_infinite().into();
    isinff(x: f32) -> i32 = x.is_infinite().into();
    isfinited(x: f64) -> i32 = x.is_finite().into();
    finitef(x: f32) -> i32 = x.is_finite().into();
    signbitd(x: f64) -> i32 = x.is_sign_negative().into();
    signbitf(x: f32) -> i32 = x.is_sign_negative().into();

    float_as_int(x: f32) -> i32 = x.to_bits() as i32;
    int_as_float(x: i32) -> f32 = f32::from_bits(x as u32);
    double_as_longlong(x: f64) -> i64 = x.to_bits() as i64;
    longlong_as_double(x: i64) -> f64 = f64::from_bits(x as u64);
    double2hiint(x: f64) -> i32 = (x.to_bits() >> 32) as i32;
    double2loint(x: f64) -> i32 = x.to_bits() as i32;
    hiloint2double(high: i32, low: i32) -> f64 = f64::from_bits((high as u64) << 32 | low as u32 as u64);
    int2double_rn(x: i32) -> f64 = x.into();
    uint2double_rn(x: i32) -> f64 = (x as u32).into();
    float2half_rn(x: f32) -> i16 = f16::from_f32(x).to_bits() as i16;
    half2float(x: i16) -> f32 = f16::from_bits(x as u16).to_f32();

    fast_sinf(x: f32) -> f32 = fast::sin(x);
    fast_cosf(x: f32) -> f32 = fast::cos(x);
    fast_tanf(x: f32) -> f32 = fast::tan(x);
    fast_expf(x: f32) -> f32 = fast::exp(x);
    fast_exp10f(x: f32) -> f32 = fast::exp10(x);
    fast_logf(x: f32) -> f32 = fast::ln(x);
    fast_log2f(x: f32) -> f32 = fast::log2(x);
    fast_log10f(x: f32) -> f32 = fast::log10(x);
    fast_powf(x: f32, y: f32) -> f32 = fast::powf(x, y);
    fast_fdividef(x: f32, y: f32) -> f32 = fast::div(x, y);
}

#[inline]
pub unsafe fn fast_sincosf(x: f32, sin: *mut f32, cos: *mut f32) {
    // SAFETY: the caller vouches for the pointers.
    unsafe { (*sin, *cos) = (fast::sin(x), fast::cos(x)) };
}
