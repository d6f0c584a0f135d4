//! Runs cargo on the kernel crate, for the device.

use std::fs;
use std::io::{self, BufReader, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use cargo_metadata::{Artifact, CompilerMessage, CrateType, Message, MetadataCommand, PackageId};
use rustc_codegen_nvvm::PtxVersion;

use crate::cache::fingerprint;
use crate::error::{CudaBuilderError, Result, cannot};
use crate::rustc_messages::Reporter;
use crate::sysroot::{CODEGEN_FLAGS, TARGET};
use crate::toolchain::{Toolchain, use_target_dir};
use crate::{CudaBuilder, NvvmArch};

const KERNEL_FLAGS: [&str; 5] = [
    // The back end recognises `libm`'s and `half`'s routines by name, so they must still be calls.
    "-Zinline-mir=no",
    // Nothing is linked, not even a dependency that is also a `cdylib`.
    "-Clinker=true",
    "-Aexplicit_builtin_cfgs_in_flags",
    // Kernel crates may omit `#![no_std]`. Those that have it get a lint, which is never shown.
    "-Zcrate-attr=no_std",
    "--force-warn=unused_attributes",
];

/// `core::arch::asm!` needs it, and enabling it twice is an error.
const ASM_FEATURE: &str = "asm_experimental_arch";

/// These override the user's profile.
const PROFILE_SETTINGS: [&str; 5] =
    ["incremental=false", "panic='abort'", "lto='off'", "strip=false", "split-debuginfo='off'"];

/// Large dependencies of `cuda_std` that never ask about the architecture, and what they depend on.
/// One build of them serves all architectures.
const PORTABLE: [&str; 6] = ["bytemuck", "cfg-if", "glam", "half", "libm", "zerocopy"];

/// Older drivers have only the first generation of dynamic parallelism.
const FIRST_PTX_OF_CUDA_12: PtxVersion = PtxVersion(8, 0);

pub struct KernelCrate {
    pub name: String,
    id: PackageId,
    pub manifest: PathBuf,
    pub workspace_root: PathBuf,
    pub target_dir: PathBuf,
    enables_asm: bool,
}

/// The crate and all its dependencies as one archive of bitcode.
pub struct Bitcode {
    pub archive: PathBuf,
    /// The local files that it was built from.
    pub inputs: Vec<PathBuf>,
    /// The sources of `cuda_std` and of crates from a registry.
    pub library_dirs: Vec<PathBuf>,
}

impl KernelCrate {
    pub fn find(folder: &Path, toolchain: &Toolchain) -> Result<Self> {
        let manifest = folder.join("Cargo.toml");
        let mut cargo = toolchain.cargo();
        cargo.current_dir(folder).args(["metadata", "--no-deps", "--format-version=1"]);
        cargo.envs(
            crate::cache::path_setting("CARGO_TARGET_DIR")
                .map(|folder| ("CARGO_TARGET_DIR", folder)),
        );
        let output = cargo.output().map_err(cannot("run", cargo.get_program()))?;
        let Ok(metadata) = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout)) else {
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            return Err(CudaBuilderError::BuildFailed);
        };
        let package =
            metadata.packages.into_iter().find(|package| package.manifest_path == manifest);
        let package = package.ok_or_else(|| {
            let folder = folder.display();
            CudaBuilderError::InvalidOption(format!(
                "{folder} is a workspace; name the folder of its kernel crate"
            ))
        })?;
        let mut roots =
            package.targets.iter().filter_map(|it| fs::read_to_string(&it.src_path).ok());
        Ok(Self {
            enables_asm: roots.any(|source| source.contains(ASM_FEATURE)),
            name: package.name,
            id: package.id,
            manifest,
            workspace_root: metadata.workspace_root.into(),
            target_dir: metadata.target_directory.into(),
        })
    }
}

/// Cargo, set up for one device build.
pub struct DeviceCargo<'a> {
    pub toolchain: &'a Toolchain,
    pub sysroot: &'a Path,
    pub kernels: &'a KernelCrate,
    pub settings: &'a CudaBuilder,
    pub arch: NvvmArch,
    pub newest_ptx: Option<PtxVersion>,
    pub target_dir: &'a Path,
}

