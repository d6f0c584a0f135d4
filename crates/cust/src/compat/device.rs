//! Finding devices and asking what they can do.

use std::ops::Range;

use crate::core::device::text_before_nul;
pub use crate::core::device::{Device, DeviceAttribute};
use crate::error::{CudaResult, Publish};

impl Device {
    /// How many devices there are.
    pub fn num_devices() -> CudaResult<u32> {
        Self::count().publish()
    }

    /// The device with this number, counting from 0.
    pub fn get_device(ordinal: u32) -> CudaResult<Self> {
        Self::with_ordinal(ordinal).publish()
    }

    /// All devices, in order.
    pub fn devices() -> CudaResult<Devices> {
        Ok(Devices { ordinals: 0..Self::num_devices()? })
    }

    /// The name, such as "NVIDIA Tegra X2".
    pub fn name(self) -> CudaResult<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer has more room than the driver is told.
        self.call(|driver| unsafe {
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.raw)
        })
        .publish()?;
        Ok(text_before_nul(&name))
    }

    /// The device's memory, in bytes.
    pub fn total_memory(self) -> CudaResult<usize> {
        let mut bytes = 0;
        // SAFETY: writes one integer.
        self.call(|driver| unsafe { driver.cuDeviceTotalMem_v2(&mut bytes, self.raw) })
            .publish()?;
        Ok(bytes)
    }

    /// An identifier that stays the same across processes and reboots.
    pub fn uuid(self) -> CudaResult<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: writes 16 bytes.
        self.call(|driver| unsafe { driver.cuDeviceGetUuid_v2(&mut uuid, self.raw) }).publish()?;
        Ok(uuid)
    }

    /// The value of one attribute.
    pub fn get_attribute(self, attribute: DeviceAttribute) -> CudaResult<i32> {
        self.attribute(attribute).publish()
    }

    /// The architecture, as `(major, minor)`: a TX2's sm_62 is `(6, 2)`.
    pub fn compute_capability(self) -> CudaResult<(u32, u32)> {
        self.architecture().publish()
    }

    /// Whether kernels on this device can be given access to the memory of `peer`.
    pub fn can_access_peer(self, peer: Device) -> CudaResult<bool> {
        let mut can = 0;
        // SAFETY: writes one integer.
        self.call(|driver| unsafe { driver.cuDeviceCanAccessPeer(&mut can, self.raw, peer.raw) })
            .publish()?;
        Ok(can != 0)
    }
}

/// The iterator of [`Device::devices`].
#[derive(Clone, Debug)]
pub struct Devices {
    ordinals: Range<u32>,
}

impl Iterator for Devices {
    type Item = CudaResult<Device>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ordinals.next().map(Device::get_device)
    }
}
