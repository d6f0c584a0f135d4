//! Turns a native panic into the report that a GPU would give.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, Location};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use cust_core::manifest;
use cust_core::panic_report::PanicReport;

use crate::lock;

thread_local! {
    /// Where the running thread has panicked, until that is caught.
    static LOCATION: Cell<Option<manifest::Location>> = const { Cell::new(None) };
    pub static IS_UNWINDING: Cell<bool> = const { Cell::new(false) };
}

/// The first panic of a stream that has not been reported yet.
pub struct Record {
    first: Mutex<Option<PanicReport>>,
    /// Points to a flag that is set if a kernel that the emulator runs has panicked on this stream.
    emulated: AtomicPtr<u32>,
}

impl Record {
    /// # Safety
    ///
    /// `emulated` must be valid whenever a launch runs, or [`has_panic`](Self::has_panic) is called.
    pub unsafe fn new(emulated: *mut u32) -> Self {
        Self { first: Mutex::new(None), emulated: emulated.into() }
    }

    fn has_emulated_panic(&self) -> bool {
        // SAFETY: promised to `new`.
        unsafe { self.emulated.load(Relaxed).read_volatile() != 0 }
    }

    pub fn has_panic(&self) -> bool {
        lock(&self.first).is_some() || self.has_emulated_panic()
    }

    pub fn take(&self) -> Option<PanicReport> {
        lock(&self.first).take()
    }

    pub(crate) fn set(&self, report: PanicReport) {
        if !self.has_emulated_panic() {
            lock(&self.first).get_or_insert(report);
        }
    }
}

/// The payload that ends a thread with no report of its own.
pub struct Stop;

pub fn stop() -> ! {
    IS_UNWINDING.set(true);
    panic::resume_unwind(Box::new(Stop))
}

pub fn location_of(site: &Location) -> manifest::Location {
    manifest::Location { file: site.file().into(), line: site.line(), column: site.column() }
}

pub fn unknown_location() -> manifest::Location {
    manifest::Location { file: "?".into(), line: 0, column: 0 }
}

/// Keeps the location of a kernel's panic, and does not print it. Other panics go to the earlier hook.
pub fn install_hook() {
    static ONCE: Once = Once::new();
    // A thread that is unwinding may not change the hook. A program that aborts must print first.
    if std::thread::panicking() || cfg!(panic = "abort") {
        return;
    }
    ONCE.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let is_in_kernel = cust_core::native::try_with(|it, _| it.yielder.set(None)).is_some();
            if !is_in_kernel || IS_UNWINDING.replace(true) {
                return earlier(info);
            }
            LOCATION.set(info.location().map(location_of));
        }));
    });
}

/// The location and the message of a panic that has just been caught; `None` for [`stop`].
pub fn describe(payload: Box<dyn Any + Send>) -> Option<(manifest::Location, String)> {
    IS_UNWINDING.set(false);
    if payload.is::<Stop>() {
        return None;
    }
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let mut message = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("?").to_owned();
    if message.ends_with("only on the GPU") {
        message += "; the CPU device cannot run this kernel, so use WARPSMITH_DEVICE=emulator";
    }
    // The program may have replaced the hook.
    Some((LOCATION.take().unwrap_or_else(unknown_location), message))
}
