//! Errors: a plain code to match on, and a full report to read.
//!
//! A failed call returns a [`CudaError`], prints its [`ErrorReport`] to stderr and keeps it for
//! [`last_report`]. Kernels run asynchronously, so a kernel's fault comes back from a later call.

mod code;
mod report;

pub use code::CudaError;
pub use report::{ErrorReport, KernelPanic, last_report, print_reports};
pub(crate) use report::{as_report, print_notice};

/// The result of most calls.
pub type CudaResult<T> = Result<T, CudaError>;

/// The result of an explicit `drop`, which hands the value back if it fails.
pub type DropResult<T> = Result<(), (CudaError, T)>;

/// Fails for a reason that `cust` found without asking the driver.
#[cold]
pub(crate) fn refuse<T>(
    code: CudaError,
    operation: &str,
    detail: impl AsRef<str>,
) -> CudaResult<T> {
    Err(ErrorReport::new(code, operation).with(detail).publish())
}
