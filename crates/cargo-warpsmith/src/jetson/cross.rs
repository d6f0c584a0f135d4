//! Cross-compiles for AArch64. It links with Zig, which can target any old version of glibc.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cuda_builder::tooling::{Toolchain, cache_dir, obtain_rust_src};

use super::board::Platform;
use crate::setup::{Package, fetch};
use crate::workspace::remove_package_variables;

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// The oldest that Rust supports. With it all boards share one build of the dependencies.
const OLDEST_GLIBC: &str = "2.17";

/// Each program with the package that has it.
const LINKER: [(&str, Package); 2] = [
    (
        "zig",
        Package {
            folder: "zig-0.15.2",
            contents: "Zig, the cross linker",
            wheel: Some("ziglang==0.15.2"),
            conda: &["zig=0.15.2"],
            is_default: false,
        },
    ),
    (
        "cargo-zigbuild",
        Package {
            folder: "cargo-zigbuild-0.24.0",
            contents: "cargo-zigbuild",
            wheel: Some("cargo-zigbuild==0.24.0"),
            conda: &["cargo-zigbuild"],
            is_default: false,
        },
    ),
];

const LIBRARY_FOLDERS: [&str; 7] = [
    "usr/lib/aarch64-linux-gnu",
    "usr/lib/aarch64-linux-gnu/tegra",
    "usr/lib/aarch64-linux-gnu/nvidia",
    "lib/aarch64-linux-gnu",
    "usr/local/lib",
    "usr/local/cuda/lib64",
    "usr/lib",
];

fn find_program(name: &str, package: &Package) -> Option<PathBuf> {
    let fetched = cache_dir().ok()?.join("cross").join(package.folder);
    let path = env::var_os("PATH").unwrap_or_default();
    let folders =
        [fetched.join("bin"), fetched.join("ziglang")].into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}

/// Zig, if it and cargo-zigbuild are on this machine.
pub fn find_linker() -> Option<PathBuf> {
    let [zig, zigbuild] = LINKER.each_ref().map(|(name, package)| find_program(name, package));
    zigbuild.and(zig)
}

fn obtain_program((name, package): &(&str, Package)) -> Result<PathBuf> {
    if find_program(name, package).is_none() {
        let folder = cache_dir()?.join("cross");
        eprintln!("Fetching {} into {}, once", package.contents, folder.display());
        fetch(package, &folder)
            .with_context(|| format!("cannot fetch {name}; you can also put it on the PATH"))?;
    }
    find_program(name, package)
        .with_context(|| format!("the package for {name} lacks that program"))
}

/// A `cargo build` for the board, to which arguments can be added.
pub fn build_command(root: &Path, platform: &Platform, sysroot: Option<&Path>) -> Result<Command> {
    let (zig, zigbuild) = (obtain_program(&LINKER[0])?, obtain_program(&LINKER[1])?);
    let mut command = Command::new(zigbuild);
    remove_package_variables(&mut command);
    // The board's own libraries may use all that its glibc has.
    let glibc = if sysroot.is_some() { platform.glibc } else { OLDEST_GLIBC };
    command.current_dir(root).args(["zigbuild", "--target", &format!("{TARGET}.{glibc}")]);
    command.env("CARGO_ZIGBUILD_ZIG_PATH", zig).env("CARGO_ZIGBUILD_PYTHON_PATH", "false");

    let (major, minor) = platform.newest_ptx;
    command.env("WARPSMITH_ARCH", format!("sm_{}", platform.arch));
    command.env("WARPSMITH_MAX_PTX", format!("{major}.{minor}")).env("WARPSMITH_JETSON", "1");

    // Flags for this machine, such as `-Ctarget-cpu=native`, are not for the board. Setting flags
    // for a target also overrides `build.rustflags`.
    command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    let mut flags = vec!["-Cstrip=debuginfo".to_owned()];
    if let Some(sysroot) = sysroot {
        flags.extend(use_sysroot(&mut command, sysroot)?);
    }
    command
        .arg("--config")
        .arg(format!("target.{TARGET}.rustflags={}", toml_edit::Array::from_iter(flags)));

    if !obtain_standard_library(root) {
        build_standard_library(&mut command)?;
    }
    Ok(command)
}

/// Points pkg-config and C compilers at the board's files, and returns the linker's flags.
fn use_sysroot(command: &mut Command, sysroot: &Path) -> Result<Vec<String>> {
    let sysroot = std::path::absolute(sysroot)?;
    let folders: Vec<_> = LIBRARY_FOLDERS
        .iter()
        .map(|folder| sysroot.join(folder))
        .filter(|folder| folder.is_dir())
        .collect();
    ensure!(
        !folders.is_empty(),
        "{} has no usr/lib; --sysroot takes a copy of the board's file system",
        sysroot.display()
    );
    let pkg_config_dirs = folders
        .iter()
        .cloned()
        .chain([sysroot.join("usr/share")])
        .map(|folder| folder.join("pkgconfig"));
    command.env(format!("PKG_CONFIG_LIBDIR_{TARGET}"), env::join_paths(pkg_config_dirs)?);
    command.env(format!("PKG_CONFIG_SYSROOT_DIR_{TARGET}"), &sysroot);
    Ok(folders.iter().map(|folder| format!("-Lnative={}", folder.display())).collect())
}

/// Zig records a library without a SONAME by its path on this machine, which does not exist on the
/// board.
pub fn check_library_names(program: &[u8], sysroot: &Path) -> Result<()> {
    let sysroot = std::path::absolute(sysroot)?;
    let mut texts = program.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok());
    match texts.find(|text| text.ends_with(".so") && Path::new(text).starts_with(&sysroot)) {
        Some(library) => {
            bail!("{library} has no SONAME; give it its file name with `patchelf --set-soname`")
        }
        None => Ok(()),
    }
}

/// Whether the project's toolchain has `std` for the board, after asking rustup for it.
fn obtain_standard_library(root: &Path) -> bool {
    let is_installed = || {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        let output =
            rustc.current_dir(root).args(["--print", "target-libdir", "--target", TARGET]).output();
        output.is_ok_and(|output| {
            Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).is_dir()
        })
    };
    is_installed() || {
        eprintln!("Fetching Rust's standard library for {TARGET}, once");
        let mut rustup = Command::new("rustup");
        rustup.current_dir(root).args(["target", "add", TARGET]).stdin(Stdio::null()).output().ok();
        is_installed()
    }
}

/// Has the pinned toolchain, whose sources the kernels need anyway, build the host and its `std`.
fn build_standard_library(command: &mut Command) -> Result<()> {
    let toolchain = Toolchain::obtain()?;
    eprintln!("It could not be fetched, so Rust {} builds it from source", toolchain.release());
    command.env("__CARGO_TESTS_ONLY_SRC_ROOT", obtain_rust_src(&toolchain)?);
    command
        .env("CARGO", toolchain.root.join("bin/cargo"))
        .env("RUSTC", toolchain.root.join("bin/rustc"));
    command.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std=std,panic_abort");
    Ok(())
}
