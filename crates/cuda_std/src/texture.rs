//! Reading textures. The host chooses addressing, filtering and normalisation when it creates a
//! texture, and passes its `handle()` to the kernel.

use core::marker::PhantomData;

use cust_core::DeviceCopy;
use glam::{IVec2, IVec4, UVec2, UVec4, Vec2, Vec4};

use crate::gpu_only;

/// What a texture read returns: one, two or four 32-bit channels.
///
/// Use floats for float formats and normalised reads, and integers for raw integer formats.
pub trait Texel: Copy {
    /// `f`, `u` or `s`, as in PTX's type names.
    #[doc(hidden)]
    const KIND: char;
    #[doc(hidden)]
    fn from_channels(channels: [u32; 4]) -> Self;
}

macro_rules! texels {
    ($($kind:literal $convert:expr => $one:ty, $two:ty, $four:ty;)*) => {$(
        texels!(@one $kind $convert, $one, |[x, ..]: [$one; 4]| x);
        texels!(@one $kind $convert, [$one; 2], |[x, y, ..]: [$one; 4]| [x, y]);
        texels!(@one $kind $convert, [$one; 4], |all| all);
        texels!(@one $kind $convert, $two, |[x, y, ..]: [$one; 4]| <$two>::new(x, y));
        texels!(@one $kind $convert, $four, <$four>::from_array);
    )*};
    (@one $kind:literal $convert:expr, $type:ty, $build:expr) => {
        impl Texel for $type {
            const KIND: char = $kind;

            #[inline(always)]
            fn from_channels(channels: [u32; 4]) -> Self {
                ($build)(channels.map($convert))
            }
        }
    };
}

texels! {
    'f' f32::from_bits => f32, Vec2, Vec4;
    'u' core::convert::identity => u32, UVec2, UVec4;
    's' u32::cast_signed => i32, IVec2, IVec4;
}

#[cfg(target_os = "cuda")]
macro_rules! read {
    ($self:ident, $geometry:literal, $by:literal, $vector:literal, $($at:expr),*) => {{
        let mut channels = [0u32; 4];
        match T::KIND {
            'f' => read!(@as "f32" $self, channels, $geometry, $by, $vector, $($at),*),
            'u' => read!(@as "u32" $self, channels, $geometry, $by, $vector, $($at),*),
            _ => read!(@as "s32" $self, channels, $geometry, $by, $vector, $($at),*),
        }
        T::from_channels(channels)
    }};
    (@as $type:literal $self:ident, $out:ident, $geometry:literal, $by:literal, $vector:literal, $($at:expr),*) => {
        // SAFETY: the caller of `from_handle` promised a valid handle, and any coordinate is
        // allowed.
        unsafe {
            asm!(
                concat!("tex.", $geometry, ".v4.", $type, ".", $by, " {{{0}, {1}, {2}, {3}}}, [{4}, {{", $vector, "}}];"),
                out(reg32) $out[0], out(reg32) $out[1], out(reg32) $out[2], out(reg32) $out[3],
                in(reg64) $self.handle, $(in(reg32) $at,)* options(pure, nomem, nostack),
            )
        }
    };
}

/// Declares a `Copy` type that wraps one of the driver's 64-bit handles.
macro_rules! handle_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $name<T> {
            handle: u64,
            element: PhantomData<T>,
        }

        // SAFETY: a handle means the same on both sides.
        unsafe impl<T: Copy> DeviceCopy for $name<T> {}

        impl<T> $name<T> {
            /// Wraps a handle from the host.
            ///
            /// # Safety
            ///
            /// It must name a live object of this kind, with this many dimensions.
            pub const unsafe fn from_handle(handle: u64) -> Self {
                Self { handle, element: PhantomData }
            }

            /// The driver's handle.
            pub const fn handle(self) -> u64 {
                self.handle
            }
        }
    };
}
pub(crate) use handle_type;

handle_type! {
    /// A texture of one dimension.
    Texture1D
}
handle_type! {
    /// A texture of two dimensions.
    Texture2D
}
handle_type! {
    /// A texture of three dimensions.
    Texture3D
}

impl<T: Texel> Texture1D<T> {
    /// Reads at `x`. The centre of element `i` is at `i + 0.5`, unless coordinates are normalised.
    #[gpu_only]
    #[inline(always)]
    pub fn sample(self, x: f32) -> T {
        read!(self, "1d", "f32", "{5}", x)
    }

    /// Reads one element of a texture over linear memory, unfiltered. An index out of range gives
    /// 0.
    #[gpu_only]
    #[inline(always)]
    pub fn fetch(self, index: i32) -> T {
        read!(self, "1d", "s32", "{5}", index)
    }
}

impl<T: Texel> Texture2D<T> {
    /// Reads at a point; see [`Texture1D::sample`].
    #[inline(always)]
    pub fn sample(self, x: f32, y: f32) -> T {
        by_device! {
            gpu => read!(self, "2d", "f32", "{5}, {6}", x, y),
            cpu => T::from_channels(crate::native::with(|_, it| it.sample(self.handle, [x, y]))),
        }
    }
}

impl<T: Texel> Texture3D<T> {
    /// Reads at a point; see [`Texture1D::sample`].
    #[gpu_only]
    #[inline(always)]
    pub fn sample(self, x: f32, y: f32, z: f32) -> T {
        read!(self, "3d", "f32", "{5}, {6}, {7}, {7}", x, y, z)
    }
}
