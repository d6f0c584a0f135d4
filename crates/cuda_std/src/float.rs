//! The methods of `f32` and `f64` that `core` leaves to `std`.

macro_rules! gpu_float {
    ($($name:ident($($param:ident),*) = $double:ident $single:ident;)*) => {
        /// The methods of `f32` and `f64` that `core` leaves to `std`.
        pub trait GpuFloat: Copy + PartialOrd {$(
            #[doc = concat!("As `f32::", stringify!($name), "` in `std`.")]
            fn $name(self $(, $param: Self)*) -> Self;
        )*}

        impl GpuFloat for f32 {$(
            #[inline]
            fn $name(self $(, $param: Self)*) -> Self {
                libm::$single(self $(, $param)*)
            }
        )*}

        impl GpuFloat for f64 {$(
            #[inline]
            fn $name(self $(, $param: Self)*) -> Self {
                libm::$double(self $(, $param)*)
            }
        )*}
    };
}

gpu_float! {
    floor() = floor floorf;
    ceil() = ceil ceilf;
    round() = round roundf;
    sqrt() = sqrt sqrtf;
    mul_add(a, b) = fma fmaf;
    sin() = sin sinf;
    cos() = cos cosf;
    tan() = tan tanf;
    exp() = exp expf;
    ln() = log logf;
    powf(n) = pow powf;
}
