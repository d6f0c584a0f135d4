//! A module's global and constant variables, as the host sees them.

use std::fmt;

use super::Module;
use crate::error::CudaResult;
use crate::memory::transfer::{download, upload};
use crate::memory::{CopyDestination, DeviceCopy, DevicePointer, sealed};

/// A static of a module, in global or constant memory.
#[derive(Debug)]
pub struct Symbol<'a, T: DeviceCopy> {
    pub(super) pointer: DevicePointer<T>,
    pub(super) module: &'a Module,
}

impl<T: DeviceCopy> Symbol<'_, T> {
    /// Its address, which is valid while the module is loaded.
    pub fn as_device_ptr(&self) -> DevicePointer<T> {
        self.pointer
    }
}

impl<T: DeviceCopy> sealed::Sealed for Symbol<'_, T> {}

impl<T: DeviceCopy> CopyDestination<T> for Symbol<'_, T> {
    fn copy_from(&mut self, source: &T) -> CudaResult<()> {
        // SAFETY: the static has at least the size of `T`.
        unsafe { upload(Some(self.module.context()), self.pointer, source, 1, None) }
    }

    fn copy_to(&self, destination: &mut T) -> CudaResult<()> {
        // SAFETY: the static has at least the size of `T`.
        unsafe { download(Some(self.module.context()), destination, self.pointer, 1, None) }
    }
}

impl<T: DeviceCopy> fmt::Pointer for Symbol<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&self.pointer, f)
    }
}
