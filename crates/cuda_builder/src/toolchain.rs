//! The Rust toolchain that does every device build, whatever Rust the host uses.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustc_version::VersionMeta;

use crate::cache::setting;
use crate::error::{CudaBuilderError, Result};

/// The default.
pub const PINNED_RUST: &str = "1.95.0";
/// The back end links a release's LLVM and depends on details of its `core`, so it takes only these.
const TESTED_RUST: [&str; 2] = [PINNED_RUST, "1.96.0"];
const LLVM_MAJOR: u64 = 22;
const CHOICE: &str = "WARPSMITH_RUST";

/// Environment variables through which an enclosing build would affect ours.
const OUTER_BUILD_PREFIXES: &[&str] = &[
    "CARGO_BUILD_",
    "CARGO_CFG_",
    "CARGO_ENCODED_",
    "CARGO_FEATURE_",
    "CARGO_PROFILE_",
    "CARGO_TARGET_DIR",
    "CARGO_UNSTABLE_",
    "CLIPPY_",
    "RUSTC",
    "RUSTFLAGS",
];

#[derive(Debug)]
pub struct Toolchain {
    /// The folder that holds `bin` and `lib`.
    pub root: PathBuf,
    pub version: VersionMeta,
}

impl Toolchain {
    /// Finds the toolchain, without installing it. It is the one that `WARPSMITH_RUST` names, or
    /// else the pinned one, or else the host's if that is a tested version.
    pub fn find() -> Result<Option<Self>> {
        if let Some(name) = setting(CHOICE) {
            return Self::chosen(&name).map(Some);
        }
        let host = Self::of_rustc(setting("RUSTC").unwrap_or_else(|| "rustc".into()));
        Ok(match host.filter(|it| TESTED_RUST.contains(&&*it.release())) {
            Some(host) if host.release() == PINNED_RUST => Some(host),
            host => Self::of_rustup(PINNED_RUST).filter(|it| it.release() == PINNED_RUST).or(host),
        })
    }

    fn chosen(name: &OsStr) -> Result<Self> {
        let refuse = |detail: String| {
            let tested = TESTED_RUST.join(" and ");
            CudaBuilderError::InvalidOption(format!(
                "{CHOICE}: {detail}. Kernels can be built by Rust {tested}; unset it to use {PINNED_RUST}"
            ))
        };
        let found =
            Self::of_rustc(Path::new(name).join("bin/rustc")).or_else(|| Self::of_rustup(name));
        let found = found.ok_or_else(|| {
            refuse(format!(
                "`{}` is neither an installed rustup toolchain nor a folder with bin/rustc",
                name.display()
            ))
        })?;
        let (release, llvm) =
            (found.release(), found.version.llvm_version.as_ref().map(|it| it.major));
        match llvm {
            _ if TESTED_RUST.contains(&&*release) => Ok(found),
            Some(llvm) if llvm != LLVM_MAJOR => Err(refuse(format!(
                "Rust {release} has LLVM {llvm}, and the back end needs LLVM {LLVM_MAJOR}"
            ))),
            _ => Err(refuse(format!(
                "Warpsmith has not been tested with Rust {release}, whose kernels might be wrong"
            ))),
        }
    }

    fn of_rustup(name: impl AsRef<OsStr>) -> Option<Self> {
        let mut which = Command::new("rustup");
        which.args(["which", "rustc", "--toolchain"]).arg(name).env("RUSTUP_AUTO_INSTALL", "0");
        Self::of_rustc(stdout_of(&mut which)?.trim_end())
    }

    /// Such as `1.95.0`.
    pub fn release(&self) -> String {
        self.version.semver.to_string()
    }

    /// Finds the toolchain, or has rustup install it.
    pub fn obtain() -> Result<Self> {
        let install = [
            "toolchain",
            "install",
            PINNED_RUST,
            "--profile",
            "minimal",
            "--component",
            "rust-src",
        ];
        let installed = || {
            setting("RUSTUP_AUTO_INSTALL").is_none_or(|allowed| allowed != "0").then_some(())?;
            eprintln!("Installing Rust {PINNED_RUST}, which builds the kernels");
            stdout_of(Command::new("rustup").args(install))?;
            Self::find().ok()?
        };
        Self::find()?.or_else(installed).ok_or_else(|| {
            CudaBuilderError::Environment(format!(
                "kernels are built by Rust {PINNED_RUST}, which is not installed; run `rustup {}`",
                install.join(" ")
            ))
        })
    }

    fn of_rustc(rustc: impl AsRef<OsStr>) -> Option<Self> {
        // Both queries run in parallel, since each start of rustc is a noticeable part of a small
        // build.
        let rustc = rustc.as_ref();
        let ask = |arguments: &[&str]| stdout_of(Command::new(rustc).args(arguments));
        let (version, root) = std::thread::scope(|scope| {
            let version = scope.spawn(|| ask(&["-vV"]));
            let root = ask(&["--print", "sysroot"]);
            version.join().ok()?.zip(root)
        })?;
        let version = rustc_version::version_meta_for(&version).ok()?;
        Some(Self { root: Path::new(root.trim_end()).canonicalize().ok()?, version })
    }

    pub fn commit(&self) -> &str {
        self.version.commit_hash.as_deref().unwrap_or(&self.version.short_version_string)
    }

    /// The LLVM library that the back end links.
    pub fn llvm_library(&self) -> Option<PathBuf> {
        let mut files = self.root.join("lib").read_dir().ok()?.flatten();
        files
            .find(|file| file.file_name().to_string_lossy().starts_with("libLLVM.so"))
            .map(|file| file.path())
    }

    /// This toolchain's cargo, isolated from the settings of any build that we run inside.
    pub(crate) fn cargo(&self) -> Command {
        let own_cargo = self.root.join("bin/cargo");
        let mut cargo = Command::new(if own_cargo.exists() { own_cargo } else { "cargo".into() });
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            if OUTER_BUILD_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                cargo.env_remove(&*name);
            }
        }
        // Empty values, since a configuration file may set these too.
        for name in ["RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "CARGO_ENCODED_RUSTFLAGS"] {
            cargo.env(name, "");
        }
        cargo.env("RUSTC", self.root.join("bin/rustc")).env("RUSTUP_TOOLCHAIN", &self.root);
        cargo.env("CARGO_INCREMENTAL", "0").stdin(Stdio::null());
        cargo
    }
}

/// Sends all of a cargo command's files to `folder`, whatever the configuration says.
pub fn use_target_dir(cargo: &mut Command, folder: &Path) {
    cargo.env("CARGO_TARGET_DIR", folder).env("CARGO_BUILD_BUILD_DIR", folder);
}

/// What the command printed, if it ran and succeeded.
pub fn stdout_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
