//! A device and its attributes.

mod attribute;

pub use attribute::DeviceAttribute;

use crate::core::Result;
use crate::driver::{self, Choice, Driver, Status};
use crate::sys::CUdevice;

/// The CPU devices' handles start here. A GPU's is its ordinal.
#[cfg(feature = "emulator")]
const FIRST_CPU: CUdevice = cuda_emulator::cpu::FIRST_ORDINAL;
#[cfg(not(feature = "emulator"))]
const FIRST_CPU: CUdevice = CUdevice::MAX;

/// A GPU, one of the emulator's devices, or the CPU device.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Device {
    pub(crate) raw: CUdevice,
}

impl Device {
    #[cfg(feature = "cpu")]
    pub(crate) const CPU: Self = Self { raw: FIRST_CPU };

    pub(crate) fn driver(self) -> Result<&'static Driver> {
        if self.is_cpu() { driver::emulator() } else { driver::chosen() }
    }

    /// Makes one call about this device, and reports its failure.
    pub(crate) fn call(self, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        call(self.driver()?).check()
    }

    pub(crate) fn count() -> Result<u32> {
        let mut count = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceGetCount(&mut count) }.check()?;
        Ok(count as u32)
    }

    pub(crate) fn with_ordinal(ordinal: u32) -> Result<Self> {
        let mut raw = 0;
        // SAFETY: writes one integer.
        unsafe { driver::get()?.cuDeviceGet(&mut raw, saturate(ordinal).min(FIRST_CPU - 1)) }
            .explain(|| {
                let count = Self::count().unwrap_or(0);
                format!("device {ordinal} was asked for; there are {count}, numbered from 0")
            })?;
        Ok(Self { raw: if driver::choice()? == Choice::Cpu { raw + FIRST_CPU } else { raw } })
    }

    pub(crate) fn attribute(self, attribute: DeviceAttribute) -> Result<i32> {
        let (driver, mut value) = (self.driver()?, 0);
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
        let known = self.driver().is_ok_and(|driver| {
            // SAFETY: writes one integer.
            unsafe { driver.cuDeviceGetAttribute(&mut value, attribute as u32, self.raw) }.is_ok()
        });
        if known { value as u32 } else { 0 }
    }

    /// The compute capability, as `(major, minor)`.
    pub(crate) fn architecture(self) -> Result<(u32, u32)> {
        let major = self.attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = self.attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        Ok((major as u32, minor as u32))
    }

    /// Whether kernels run on the CPU: this is the emulator or the [CPU device](Self::is_cpu).
    pub fn is_emulated(self) -> bool {
        self.driver().is_ok_and(Driver::is_emulator)
    }

    /// Whether this is the CPU device, which runs safe kernels as native code.
    #[inline]
    pub fn is_cpu(self) -> bool {
        self.raw >= FIRST_CPU
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUdevice {
        self.raw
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
