//! A context, with what `cust` tracks in it: limits, launches, captures and kernels' reports.

mod activity;
mod captures;
mod monitor;
mod state;

use std::sync::Arc;
use std::{fmt, ptr};

pub use activity::in_callback;
pub use captures::Captured;
pub use monitor::Reports;
pub use state::{Ownership, current_handle};

use self::state::State;
use crate::core::Result;
use crate::core::device::Device;
use crate::sys::CUcontext;

/// A counted reference to a context, which ends with the last such reference and the last resource.
#[derive(Clone)]
pub struct Context(Arc<State>);

impl Context {
    /// Takes the device's primary context and makes it current on this thread.
    pub(crate) fn primary(device: Device) -> Result<Self> {
        let (driver, mut raw) = (device.driver()?, ptr::null_mut());
        // SAFETY: writes one handle.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut raw, device.raw) }.check()?;
        let context = Self::register(driver, raw, device, Ownership::Primary);
        // SAFETY: the context is alive.
        unsafe { driver.cuCtxSetCurrent(context.as_raw()) }.check()?;
        Ok(context)
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUcontext {
        self.0.raw
    }

    /// The device that this context is on.
    pub fn device(&self) -> Device {
        self.0.device
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("raw", &self.0.raw).field("device", &self.0.device).finish()
    }
}

/// A size that a context reserves for its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
#[non_exhaustive]
pub enum ResourceLimit {
    /// Each thread's stack, in bytes. `cust` raises it to what a Rust kernel needs.
    StackSize = 0,
    /// The buffer for printed text, in bytes.
    PrintfFifoSize = 1,
    /// The heap behind `Vec` and `Box` in kernels, in bytes. `cust` raises it to what a module
    /// asks for, unless it has been set.
    MallocHeapSize = 2,
    /// The deepest level at which a kernel may wait for its children, before sm_90.
    DeviceRuntimeSynchronizeDepth = 3,
    /// How many launches made by kernels may be pending.
    DeviceRuntimePendingLaunchCount = 4,
    /// The most bytes that L2 fetches at once.
    MaxL2FetchGranularity = 5,
    /// The part of L2 kept for persisting lines, in bytes.
    PersistingL2CacheSize = 6,
}
