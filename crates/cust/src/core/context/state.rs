//! What all references to one context share, and how a call gets into that context.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use super::activity::Activity;
use super::captures::Captures;
use super::monitor::Monitor;
use super::{Context, ResourceLimit};
use crate::core::device::Device;
use crate::core::resource::lock;
use crate::core::{Result, refuse};
use crate::driver::{self, Driver, Status};
use crate::error::CudaError;
use crate::sys::CUcontext;

/// Every live context, by the address of its handle.
static CONTEXTS: Mutex<Vec<(usize, Weak<State>)>> = Mutex::new(Vec::new());

const NO_CONTEXT: &str = "call `cust::quick_init()` or `CurrentContext::set_current` on this \
    thread, and keep the context in a named variable: `let _ = ..` drops it at once";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    /// One reference to the device's primary context.
    Primary,
    Created,
    Foreign,
}

pub struct State {
    pub raw: CUcontext,
    pub device: Device,
    driver: &'static Driver,
    ownership: Ownership,
    pub activity: Activity,
    captures: Captures,
    monitor: Monitor,
    /// Whether the user has chosen the heap's size. Held while any limit changes.
    heap_is_chosen: Mutex<bool>,
}

// SAFETY: a context may be current on many threads at once.
unsafe impl Send for State {}
// SAFETY: as for `Send`; the other fields lock themselves.
unsafe impl Sync for State {}

impl State {
    #[inline]
    fn enter(&self) -> Result<Entered<'_>, Status> {
        let needs_push = current_handle(self.driver) != self.raw;
        if needs_push {
            // SAFETY: the context is alive.
            let status = unsafe { self.driver.cuCtxPushCurrent_v2(self.raw) };
            if !status.is_ok() {
                return Err(status);
            }
        }
        let was_on_cpu = driver::IS_ON_CPU.replace(self.device.is_cpu());
        Ok(Entered {
            driver: self.driver,
            needs_pop: needs_push,
            was_on_cpu,
            on_this_thread: PhantomData,
        })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Ok(driver) = self.enter() {
            self.monitor.finish(&driver);
        }
        // SAFETY: every resource holds a reference, so none is left.
        let _ = unsafe {
            match self.ownership {
                Ownership::Primary => self.driver.cuDevicePrimaryCtxRelease_v2(self.device.raw),
                Ownership::Created => self.driver.cuCtxDestroy_v2(self.raw),
                Ownership::Foreign => return,
            }
        };
    }
}

/// The driver, with a context current until this is dropped.
pub struct Entered<'a> {
    driver: &'static Driver,
    needs_pop: bool,
    was_on_cpu: bool,
    on_this_thread: PhantomData<&'a *const ()>,
}

