//! A build that makes no PTX, so that a project still compiles and runs on the CPU device.

use std::path::PathBuf;

use cust_core::embedded::NO_PTX;

use crate::CudaBuilder;
use crate::build::copy_error;
use crate::build_script::BuildScript;
use crate::cache::{path_setting, setting, write_atomically};
use crate::error::{CudaBuilderError, Result};

/// Why this build can make no PTX, and how to get it.
pub fn cause() -> Result<Option<&'static str>> {
    match setting("WARPSMITH_PTX") {
        Some(value) if value == "none" => Ok(Some("WARPSMITH_PTX is `none`; unset it to get PTX")),
        Some(_) => Err(CudaBuilderError::InvalidOption("WARPSMITH_PTX can only be `none`".into())),
        // Only there does Rust ship its LLVM as a library that the back end can link.
        None if cfg!(target_os = "linux") => Ok(None),
        None => Ok(Some("PTX is built only on Linux; build this project there, or in WSL2")),
    }
}

/// In a build script, writes a file that has the `cause` in place of the PTX.
pub fn write_placeholder(settings: &CudaBuilder, cause: &str) -> Result<PathBuf> {
    let folder = BuildScript::current().and(path_setting("OUT_DIR"));
    let folder = folder.ok_or_else(|| CudaBuilderError::Environment(cause.into()))?;
    let path = settings.ptx_file_copy_path.clone().unwrap_or_else(|| folder.join("no.ptx"));
    write_atomically(&path, format!("{NO_PTX} {cause}\n").as_bytes()).map_err(copy_error(&path))?;
    println!("cargo:warning=kernels will run only on the CPU device: {cause}");
    Ok(path)
}
