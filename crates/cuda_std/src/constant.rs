//! Declaring constant memory for safe kernels.

/// Declares [`Constant`](crate::Constant)s: values in constant memory, which the host sets with
/// `Gpu::set`. That memory is fastest when all threads of a warp read the same element.
///
/// ```
/// cuda_std::constant! {
///     /// A 5 by 5 filter.
///     pub static WEIGHTS: [[f32; 5]; 5];
/// }
///
/// fn centre() -> f32 {
///     WEIGHTS[2][2]
/// }
/// ```
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)*) => {$(
        $(#[$attribute])*
        #[cfg_attr(target_os = "cuda", unsafe(link_section = ".warpsmith.space.constant"))]
        #[cfg_attr(target_os = "cuda", unsafe(export_name = $crate::__constant_symbol!($name)))]
        $visibility static $name: $crate::Constant<$type> =
            // SAFETY: that is this static's name on the device.
            unsafe { $crate::Constant::__new($crate::__constant_symbol!($name)) };
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __constant_symbol {
    ($name:ident) => {
        ::core::concat!(
            "__warpsmith_constant::",
            ::core::module_path!(),
            "::",
            ::core::stringify!($name)
        )
    };
}
