//! Arrays: device memory in the layout of [textures](crate::texture) and [surfaces](crate::surface).

mod descriptor;

use std::ptr;

pub use descriptor::{ArrayDescriptor, ArrayFormat, ArrayObjectFlags, ArrayPrimitive};

use super::region::{Place, Volume};
use super::{DeviceCopy, DeviceSlice, PitchedBuffer, Region};
use crate::context::Context;
use crate::device::DeviceAttribute::*;
use crate::driver::{Table, descriptors};
use crate::error::{CudaError, CudaResult, DropResult, refuse};
use crate::resource::Resource;
use crate::sys::CUarray;

/// Texels in one, two or three dimensions. A new array holds arbitrary values.
///
/// The other side of a copy is packed: channel after channel, row after row.
#[derive(Debug)]
pub struct ArrayObject {
    resource: Resource<CUarray>,
    descriptor: ArrayDescriptor,
}

impl ArrayObject {
    /// An array as `descriptor` says.
    pub fn from_descriptor(descriptor: &ArrayDescriptor) -> CudaResult<Self> {
        Self::create(&Context::current()?, *descriptor)
    }

    fn create(context: &Context, descriptor: ArrayDescriptor) -> CudaResult<Self> {
        let raw_descriptor = descriptors::ArrayDescriptor {
            dims: descriptor.dims(),
            format: descriptor.format() as u32,
            channels: descriptor.num_channels(),
            flags: descriptor.flags().bits(),
        };
        let (driver, mut raw) = (context.enter()?, ptr::null_mut());
        // SAFETY: writes one handle.
        unsafe { driver.cuArray3DCreate_v2(&mut raw, &raw_descriptor) }
            .explain(|| describe_refusal(context, &descriptor))?;
        // SAFETY: just created.
        let resource = unsafe { Resource::owned(context.clone(), raw, Table::cuArrayDestroy) };
        Ok(Self { resource, descriptor })
    }

    /// An array of `[width, height, depth]` texels; an axis that it lacks has size 0.
    pub fn new(dims: [usize; 3], format: ArrayFormat, num_channels: u32) -> CudaResult<Self> {
        Self::from_descriptor(&ArrayDescriptor::new(
            dims,
            format,
            num_channels,
            ArrayObjectFlags::empty(),
        ))
    }

    /// Like [`new`](Self::new), holding a copy of `values`.
    pub fn from_slice<T: ArrayPrimitive>(
        values: &[T],
        dims: [usize; 3],
        num_channels: u32,
    ) -> CudaResult<Self> {
        let mut array = Self::new(dims, T::array_format(), num_channels)?;
        array.copy_from(values)?;
        Ok(array)
    }

    /// One row.
    pub fn new_1d(width: usize, format: ArrayFormat, num_channels: u32) -> CudaResult<Self> {
        Self::new([width, 0, 0], format, num_channels)
    }

    /// An image of `[width, height]` texels.
    pub fn new_2d(
        [width, height]: [usize; 2],
        format: ArrayFormat,
        num_channels: u32,
    ) -> CudaResult<Self> {
        Self::new([width, height, 0], format, num_channels)
    }

    /// Layers of `[width, height]` texels, which are never blended with each other.
    pub fn new_layered(
        [width, height]: [usize; 2],
        layers: usize,
        format: ArrayFormat,
        num_channels: u32,
    ) -> CudaResult<Self> {
        let flags = ArrayObjectFlags::LAYERED;
        Self::from_descriptor(&ArrayDescriptor::new(
            [width, height, layers],
            format,
            num_channels,
            flags,
        ))
    }

    /// Layers of one row.
    pub fn new_layered_1d(
        width: usize,
        layers: usize,
        format: ArrayFormat,
        num_channels: u32,
    ) -> CudaResult<Self> {
        Self::new_layered([width, 0], layers, format, num_channels)
    }

    /// The six faces of a cube.
    pub fn new_cubemap(side: usize, format: ArrayFormat, num_channels: u32) -> CudaResult<Self> {
        let flags = ArrayObjectFlags::CUBEMAP;
        Self::from_descriptor(&ArrayDescriptor::new([side, side, 6], format, num_channels, flags))
    }

    /// The faces of several cubes.
    pub fn new_layered_cubemap(
        side: usize,
        cubes: usize,
        format: ArrayFormat,
        num_channels: u32,
    ) -> CudaResult<Self> {
        let (dims, flags) = (
            [side, side, cubes.saturating_mul(6)],
            ArrayObjectFlags::CUBEMAP | ArrayObjectFlags::LAYERED,
        );
        Self::from_descriptor(&ArrayDescriptor::new(dims, format, num_channels, flags))
    }

    /// The array's size, format, channels and flags.
    pub fn descriptor(&self) -> CudaResult<ArrayDescriptor> {
        Ok(self.descriptor)
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUarray {
        self.resource.raw
    }

    pub(crate) fn context(&self) -> &Context {
        &self.resource.context
    }

    pub(crate) fn format(&self) -> ArrayFormat {
        self.descriptor.format()
    }

    fn volume(&self) -> Volume<'_> {
        Volume {
            context: self.context(),
            place: Place::array(self.as_raw()),
            extent: self.descriptor.dims().map(|size| size.max(1)),
            element_bytes: self.format().mem_size() * self.descriptor.num_channels() as usize,
        }
    }

