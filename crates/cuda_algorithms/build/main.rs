//! Builds the precompiled kernels, and packs each as a module of its own, so that the driver
//! compiles only those that a program uses.

mod package;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use cuda_builder::{CudaBuilder, NvvmArch};
use cust_core::embedded;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each is a feature of this crate, and one `precompiled-FAMILY` of the kernels' crate.
const FAMILIES: [&str; 16] = [
    "attention",
    "fft",
    "gemm",
    "gemv",
    "histogram",
    "map",
    "random",
    "reduce",
    "rows",
    "scan",
    "segmented",
    "select",
    "sort",
    "sparse",
    "top-k",
    "transpose",
];
/// The families that use tensor cores, each with the feature for those kernels.
const FOR_TENSOR_CORES: [(&str, &str); 2] = [("gemm", "tensor-cores"), ("attention", "attention")];
/// They are built for these architectures. The `cfg` `has_NAME` says that one is
/// not left out.
const TENSOR_CORES: [(&str, NvvmArch); 2] =
    [("mma", NvvmArch::Compute80), ("wgmma", NvvmArch::Compute90a)];

fn main() -> ExitCode {
    // Warpsmith's own CI has ptxas check these kernels, so that users need not wait for it.
    println!("cargo:rerun-if-env-changed=WARPSMITH_TEST_ASSEMBLE");
    if env::var_os("WARPSMITH_TEST_ASSEMBLE").is_none() {
        // SAFETY: no other thread runs.
        unsafe { env::set_var("WARPSMITH_PTXAS", "none") };
    }
    let Err(error) = build() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

/// Those that the program has asked for. Release 0.50.0 had no features, so none means all.
fn families() -> Vec<&'static str> {
    let variable = |name: &str| format!("CARGO_FEATURE_{}", name.to_uppercase().replace('-', "_"));
    let chosen =
        Vec::from_iter(FAMILIES.into_iter().filter(|it| env::var_os(variable(it)).is_some()));
    if chosen.is_empty() { FAMILIES.into() } else { chosen }
}

fn build() -> Result<()> {
    println!("cargo:rustc-check-cfg=cfg(has_mma, has_wgmma, lacks_ptx)");
    println!("cargo:rerun-if-env-changed=WARPSMITH_PTX");
    let index =
        PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?).join("modules.rs");
    if let Some(cause) = cuda_builder::tooling::why_no_ptx()? {
        println!("cargo:rustc-cfg=lacks_ptx\ncargo:rustc-env=WHY_NO_PTX={cause}");
        return Ok(fs::write(index, "[]")?);
    }
    // A build for one board names its architecture, and the builder then uses no other.
    let only = env::var("WARPSMITH_ARCH").ok().and_then(|name| name.parse::<NvvmArch>().ok());
    let families = families();
    if families.len() < FAMILIES.len() {
        println!("cargo:rustc-env=PRECOMPILED_FAMILIES={}", families.join(", "));
    }
    let mut parts = vec![(families.clone(), NvvmArch::Compute53)];
    for (name, arch) in TENSOR_CORES {
        if only.is_none_or(|only| only.all_target_features().contains(&arch)) {
            println!("cargo:rustc-cfg=has_{name}");
            let wanted = FOR_TENSOR_CORES.into_iter().filter(|it| families.contains(&it.0));
            parts.push((wanted.map(|it| it.1).collect(), arch));
        }
    }
    parts.retain(|(names, _)| !names.is_empty());
    let (folder, mut modules) = (package::write()?, BTreeMap::new());
    for (names, arch) in parts {
        let feature = names.join(",");
        let ptx =
            CudaBuilder::new(&folder).arch(arch).build_args(&["--features", &feature]).build()?;
        let mut by_kernel: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for module in embedded::split(&fs::read_to_string(ptx)?).1 {
            for (_, key) in &module.header.kernels {
                by_kernel.entry(*key).or_default().push(module.clone());
            }
        }
        if by_kernel.is_empty() {
            return Err(format!("the kernels of `{feature}` were not compiled apart").into());
        }
        modules.extend(
            by_kernel.into_iter().map(|(key, it)| ((key, Reverse(arch.capability_value())), it)),
        );
    }

    let row = |((key, Reverse(capability)), modules): (_, Vec<_>)| {
        format!("({key:?}, {capability}, {:?}),\n", embedded::join("", &modules))
    };
    Ok(fs::write(index, format!("[\n{}]", String::from_iter(modules.into_iter().map(row))))?)
}
