//! The sources of `core` and `alloc`, from which the device's copies are built.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::cache::{cache_dir, lock, path_setting};
use crate::error::{CudaBuilderError, Result};
use crate::toolchain::{Toolchain, stdout_of};

const LIBRARY: &str = "lib/rustlib/src/rust/library";

fn conda_prefix(toolchain: &Toolchain) -> Result<PathBuf> {
    Ok(cache_dir()?.join(format!("rust-src-{}", toolchain.release())))
}

/// The `library` folder, if this machine has it already.
pub fn find_rust_src(toolchain: &Toolchain) -> Option<PathBuf> {
    let from_setting = path_setting("RUST_SRC_PATH");
    let candidates = [
        Some(toolchain.root.join(LIBRARY)),
        from_setting.as_ref().map(|checkout| checkout.join("library")),
        from_setting,
        conda_prefix(toolchain).ok().map(|prefix| prefix.join(LIBRARY)),
    ];
    candidates.into_iter().flatten().find(|library| library.join("core/src/lib.rs").is_file())
}

/// The `library` folder, fetched by rustup or conda if need be.
pub fn obtain_rust_src(toolchain: &Toolchain) -> Result<PathBuf> {
    if let Some(library) = find_rust_src(toolchain) {
        return Ok(library);
    }
    let (_lock, release) = (lock(&cache_dir()?)?, toolchain.release());
    let from_rustup = || {
        eprintln!("Fetching the sources of Rust {release}");
        let mut rustup = Command::new("rustup");
        // rustup names a toolchain after its folder.
        rustup
            .args(["component", "add", "rust-src", "--toolchain"])
            .arg(toolchain.root.file_name()?);
        stdout_of(&mut rustup)?;
        find_rust_src(toolchain)
    };
    let from_conda = |program: &str| {
        let prefix = conda_prefix(toolchain).ok()?;
        let mut conda = Command::new(program);
        conda.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
        ]);
        if stdout_of(conda.arg("--prefix").arg(&prefix).arg(format!("rust-src={release}")))
            .is_none()
        {
            // A partial installation must not be mistaken for a complete one next time.
            fs::remove_dir_all(prefix).ok();
        }
        find_rust_src(toolchain)
    };
    let found = find_rust_src(toolchain).or_else(from_rustup);
    found.or_else(|| ["micromamba", "conda"].into_iter().find_map(from_conda)).ok_or_else(|| {
        CudaBuilderError::Environment(format!(
            "the sources of Rust {release} are missing and could not be fetched; run \
             `rustup component add rust-src --toolchain {release}`, or set RUST_SRC_PATH to \
             their `library` folder"
        ))
    })
}
