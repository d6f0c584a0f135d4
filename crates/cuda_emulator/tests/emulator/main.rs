//! Tests the emulator through the driver API alone.

#[macro_use]
#[allow(dead_code)]
mod driver;

mod execution;
mod refusals;
