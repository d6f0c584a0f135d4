//! The commands of `cargo warpsmith`, for a project's own xtask to share.

pub mod build_ptx;
pub mod bundle;
pub mod doctor;
pub mod jetson;
pub mod scaffold;
pub mod setup;
mod workspace;

use std::path::Path;
use std::process::ExitCode;

use cuda_builder::CudaBuilderError;
pub use workspace::cargo;

/// The commands that `cargo warpsmith` and a project's xtask share.
#[derive(clap::Subcommand, Debug)]
#[non_exhaustive]
#[allow(missing_docs)] // A comment here would replace the help that each takes from its type.
pub enum ProjectCommand {
    BuildPtx(build_ptx::BuildPtx),
    Jetson(jetson::Jetson),
    Bundle(bundle::Bundle),
    Doctor(doctor::Doctor),
    Setup(setup::Setup),
}

impl ProjectCommand {
    /// Runs the command for the project that `start` lies in.
    pub fn run(&self, start: &Path) -> anyhow::Result<()> {
        match self {
            Self::BuildPtx(command) => command.run(start),
            Self::Jetson(command) => command.run(start),
            Self::Bundle(command) => command.run(start),
            Self::Doctor(command) => command.run(),
            Self::Setup(command) => command.run(),
        }
    }
}

/// Ends a command: prints its error, unless the compiler has done so already.
pub fn finish(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !matches!(error.downcast_ref(), Some(CudaBuilderError::BuildFailed)) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}
