//! Runs a safe kernel's native code on all cores. It is `cust`'s CPU device, and has no public interface.
//!
//! A launch (`grid`) deals its blocks out to the cores. On each, a `worker` runs one block at a time. Its
//! threads run one after another, and one that must wait (`collectives`) keeps a coroutine (`scheduler`).
#![doc(hidden)]
#![allow(missing_docs)]

mod collectives;
mod constants;
mod grid;
mod memory;
mod panics;
mod scheduler;
mod tiles;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use constants::Constants;
pub use grid::{Kernel, Launch};
pub use panics::Record;

/// A kernel's panic is caught before it can poison anything.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