impl Deref for Entered<'_> {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.driver
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        driver::IS_ON_CPU.set(self.was_on_cpu);
        if self.needs_pop {
            // SAFETY: pops what `enter` pushed; writes one handle.
            let _ = unsafe { self.driver.cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}

#[inline]
pub fn current_handle(driver: &Driver) -> CUcontext {
    let mut raw = ptr::null_mut();
    // SAFETY: writes one handle, or leaves it null.
    let _ = unsafe { driver.cuCtxGetCurrent(&mut raw) };
    raw
}

fn find(contexts: &[(usize, Weak<State>)], driver: &Driver, raw: CUcontext) -> Option<Context> {
    let matching = contexts.iter().filter(|(address, _)| *address == raw as usize);
    matching
        .filter_map(|(_, state)| state.upgrade())
        .find(|it| ptr::eq(it.driver, driver))
        .map(Context)
}

impl Context {
    /// The one shared state of `raw`. It takes over the reference or the context that `ownership`
    /// names.
    pub(crate) fn register(
        driver: &'static Driver,
        raw: CUcontext,
        device: Device,
        ownership: Ownership,
    ) -> Self {
        let mut contexts = lock(&CONTEXTS);
        contexts.retain(|(_, state)| state.strong_count() > 0);
        if ownership == Ownership::Created {
            // The driver reused the handle of a foreign context that has ended.
            contexts.retain(|(address, _)| *address != raw as usize);
        } else if let Some(known) = find(&contexts, driver, raw) {
            if ownership == Ownership::Primary {
                // SAFETY: releases the caller's reference; `known` holds another.
                let _ = unsafe { driver.cuDevicePrimaryCtxRelease_v2(device.raw) };
            }
            return known;
        }
        let (activity, captures, monitor, heap_is_chosen) = Default::default();
        let state = Arc::new(State {
            raw,
            device,
            driver,
            ownership,
            activity,
            captures,
            monitor,
            heap_is_chosen,
        });
        contexts.push((raw as usize, Arc::downgrade(&state)));
        Self(state)
    }

    /// This thread's current context, if `cust` already holds it.
    pub(crate) fn known_current() -> Option<Self> {
        let driver = driver::loaded()?;
        let raw = current_handle(driver);
        find(&lock(&CONTEXTS), driver, raw)
    }

    pub(crate) fn known_primary(device: Device) -> Option<Self> {
        let all: Vec<_> = lock(&CONTEXTS).iter().filter_map(|(_, state)| state.upgrade()).collect();
        all.into_iter()
            .find(|state| state.device == device && state.ownership == Ownership::Primary)
            .map(Self)
    }

    /// This thread's current context, whoever made it.
    pub(crate) fn current() -> Result<Self> {
        let driver = driver::get()?;
        if let Some(context) = Self::known_current() {
            return Ok(context);
        }
        let (raw, mut device, mut version) = (current_handle(driver), 0, 0);
        // SAFETY: each writes one integer. A handle stays current after its context has ended,
        // which the driver detects.
        let is_alive = !raw.is_null()
            && unsafe {
                driver.cuCtxGetDevice(&mut device).is_ok()
                    && driver.cuCtxGetApiVersion(raw, &mut version).is_ok()
            };
        if !is_alive {
            return refuse(CudaError::InvalidContext, "finding the current context", NO_CONTEXT);
        }
        let device = Device { raw: device };
        Ok(Self::register(driver, raw, device, retain_if_primary(driver, raw, device)))
    }

    /// Makes this context current until the result is dropped.
    #[inline]
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        self.0.enter().map_err(|status| status.report(String::new))
    }

    /// Makes one call in this context, and reports its failure.
    #[inline]
    pub(crate) fn call(&self, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        let driver = self.enter()?;
        call(&driver).check()
    }

    /// Makes one call in this context, and only says whether it worked.
    pub(crate) fn try_call(&self, call: impl FnOnce(&Driver) -> Status) -> bool {
        self.0.enter().is_ok_and(|driver| call(&driver).is_ok())
    }

    /// Makes a call that waits for kernels, and reports what went wrong in them too.
    pub(crate) fn wait(&self, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        let driver = self.enter()?;
        call(&driver).check()?;
        if self.0.monitor.has_panic(None)
            && self.try_wait_idle()
            && let Some(report) = self.0.monitor.recover(&driver, None, ptr::null_mut())
        {
            return Err(report);
        }
        self.0.monitor.check_device_launches(&driver)
    }

    pub(crate) fn driver(&self) -> &'static Driver {
        self.0.driver
    }

    pub(crate) fn captures(&self) -> &Captures {
        &self.0.captures
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.0.monitor
    }

    pub(crate) fn set_limit(&self, limit: ResourceLimit, value: usize) -> Result<()> {
        let (driver, mut heap_is_chosen) = (self.enter()?, lock(&self.0.heap_is_chosen));
        // SAFETY: takes no pointers.
        unsafe { driver.cuCtxSetLimit(limit as u32, value) }.explain(|| match limit {
            ResourceLimit::MallocHeapSize | ResourceLimit::PrintfFifoSize => {
                format!("{limit:?} cannot become {value}; it is fixed once a kernel has used it")
            }
            _ => format!("{limit:?} cannot become {value}"),
        })?;
        *heap_is_chosen |= limit == ResourceLimit::MallocHeapSize;
        Ok(())
    }

    /// Raises a limit to what a kernel needs, unless the user has chosen it.
    pub(crate) fn raise_limit(&self, driver: &Driver, limit: ResourceLimit, need: usize) -> Status {
        let (heap_is_chosen, mut value) = (lock(&self.0.heap_is_chosen), 0);
        // SAFETY: writes one integer.
        let status = unsafe { driver.cuCtxGetLimit(&mut value, limit as u32) };
        if value >= need || (limit == ResourceLimit::MallocHeapSize && *heap_is_chosen) {
            return status;
        }
        // SAFETY: takes no pointers.
        unsafe { driver.cuCtxSetLimit(limit as u32, need) }
    }

    pub(crate) fn forget_limits(&self) {
        *lock(&self.0.heap_is_chosen) = false;
    }
}

/// Another library's primary context can be kept alive, by retaining it.
fn retain_if_primary(driver: &Driver, raw: CUcontext, device: Device) -> Ownership {
    let (mut flags, mut active, mut primary) = (0, 0, ptr::null_mut());
    // SAFETY: the calls write into the three locals, and the release matches the retain.
    unsafe {
        let _ = driver.cuDevicePrimaryCtxGetState(device.raw, &mut flags, &mut active);
        if active != 0 && driver.cuDevicePrimaryCtxRetain(&mut primary, device.raw).is_ok() {
            if primary == raw {
                return Ownership::Primary;
            }
            let _ = driver.cuDevicePrimaryCtxRelease_v2(device.raw);
        }
    }
    Ownership::Foreign
}
