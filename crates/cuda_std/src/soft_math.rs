//! Stand-ins for libdevice's functions, which the compiler links where it is missing.

macro_rules! from_libm {
    ($($double:ident $single:ident ($($param:ident),*);)*) => {$(
        from_libm!(@one $double f64 $($param)*);
        from_libm!(@one $single f32 $($param)*);
    )*};
    (@one $name:ident $float:ident $($param:ident)*) => {
        #[unsafe(export_name = concat!("__warpsmith_soft_", stringify!($name)))]
        extern "C" fn $name($($param: $float),*) -> $float {
            libm::$name($($param),*)
        }
    };
}

from_libm! {
    sin sinf(x); cos cosf(x); tan tanf(x); exp expf(x); log logf(x); pow powf(x, y); fmod fmodf(x, y);
}
