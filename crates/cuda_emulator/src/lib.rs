//! Runs PTX on the CPU, behind the CUDA driver API.
//!
//! [`lookup`] stands in for `dlsym` on `libcuda.so.1`. Environment variables choose the device
//! and the checks; `docs/debugging.md` lists them.
//!
//! Loading a module parses the text (`ptx`) and lowers it (`lower`) to a program (`ir`), whose
//! arithmetic is in `math`. The driver's functions (`api`) keep contexts and streams (`runtime`)
//! and hand launches to the executor (`exec`), which checkers watch (`observe`).

mod api;
mod board;
#[doc(hidden)]
pub mod cpu;
mod error;
mod exec;
mod ir;
mod lower;
mod math;
mod memory;
mod observe;
mod ptx;
mod runtime;
mod settings;

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[doc(hidden)]
pub use observe::exit::ignore_leaks;

/// The address of the driver function with this exported name, such as `cuMemAlloc_v2`, or `None`
/// if the emulator or the emulated board's driver lacks it.
///
/// Each function is `extern "C"` and has the signature and the safety rules that `cuda.h` gives
/// it. There are two more:
///
/// - `warpsmithEmulatorTakeReport(buffer: *mut u8, capacity: usize) -> usize` copies the UTF-8 text
///   that explains the last error returned to the calling thread. It returns the text's full
///   length, 0 if there is none, and clears the text if it fitted.
/// - `warpsmithEmulatorSet(name: *const c_char, value: *const c_char) -> u32` overrides a
///   `WARPSMITH_*` variable for what the calling thread allocates and launches from then on. A
///   null `value` ends the override. It returns a driver result code.
pub fn lookup(name: &str) -> Option<*const c_void> {
    api::lookup(name)
}

/// Locks a mutex. A panic has already been reported as an error, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
