//! Builds the kernels with each math library, and for a newer GPU with contraction off.

use std::path::PathBuf;

use cuda_builder::{CudaBuilder, MathLibrary, NvvmArch, tooling};

fn main() {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    let oldest = CudaBuilder::new("kernels").arch(NvvmArch::Compute53).generate_line_info(false);
    let with_libdevice = match tooling::find_libdevice().unwrap() {
        Some(_) => oldest.clone().math(MathLibrary::Libdevice).build_args(&["--features=twins"]),
        // The tests see this in the manifest, and say what they skip.
        None => oldest.clone(),
    };
    for (name, builder) in [
        ("libdevice", with_libdevice.build_args(&["--features=library"])),
        ("libm", oldest.clone().math(MathLibrary::Libm).build_args(&["--features=library"])),
        ("unfused", oldest.arch(NvvmArch::Compute90).fma_contraction(false)),
    ] {
        builder.copy_to(out.join(name).with_extension("ptx")).build().unwrap();
    }
}
