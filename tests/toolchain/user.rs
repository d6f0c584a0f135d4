//! Stands in for a user's xtask and build script, so that no test has to compile the builder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cargo_warpsmith::ProjectCommand;
use clap::Parser;
use cuda_builder::{CudaBuilder, NvvmArch};

#[derive(Parser)]
enum Role {
    /// Does what a `build.rs` does, when started by one
    BuildScript { kernels: PathBuf, ptx_file: PathBuf },
    #[command(flatten)]
    Xtask(ProjectCommand),
}

fn main() -> ExitCode {
    cargo_warpsmith::finish(match Role::parse() {
        Role::BuildScript { kernels, ptx_file } => {
            let builder = CudaBuilder::new(kernels).arch(NvvmArch::Compute53);
            builder.copy_to(ptx_file).build().map(drop).map_err(Into::into)
        }
        Role::Xtask(command) => command.run(Path::new(".")),
    })
}
