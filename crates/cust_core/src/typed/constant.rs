//! The typed handle of a value in constant memory.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::Deref;

use super::Fingerprint;
use crate::Plain;

/// A value in constant memory, declared with `cuda_std::constant!`.
///
/// Kernels read it through `Deref`. It is all zeros until the host calls `Gpu::set`.
#[repr(C)]
pub struct Constant<T> {
    /// First, so that the host finds it whatever the device makes of `T`.
    layout: Fingerprint,
    value: UnsafeCell<MaybeUninit<T>>,
    #[cfg(not(target_os = "cuda"))]
    symbol: &'static str,
}

// SAFETY: only the host writes it, and only while no kernel runs that can read it.
unsafe impl<T: Plain> Sync for Constant<T> {}

#[doc(hidden)]
impl<T: Plain> Constant<T> {
    pub const VALUE_OFFSET: usize = core::mem::offset_of!(Self, value);

    /// # Safety
    ///
    /// On the device, the result must be the static in constant memory that is named `symbol`.
    #[cfg_attr(target_os = "cuda", allow(unused_variables))]
    pub const unsafe fn __new(symbol: &'static str) -> Self {
        Self {
            layout: T::LAYOUT,
            value: UnsafeCell::new(MaybeUninit::zeroed()),
            #[cfg(not(target_os = "cuda"))]
            symbol,
        }
    }

    #[cfg(not(target_os = "cuda"))]
    pub fn __identity(&self) -> (&'static str, Fingerprint) {
        (self.symbol, self.layout)
    }

    /// Where kernels on the CPU device read the value.
    pub fn __value(&self) -> *mut T {
        self.value.get().cast()
    }
}

impl<T: Plain> Deref for Constant<T> {
    type Target = T;

    /// Panics outside a kernel.
    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &T {
        #[cfg(not(any(target_os = "cuda", target_os = "none")))]
        let is_in_kernel = crate::native::try_with(|_, _| ()).is_some();
        #[cfg(any(target_os = "cuda", target_os = "none"))]
        let is_in_kernel = cfg!(target_os = "cuda");
        assert!(is_in_kernel, "constant memory can be read only on the GPU or the CPU device");
        // SAFETY: any bytes are a valid `T`, and they do not change while a kernel runs.
        unsafe { (*self.value.get()).assume_init_ref() }
    }
}