impl DeviceCargo<'_> {
    fn command(&self, subcommand: &str) -> Command {
        let mut flags: Vec<String> =
            CODEGEN_FLAGS.iter().chain(&KERNEL_FLAGS).map(|&flag| flag.into()).collect();
        flags.push(format!("--sysroot={}", self.sysroot.display()));
        flags.push("--check-cfg=cfg(target_feature, values(any()))".into());
        let features = self.arch.all_target_features().into_iter();
        let mut for_arch =
            Vec::from_iter(features.map(|it| format!("--cfg=target_feature=\"{it}\"")));
        if self.newest_ptx.is_some_and(|newest| newest < FIRST_PTX_OF_CUDA_12) {
            for_arch.push("--cfg=warpsmith_cdp1".into());
        }

        let mut cargo = self.toolchain.cargo();
        use_target_dir(&mut cargo, self.target_dir);
        cargo.current_dir(self.kernels.manifest.parent().expect("a manifest has a folder"));
        cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        let (profile, optimization) =
            if self.settings.release { ("release", "opt-level=3") } else { ("dev", "opt-level=0") };
        cargo.args([
            subcommand,
            "--quiet",
            "--message-format=json",
            "--lib",
            "--target",
            TARGET,
            "--profile",
            profile,
        ]);
        cargo.arg("-Zprofile-rustflags");
        let mut settings = Vec::from(PROFILE_SETTINGS.map(String::from));
        settings.extend([optimization.into(), format!("rustflags={for_arch:?}")]);
        settings.push("build-override.rustflags=[]".into());
        settings.extend(PORTABLE.map(|name| format!("package.{name}.rustflags=[]")));
        for setting in settings {
            cargo.arg("--config").arg(format!("profile.{profile}.{setting}"));
        }
        // Most of an edit's time goes to checking the kernels that have not changed.
        let name = &self.kernels.name;
        cargo.env_remove("CARGO_INCREMENTAL");
        cargo.arg("--config").arg(format!("profile.{profile}.package.{name:?}.incremental=true"));
        if !self.kernels.enables_asm {
            for_arch.push(format!("-Zcrate-attr=feature({ASM_FEATURE})"));
            cargo
                .arg("--config")
                .arg(format!("profile.{profile}.package.{name:?}.rustflags={for_arch:?}"));
        }
        cargo.arg("--package").arg(name).args(&self.settings.build_args);
        cargo
    }

    /// Shows rustc's diagnostics as they come, and returns what was built.
    fn run(&self, cargo: Command) -> Result<Vec<Artifact>> {
        let program = cargo.get_program().to_owned();
        let (mut child, output) = spawn_into_pipe(cargo).map_err(cannot("run", &program))?;
        let (mut built, mut reporter) = (Vec::new(), Reporter::default());
        for message in Message::parse_stream(BufReader::new(output)).map_while(Result::ok) {
            match message {
                Message::CompilerMessage(CompilerMessage {
                    package_id, target, message, ..
                }) => {
                    reporter.show(&message, &target.name, package_id == self.kernels.id);
                }
                Message::CompilerArtifact(artifact) => built.push(artifact),
                Message::TextLine(line) => eprintln!("{line}"),
                _ => {}
            }
        }
        let succeeded = child.wait().is_ok_and(|status| status.success());
        succeeded.then_some(built).ok_or(CudaBuilderError::BuildFailed)
    }

    pub fn clippy(&self) -> Result<()> {
        // A crate's own `#![no_std]` repeats the injected one.
        let lints = ["--", "--deny=warnings", "--allow=clippy::duplicated_attributes"];
        let mut cargo = self.command("clippy");
        cargo.args(lints);
        self.run(cargo).map(drop)
    }

    pub fn build_bitcode(&self) -> Result<Bitcode> {
        let (mut archive, mut inputs, mut library_dirs) = (None, Vec::new(), Vec::new());
        let mut cargo = self.command("rustc");
        cargo.arg("--crate-type=staticlib");
        cargo.env(
            "RUSTC_WORKSPACE_WRAPPER",
            workspace_marker(&self.kernels.workspace_root, self.target_dir)?,
        );
        for built in self.run(cargo)? {
            if built.package_id == self.kernels.id
                && built.target.crate_types == [CrateType::StaticLib]
            {
                archive = built.filenames.into_iter().next().map(PathBuf::from);
            }
            if built.package_id.repr.starts_with("registry+")
                || matches!(&*built.target.name, "cuda_std" | "cust_core")
            {
                library_dirs.extend(built.manifest_path.parent().map(PathBuf::from));
            }
            if built.package_id.repr.starts_with("path+") {
                inputs.push(built.manifest_path.into());
            }
        }
        let archive = archive.ok_or(CudaBuilderError::BuildFailed)?;
        let list = archive.with_extension("d");
        inputs.extend(prerequisites(&fs::read_to_string(&list).map_err(cannot("read", &list))?));
        inputs.push(self.kernels.workspace_root.join("Cargo.toml"));
        library_dirs.sort();
        library_dirs.dedup();
        Ok(Bitcode { archive, inputs, library_dirs })
    }
}

/// Stdout and stderr share one pipe, or cargo's own messages could overtake rustc's.
fn spawn_into_pipe(mut cargo: Command) -> io::Result<(Child, io::PipeReader)> {
    let (reader, writer) = io::pipe()?;
    Ok((cargo.stdout(writer.try_clone()?).stderr(writer).spawn()?, reader))
}

/// A rustc wrapper that does nothing, under a name that only this workspace has.
///
/// Cargo identifies a member by its path relative to the workspace, so two checkouts that share a
/// target folder would get each other's kernels. But cargo keeps separate artifacts for each
/// workspace wrapper, so the marker separates them.
fn workspace_marker(root: &Path, target_dir: &Path) -> Result<PathBuf> {
    let folder = target_dir.join("workspaces").join(fingerprint(root));
    let link = folder.join("env");
    match fs::create_dir_all(folder).and_then(|()| symlink("/usr/bin/env", &link)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(cannot("create", &link)(error))
        }
        _ => Ok(link),
    }
}

/// The files after the colon of a make rule, in which a backslash escapes a space.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    rule.split(' ').skip(1).map(|file| file.replace('\0', " ").into()).collect()
}
