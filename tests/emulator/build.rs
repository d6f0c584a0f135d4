//! Builds the planted bugs, and the project's own kernels for timing and profiling.

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    for (name, directory, arch) in [
        // The oldest architecture whose atomics can name a scope and an ordering.
        ("planted", "planted", NvvmArch::Compute70),
        ("applications", "../../kernels-gpu", NvvmArch::Compute53),
    ] {
        let builder = CudaBuilder::new(directory).arch(arch);
        builder.copy_to(out.join(name).with_extension("ptx")).build().unwrap();
    }
}
