//! Builds the kernels, so that the program can never hold stale PTX.

use std::path::PathBuf;
use std::process::ExitCode;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() -> ExitCode {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // The oldest Jetson's architecture, which every later GPU runs too.
    let builder = CudaBuilder::new("../kernels-gpu").arch(NvvmArch::Compute53);
    match builder.copy_to(out_dir.join("kernels.ptx")).build() {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
