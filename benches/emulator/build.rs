//! Builds the kernels that are timed: two applications, and the n-body of the twins.

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    for (name, folder) in
        [("applications.ptx", "../../kernels-gpu"), ("twins.ptx", "../../tests/twins/kernels")]
    {
        CudaBuilder::new(folder).arch(NvvmArch::Compute53).copy_to(out.join(name)).build().unwrap();
    }
}
