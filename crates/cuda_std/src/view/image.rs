//! The host's `Image`, as a texture to sample and as a surface to write.

use core::marker::PhantomData;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Fingerprint, Parameter, Rule, Shape, Thread, kind};

use crate::surface::Surface2D;
use crate::texture::{Texel, Texture2D};

/// An image that is read through the texture hardware. `T` is what a sample gives.
#[derive(Clone, Copy)]
pub struct Sampler<'k, T> {
    texture: Texture2D<T>,
    size: [usize; 2],
    borrow: PhantomData<&'k [T]>,
}

impl<T: Plain + Texel> Sampler<'_, T> {
    /// The image's rows and columns.
    #[inline(always)]
    pub fn size(self) -> [usize; 2] {
        self.size
    }

    /// Reads at any point, with the filtering and addressing mode that the host chose. The centre
    /// of a texel is at its row and column plus 0.5, unless coordinates are normalised.
    #[inline(always)]
    pub fn sample(self, y: f32, x: f32) -> T {
        self.texture.sample(x, y)
    }
}

// SAFETY: only reads, and the hardware takes any coordinates.
unsafe impl<T: Plain + Texel> Parameter for Sampler<'_, T> {
    type Kind = kind::Texture<T>;
    /// The handle, the rows and the columns.
    type Raw = [u64; 3];
    type During<'k> = Sampler<'k, T>;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = T::LAYOUT.text("Sampler");

    #[inline(always)]
    unsafe fn enter(&[handle, rows, cols]: &[u64; 3], _: Thread) -> Sampler<'_, T> {
        // SAFETY: the host keeps the texture for the launch.
        let texture = unsafe { Texture2D::from_handle(handle) };
        Sampler { texture, size: [rows as usize, cols as usize], borrow: PhantomData }
    }
}

/// This thread's texel of an image. `T` is what the image stores.
pub struct OutSurface<'k, T> {
    surface: Surface2D<T>,
    size: [usize; 2],
    position: [usize; 2],
    borrow: PhantomData<&'k mut [T]>,
}

impl<T: Plain> OutSurface<'_, T> {
    /// The image's rows and columns.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// Sets the texel to `value([row, col])`. A thread past an edge does nothing.
    #[inline(always)]
    pub fn write(self, value: impl FnOnce([usize; 2]) -> T) {
        let [row, col] = self.position;
        if row < self.size[0] && col < self.size[1] {
            let value = value(self.position);
            // SAFETY: the texel is this thread's alone.
            unsafe {
                by_device! {
                    gpu => self.surface.write(col as u32, row as u32, value),
                    cpu => crate::native::with(|_, device| {
                        let (at, texel) = ([col as u32, row as u32], (&raw const value).cast());
                        device.write_surface(self.surface.handle(), at, texel, size_of::<T>());
                    }),
                }
            }
        }
    }
}

// SAFETY: no two threads have the same row and column.
unsafe impl<T: Plain> Parameter for OutSurface<'_, T> {
    type Kind = kind::Surface<T>;
    /// The handle, the rows and the columns.
    type Raw = [u64; 3];
    type During<'k> = OutSurface<'k, T>;
    const CLASS: ParamClass = ParamClass::Bytes;
    const SHAPE: Shape = Shape::output(2);
    const LAYOUT: Fingerprint = T::LAYOUT.text("OutSurface");
    const COVERAGE: Coverage = Coverage::new(Rule::Patches);

    #[inline(always)]
    unsafe fn enter(&[handle, rows, cols]: &[u64; 3], thread: Thread) -> OutSurface<'_, T> {
        // SAFETY: the host keeps the surface for the launch.
        let surface = unsafe { Surface2D::from_handle(handle) };
        let size = [rows as usize, cols as usize];
        OutSurface { surface, size, position: thread.flattened().global(), borrow: PhantomData }
    }
}
