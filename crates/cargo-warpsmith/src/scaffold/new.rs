//! `new`: a whole project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use cuda_builder::tooling::PINNED_RUST;

use super::source::{Source, SourceOptions};
use super::{
    BUILD_SCRIPT, KERNELS, add_dependencies, parse_template, python, write_files,
    write_kernel_crate,
};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../templates/project/", $name))
    };
}

const FILES: &[(&str, &str)] = &[
    (".cargo/config.toml", "[alias]\nxtask = \"run --quiet --package xtask --\"\n"),
    (".gitignore", "/target/\n"),
    (".vscode/extensions.json", "{ \"recommendations\": [\"vadimcn.vscode-lldb\"] }\n"),
    (".vscode/launch.json", template!("launch.json")),
    ("README.md", template!("README.md")),
    ("host/Cargo.toml", template!("host/Cargo.toml.in")),
    ("host/build.rs", BUILD_SCRIPT),
    ("host/src/lib.rs", template!("host/src/lib.rs")),
    ("host/src/main.rs", template!("host/src/main.rs")),
    ("tests/Cargo.toml", template!("tests/Cargo.toml.in")),
    ("tests/gpu.rs", template!("tests/gpu.rs")),
    ("xtask/Cargo.toml", template!("xtask/Cargo.toml.in")),
    ("xtask/src/main.rs", template!("xtask/src/main.rs")),
];

/// Create a project with a kernel crate, a host, tests and an xtask
#[derive(Args, Debug)]
pub struct New {
    /// The project's folder, which must be new or empty
    name: PathBuf,
    /// Add a Python package with the kernels, named after the folder
    #[arg(long)]
    python: bool,
    #[command(flatten)]
    source: SourceOptions,
}

impl New {
    /// Creates the project. A failure leaves nothing behind.
    pub fn run(&self) -> Result<()> {
        let (source, shown) = (self.source.resolve()?, self.name.display());
        let is_free = self.name.symlink_metadata().is_err()
            || self.name.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(
            is_free,
            "{shown} already exists; `cargo warpsmith init` adds kernels to a project"
        );
        let folder = std::path::absolute(&self.name)?;
        let package = self.python.then(|| python::package_name(&folder)).transpose()?;
        create(&folder, &source, package.as_deref())
            .with_context(|| format!("cannot make {shown}"))?;
        let next = match package {
            Some(package) => format!("`pip install .` and `from {package} import kernels`"),
            None => "`cargo xtask run` and `cargo test`".into(),
        };
        eprintln!("Made {shown}. In that folder, try {next}.");
        Ok(())
    }
}

fn create(folder: &Path, source: &Source, python_package: Option<&str>) -> Result<()> {
    let parent =
        if folder.exists() { folder } else { folder.parent().context("it has no parent")? };
    fs::create_dir_all(parent)?;
    let scratch = tempfile::tempdir_in(parent)?;
    let staged = scratch.path().join("project");
    write_project(&staged, source)?;
    if let Some(package) = python_package {
        python::add_package(&staged, package, source)?;
    }
    if !folder.exists() {
        return Ok(fs::rename(staged, folder)?);
    }
    // An existing empty folder is filled, not replaced, since it may be a shell's working
    // directory.
    for entry in fs::read_dir(staged)? {
        let entry = entry?;
        fs::rename(entry.path(), folder.join(entry.file_name()))?;
    }
    Ok(())
}

fn write_project(folder: &Path, source: &Source) -> Result<()> {
    let mut manifest = parse_template(template!("Cargo.toml.in"));
    let crates = [
        "cargo-warpsmith",
        "cuda_algorithms",
        "cuda_algorithms_kernels",
        "cuda_builder",
        "cuda_std",
        "cust",
        "cust_core",
    ];
    add_dependencies(&mut manifest, &["workspace", "dependencies"], &crates, source)?;
    // So that a package can ask for only some families of kernels.
    manifest["workspace"]["dependencies"]["cuda_algorithms"]["default-features"] = false.into();
    source.add_patches(&mut manifest)?;
    let toolchain = format!(
        "[toolchain]\nchannel = \"{PINNED_RUST}\"\ncomponents = [\"rust-src\", \"clippy\", \"rustfmt\"]\n"
    );

    write_files(folder, FILES)?;
    write_files(
        folder,
        &[("Cargo.toml", &manifest.to_string()), ("rust-toolchain.toml", &toolchain)],
    )?;
    write_kernel_crate(&folder.join(KERNELS), |manifest| {
        for name in ["cuda_std", "cust_core"] {
            manifest["dependencies"][name]["workspace"] = true.into();
        }
        Ok(())
    })
}
