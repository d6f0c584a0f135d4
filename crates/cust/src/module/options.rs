//! Options of the driver's PTX compiler, and its log.

use std::ffi::c_void;
use std::ptr;

use crate::device::text_before_nul;

/// How hard the driver optimises. The default is `O4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum OptLevel {
    O0 = 0,
    O1 = 1,
    O2 = 2,
    O3 = 3,
    O4 = 4,
}

/// The architecture to compile for: `Compute62` is sm_62.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum JitTarget {
    Compute50 = 50,
    Compute52 = 52,
    Compute53 = 53,
    Compute60 = 60,
    Compute61 = 61,
    Compute62 = 62,
    Compute70 = 70,
    Compute72 = 72,
    Compute75 = 75,
    Compute80 = 80,
    Compute86 = 86,
    Compute87 = 87,
    Compute89 = 89,
    Compute90 = 90,
    Compute100 = 100,
    Compute103 = 103,
    Compute110 = 110,
    Compute120 = 120,
    Compute121 = 121,
}

/// What to take from a fatbin that has no binary for exactly this device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum JitFallback {
    /// Compile its PTX.
    PreferPtx = 0,
    /// Take a binary for an older device of the same family.
    PreferCompatibleBinary = 1,
}

/// An option for loading a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModuleJitOption {
    /// The most registers that a thread may use.
    MaxRegisters(u32),
    /// How hard to optimise.
    OptLevel(OptLevel),
    /// Compile for the current context's device, which is the default.
    DetermineTargetFromContext,
    /// Compile for this architecture.
    Target(JitTarget),
    /// What to take from a fatbin.
    Fallback(JitFallback),
    /// Keep what a debugger needs.
    GenerateDebugInfo(bool),
    /// Keep the source lines that a profiler shows.
    GenerateLineInfo(bool),
}

const LOG_BYTES: usize = 16 << 10;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_BYTES: u32 = 6;

/// Options as the driver takes them. It may write to all three vectors until a link ends.
#[derive(Debug)]
pub struct RawOptions {
    pub keys: Vec<u32>,
    pub values: Vec<*mut c_void>,
    log: Vec<u8>,
}

impl RawOptions {
    pub fn new(options: &[ModuleJitOption]) -> Self {
        let mut log = vec![0u8; LOG_BYTES];
        let mut keys = vec![ERROR_LOG, ERROR_LOG_BYTES];
        let mut values = vec![log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
        for option in options {
            let (key, value) = match *option {
                ModuleJitOption::MaxRegisters(count) => (0, count),
                ModuleJitOption::OptLevel(level) => (7, level as u32),
                ModuleJitOption::DetermineTargetFromContext => (8, 0),
                ModuleJitOption::Target(target) => (9, target as u32),
                ModuleJitOption::Fallback(fallback) => (10, fallback as u32),
                ModuleJitOption::GenerateDebugInfo(keep) => (11, keep.into()),
                ModuleJitOption::GenerateLineInfo(keep) => (13, keep.into()),
            };
            keys.push(key);
            // A number travels as the pointer itself.
            values.push(ptr::without_provenance_mut(value as usize));
        }
        Self { keys, values, log }
    }

    pub fn count(&self) -> u32 {
        self.keys.len() as u32
    }

    pub fn log(&self) -> String {
        text_before_nul(&self.log)
    }
}
