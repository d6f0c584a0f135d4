//! What a driver call returned, and how a failure becomes a report.

use crate::context::Context;
use crate::error::{CudaError, CudaResult, ErrorReport};

/// No driver returns this code.
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
#[must_use]
pub struct Status {
    function: &'static str,
    code: u32,
}

impl Status {
    pub fn new(function: &'static str, code: u32) -> Self {
        Self { function, code }
    }

    /// The result of calling a function that the driver does not export.
    pub fn absent(function: &'static str) -> Self {
        Self { function, code: ABSENT }
    }

    pub fn is_ok(self) -> bool {
        self.code == 0
    }

    pub fn is(self, error: CudaError) -> bool {
        self.code == error as u32
    }

    pub fn code(self) -> u32 {
        self.code
    }

    #[inline]
    pub fn check(self) -> CudaResult<()> {
        self.explain(String::new)
    }

    /// Like `check`, with what the caller can add to the report of a failure.
    #[inline]
    pub fn explain(self, detail: impl FnOnce() -> String) -> CudaResult<()> {
        if self.is_ok() { Ok(()) } else { Err(self.publish(detail)) }
    }

    #[cold]
    fn publish(self, detail: impl FnOnce() -> String) -> CudaError {
        let Some(driver) = super::loaded() else { return CudaError::from_code(self.code) };
        let function = self.function.trim_end_matches("_v2");
        if self.code == ABSENT {
            let detail = format!("the driver (CUDA {}) lacks this function", driver.version);
            return ErrorReport::new(CudaError::NotSupported, function).with(detail).publish();
        }
        // First, since `detail` may make calls of its own.
        let emulator_text = driver.take_emulator_report();
        let is_fault = matches!(self.code, 700 | 702..=719);
        let panic = Context::known_current()
            .filter(|_| is_fault)
            .and_then(|context| context.watch().take_panic());
        let detail = detail();
        // The emulator's text would repeat ours, unless it is about a kernel's fault or a gap of
        // its own.
        let is_repetition = !detail.is_empty() && !is_fault && self.code != 801;
        let report = ErrorReport::from_code(self.code, function).with(detail);
        match panic {
            Some(panic) => report.with_panic(panic).publish(),
            None if is_repetition => report.publish(),
            None => report.with(emulator_text).publish(),
        }
    }
}
