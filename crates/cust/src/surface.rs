//! Surfaces: arrays that kernels read and write by texel.

use crate::driver::Table;
use crate::driver::descriptors::ResourceDescriptor;
use crate::error::CudaResult;
use crate::memory::array::{ArrayObject, ArrayObjectFlags};
use crate::resource::Resource;
use crate::sys::CUsurfObject;
use crate::texture::Object;

/// An array that kernels can write. Dropping it waits for the kernels that are running.
#[derive(Debug)]
pub struct Surface {
    object: Object,
    array: ArrayObject,
}

impl Surface {
    /// A surface of `array`, which is first copied if it lacks [`ArrayObjectFlags::SURFACE_LDST`].
    pub fn from_array(array: ArrayObject) -> CudaResult<Self> {
        let array = array.with_flags(ArrayObjectFlags::SURFACE_LDST)?;
        Ok(Self { object: surface_of(&array)?, array })
    }

    /// The launch argument for a kernel's surface parameter.
    pub fn handle(&self) -> CUsurfObject {
        self.object.0.raw
    }

    /// The texels.
    pub fn array(&self) -> &ArrayObject {
        &self.array
    }

    /// Ends the surface and keeps its array, which is always there.
    pub fn into_array(self) -> CudaResult<Option<ArrayObject>> {
        Ok(Some(self.array))
    }
}

/// A surface object, which must be dropped before `array`.
pub(crate) fn surface_of(array: &ArrayObject) -> CudaResult<Object> {
    let (source, mut raw) = (ResourceDescriptor::of_array(array.as_raw()), 0);
    // SAFETY: the array is alive; writes one handle.
    array.context().call(|driver| unsafe { driver.cuSurfObjectCreate(&mut raw, &source) })?;
    // SAFETY: just created.
    let object =
        unsafe { Resource::owned(array.context().clone(), raw, Table::cuSurfObjectDestroy) };
    Ok(Object(object))
}
