//! The marker for values that can cross to the device as plain bytes.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::num::{NonZero, Wrapping};

/// A type whose bytes mean the same on the host and on the device.
///
/// Derive it for structs, enums and unions whose fields all have it. Give shared types
/// `#[repr(C)]`, since host and kernel may be built by different compilers.
///
/// ```
/// #[derive(Clone, Copy, cust_core::DeviceCopy)]
/// #[repr(C)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
/// ```
///
/// A reference would dangle on the other side, so it is refused:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, cust_core::DeviceCopy)]
/// struct Name(&'static str);
/// ```
///
/// # Safety
///
/// The type must hold no reference to memory that the other side cannot read.
pub unsafe trait DeviceCopy: Copy {}

macro_rules! device_copy {
    ($($type:ty),* $(,)?) => {$(
        // SAFETY: plain data with no references.
        unsafe impl DeviceCopy for $type {}
    )*};
}

device_copy!((), bool, char, f32, f64);
device_copy!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
device_copy!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>);

macro_rules! device_copy_of_parts {
    ($(<$($part:ident),+> $type:ty;)*) => {$(
        // SAFETY: holds nothing but `DeviceCopy` values.
        unsafe impl<$($part: DeviceCopy),+> DeviceCopy for $type {}
    )*};
}

device_copy_of_parts! {
    <T> Option<T>;
    <T, E> Result<T, E>;
    <T> MaybeUninit<T>;
    <T> Wrapping<T>;
    <A> (A,);
    <A, B> (A, B);
    <A, B, C> (A, B, C);
    <A, B, C, D> (A, B, C, D);
    <A, B, C, D, E> (A, B, C, D, E);
    <A, B, C, D, E, F> (A, B, C, D, E, F);
    <A, B, C, D, E, F, G> (A, B, C, D, E, F, G);
    <A, B, C, D, E, F, G, H> (A, B, C, D, E, F, G, H);
}

// SAFETY: holds nothing but `DeviceCopy` values.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {}
// SAFETY: has no bytes.
unsafe impl<T: ?Sized> DeviceCopy for PhantomData<T> {}
// SAFETY: a raw pointer promises nothing about what it points to.
unsafe impl<T: ?Sized> DeviceCopy for *const T {}
// SAFETY: a raw pointer promises nothing about what it points to.
unsafe impl<T: ?Sized> DeviceCopy for *mut T {}

#[cfg(feature = "glam")]
mod glam_types {
    use glam::*;

    use super::DeviceCopy;

    device_copy!(Vec2, Vec3, Vec3A, Vec4, DVec2, DVec3, DVec4);
    device_copy!(I8Vec2, I8Vec3, I8Vec4, U8Vec2, U8Vec3, U8Vec4);
    device_copy!(I16Vec2, I16Vec3, I16Vec4, U16Vec2, U16Vec3, U16Vec4);
    device_copy!(IVec2, IVec3, IVec4, UVec2, UVec3, UVec4);
    device_copy!(I64Vec2, I64Vec3, I64Vec4, U64Vec2, U64Vec3, U64Vec4);
    device_copy!(USizeVec2, USizeVec3, USizeVec4);
    device_copy!(Mat2, Mat3, Mat3A, Mat4, DMat2, DMat3, DMat4);
    device_copy!(Quat, DQuat, Affine2, Affine3A, DAffine2, DAffine3);
}

#[cfg(feature = "half")]
device_copy!(half::f16, half::bf16);

#[cfg(feature = "num-complex")]
device_copy_of_parts! { <T> num_complex::Complex<T>; }
