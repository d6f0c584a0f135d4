//! Builds the kernels, so that the program can never hold stale PTX.

use std::path::PathBuf;
use std::process::ExitCode;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() -> ExitCode {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let build = |(folder, file): (&str, &str)| {
        // The oldest Jetson's architecture, which every later GPU runs too.
        CudaBuilder::new(folder)
            .arch(NvvmArch::Compute53)
            .copy_to(out_dir.join(file))
            .build()
            .map(drop)
    };
    match [("../kernels-gpu", "kernels.ptx"), ("../kernels-mesh", "mesh.ptx")]
        .into_iter()
        .try_for_each(build)
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
