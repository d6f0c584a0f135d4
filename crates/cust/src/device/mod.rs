//! Finding devices and asking what they can do.

mod attribute;

use std::ops::Range;

pub use attribute::DeviceAttribute;

use crate::driver;
use crate::error::CudaResult;
use crate::sys::CUdevice;

/// A GPU, or one of the emulator's devices.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Device {
    pub(crate) raw: CUdevice,
}

impl Device {
    /// How many devices there are.
    pub fn num_devices() -> CudaResult<u32> {
        let mut count = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceGetCount(&mut count) }.check()?;
        Ok(count as u32)
    }

    /// The device with this number, counting from 0.
    pub fn get_device(ordinal: u32) -> CudaResult<Self> {
        let mut raw = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceGet(&mut raw, saturate(ordinal)) }.explain(|| {
            let count = Self::num_devices().unwrap_or(0);
            format!("device {ordinal} was asked for; there are {count}, numbered from 0")
        })?;
        Ok(Self { raw })
    }

    /// All devices, in order.
    pub fn devices() -> CudaResult<Devices> {
        Ok(Devices { ordinals: 0..Self::num_devices()? })
    }

    /// The name, such as "NVIDIA Tegra X2".
    pub fn name(self) -> CudaResult<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer has more room than the driver is told.
        unsafe { driver::get()?.cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.raw) }
            .check()?;
        Ok(text_before_nul(&name))
    }

    /// The device's memory, in bytes.
    pub fn total_memory(self) -> CudaResult<usize> {
        let mut bytes = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceTotalMem_v2(&mut bytes, self.raw) }.check()?;
        Ok(bytes)
    }

    /// An identifier that stays the same across processes and reboots.
    pub fn uuid(self) -> CudaResult<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: writes 16 bytes.
        unsafe { driver::get()?.cuDeviceGetUuid_v2(&mut uuid, self.raw) }.check()?;
        Ok(uuid)
    }

    /// The value of one attribute.
    pub fn get_attribute(self, attribute: DeviceAttribute) -> CudaResult<i32> {
        let (driver, mut value) = (driver::get()?, 0);
        // SAFETY: writes one integer.
        unsafe { driver.cuDeviceGetAttribute(&mut value, attribute as u32, self.raw) }
            .explain(|| format!("the driver (CUDA {}) gave no {attribute:?}", driver.version))?;
        Ok(value)
    }

    /// Whether a yes-or-no attribute holds. One that the driver is too old to know does not.
    pub fn supports(self, attribute: DeviceAttribute) -> bool {
        self.attribute_or_zero(attribute) != 0
    }

    pub(crate) fn attribute_or_zero(self, attribute: DeviceAttribute) -> u32 {
        let mut value = 0;
        let known = driver::loaded().is_some_and(|driver| {
            // SAFETY: writes one integer.
            unsafe { driver.cuDeviceGetAttribute(&mut value, attribute as u32, self.raw) }.is_ok()
        });
        if known { value as u32 } else { 0 }
    }

    /// The architecture, as `(major, minor)`: a TX2's sm_62 is `(6, 2)`.
    pub fn compute_capability(self) -> CudaResult<(u32, u32)> {
        let major = self.get_attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = self.get_attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        Ok((major as u32, minor as u32))
    }

    /// Whether kernels on this device can be given access to the memory of `peer`.
    pub fn can_access_peer(self, peer: Device) -> CudaResult<bool> {
        let mut can = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceCanAccessPeer(&mut can, self.raw, peer.raw) }.check()?;
        Ok(can != 0)
    }

    /// Whether this is the emulator, which runs kernels on the CPU.
    pub fn is_emulated(self) -> bool {
        driver::loaded().is_some_and(|driver| driver.is_emulator())
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUdevice {
        self.raw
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

/// For the driver's `int` parameters: a value that is too large stays too large.
pub(crate) fn saturate(value: impl TryInto<i32>) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}

/// The text that the driver wrote into `buffer`.
pub(crate) fn text_before_nul(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|&byte| byte == 0).next().unwrap_or(&[])).into_owned()
}
