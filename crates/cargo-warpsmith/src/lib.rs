//! The commands of `cargo warpsmith`, for a project's own xtask to share.

pub mod build_ptx;
pub mod bundle;
pub mod setup;

use std::process::ExitCode;

use cuda_builder::CudaBuilderError;

/// Ends a command: prints its error, unless the compiler has done so already.
pub fn finish(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !matches!(error.downcast_ref(), Some(CudaBuilderError::BuildFailed)) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}
