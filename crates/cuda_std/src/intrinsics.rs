//! The functions of NVIDIA's libdevice, by their names less `__nv_`.
#![allow(missing_docs, reason = "NVIDIA's libdevice guide documents each under the same name")]

macro_rules! libdevice {
    ($($double:ident $single:ident ($($param:ident),*);)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("__nv_", stringify!($double))]
            pub fn $double($($param: f64),*) -> f64;
            #[link_name = concat!("__nv_", stringify!($single))]
            pub fn $single($($param: f32),*) -> f32;
        )*}
    };
}

libdevice! {
    sin sinf(x); cos cosf(x); tan tanf(x); exp expf(x); log logf(x); pow powf(x, y); fmod fmodf(x, y);
}