    fn whole(&self) -> Region {
        Region::whole(self.volume().extent)
    }

    /// The array's volume, if its channels are of type `T`. Halves may be given by their bits.
    fn volume_of<T: ArrayPrimitive>(&self) -> CudaResult<Volume<'_>> {
        let (held, given) = (self.format(), T::array_format());
        if held != given && (held, given) != (ArrayFormat::F16, ArrayFormat::U16) {
            let detail = format!("the array holds {held:?}, and the slice {given:?}");
            return refuse(CudaError::InvalidValue, "copying an array", detail);
        }
        Ok(self.volume())
    }

    /// Overwrites every texel.
    pub fn copy_from<T: ArrayPrimitive>(&mut self, values: &[T]) -> CudaResult<()> {
        self.write_region(self.whole(), values)
    }

    /// Copies every texel to the host.
    pub fn copy_to<T: ArrayPrimitive>(&self, values: &mut [T]) -> CudaResult<()> {
        self.read_region(self.whole(), values)
    }

    /// A copy of every texel on the host.
    pub fn as_host_vec<T: ArrayPrimitive>(&self) -> CudaResult<Vec<T>> {
        let texels: usize = self.whole().extent.iter().product();
        let mut values = vec![T::default(); texels * self.descriptor.num_channels() as usize];
        self.copy_to(&mut values)?;
        Ok(values)
    }

    /// Overwrites the texels of `region` with `values`.
    pub fn write_region<T: ArrayPrimitive>(
        &mut self,
        region: Region,
        values: &[T],
    ) -> CudaResult<()> {
        // SAFETY: there is no stream.
        unsafe { self.volume_of::<T>()?.write(region, values, None) }
    }

    /// Overwrites `values` with the texels of `region`.
    pub fn read_region<T: ArrayPrimitive>(
        &self,
        region: Region,
        values: &mut [T],
    ) -> CudaResult<()> {
        // SAFETY: there is no stream.
        unsafe { self.volume_of::<T>()?.read(region, values, None) }
    }

    /// Overwrites every texel with values that are already on the device.
    pub fn copy_from_device<T: ArrayPrimitive>(
        &mut self,
        values: &DeviceSlice<T>,
    ) -> CudaResult<()> {
        let place = |pitch, rows| Place::device(values.as_device_ptr().as_raw(), pitch, rows);
        let copy =
            self.volume_of::<T>()?.copy_from_packed::<T>(self.whole(), values.len(), place)?;
        // SAFETY: both sides have been checked.
        unsafe { copy.run(self.context(), None) }
    }

    /// Overwrites every texel from a buffer of the same extent, whose values are whole texels.
    pub fn copy_from_pitched<T: DeviceCopy>(
        &mut self,
        source: &PitchedBuffer<T>,
    ) -> CudaResult<()> {
        let (to, from) = (self.volume(), source.volume());
        if (to.extent, to.element_bytes) != (from.extent, from.element_bytes) {
            let describe = |side: Volume<'_>| {
                format!("{:?} texels of {} bytes", side.extent, side.element_bytes)
            };
            let detail =
                format!("the array has {}, and the buffer {}", describe(to), describe(from));
            return refuse(CudaError::InvalidValue, "copying an array", detail);
        }
        to.copy_from([0; 3], &from, self.whole())
    }

    /// This array if it has `flags`, else a copy that does.
    pub(crate) fn with_flags(self, flags: ArrayObjectFlags) -> CudaResult<Self> {
        let mut descriptor = self.descriptor;
        if descriptor.flags().contains(flags) {
            return Ok(self);
        }
        descriptor.set_flags(descriptor.flags() | flags);
        let copy = Self::create(self.context(), descriptor)?;
        copy.volume().copy_from([0; 3], &self.volume(), self.whole())?;
        Ok(copy)
    }

    /// Frees the array, or hands it back with the error.
    pub fn drop(mut array: Self) -> DropResult<Self> {
        array.resource.release().map_err(|error| (error, array))
    }
}

fn describe_refusal(context: &Context, descriptor: &ArrayDescriptor) -> String {
    let limits: &[_] = match descriptor.dims() {
        _ if !descriptor.flags().is_empty() => return format!("asked for {descriptor:?}"),
        [_, 0, 0] => &[MaximumTexture1DWidth],
        [_, _, 0] => &[MaximumTexture2DWidth, MaximumTexture2DHeight],
        _ => &[MaximumTexture3DWidth, MaximumTexture3DHeight, MaximumTexture3DDepth],
    };
    let limits: Vec<_> =
        limits.iter().map(|&limit| context.device().attribute_or_zero(limit)).collect();
    format!(
        "asked for {:?} texels of {} channels; an array has 1, 2 or 4 channels, and from 1 to {limits:?} texels",
        &descriptor.dims()[..limits.len()],
        descriptor.num_channels()
    )
}
