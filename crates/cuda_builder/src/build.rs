//! The steps of one build: compile to bitcode, generate PTX, check it with ptxas, and copy the
//! outputs.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use cust_core::embedded;
use rustc_codegen_nvvm::{Options, Panics, PtxVersion, Remark, Request};
use serde::{Deserialize, Serialize};

use crate::backend::{Backend, Messages};
use crate::build_script::BuildScript;
use crate::cache::{blame_full_disk, cache_dir, fingerprint, lock, setting, write_atomically};
use crate::device_cargo::{Bitcode, DeviceCargo, KernelCrate};
use crate::error::{CudaBuilderError, Result, cannot};
use crate::progress::announce_if_slow;
use crate::ptxas::KernelUsage;
use crate::staging::StagingDir;
use crate::toolchain::Toolchain;
use crate::{
    CudaBuilder, DebugInfo, EmitOption, MathLibrary, NvvmArch, PanicReports, assembly, no_ptx,
    nvidia, sysroot,
};

const FOLDER: &str = "cuda-builder";

pub struct Artifact {
    pub crate_name: String,
    pub arch: NvvmArch,
    /// The path given to `copy_to`, if any, or else the builder's own output.
    pub ptx_file: PathBuf,
    /// The target folder of the kernel crate's workspace.
    pub target_dir: PathBuf,
    /// For the oldest architecture; `None` if no ptxas knows it.
    pub usage: Option<Vec<KernelUsage>>,
    pub remarks: Vec<Remark>,
    pub was_fresh: bool,
}

/// What a build needs before it can run cargo.
struct Setup {
    /// The first is the one that any driver reads.
    archs: Vec<NvvmArch>,
    newest_ptx: Option<PtxVersion>,
    toolchain: Toolchain,
    kernels: KernelCrate,
    sysroot: PathBuf,
    target_dir: PathBuf,
}

impl Setup {
    fn new(settings: &CudaBuilder, script: Option<&BuildScript>) -> Result<Self> {
        if let Some(cause) = no_ptx::cause()? {
            return Err(CudaBuilderError::Environment(cause.into()));
        }
        if settings.optix {
            return Err(CudaBuilderError::InvalidOption(
                "OptiX is not supported; remove `optix(true)`".into(),
            ));
        }
        let only = parsed_setting("WARPSMITH_ARCH", str::parse)?;
        let newest_ptx = parsed_setting("WARPSMITH_MAX_PTX", |text| {
            text.parse().map_err(|()| format!("`{text}` is not a PTX version such as 6.5"))
        })?;
        let archs =
            only.map_or_else(|| architectures(settings, newest_ptx), |only| Ok(vec![only]))?;
        let folder = settings
            .path_to_crate
            .canonicalize()
            .ok()
            .filter(|folder| folder.join("Cargo.toml").is_file());
        let folder = folder.ok_or_else(|| {
            CudaBuilderError::CratePathDoesntExist(settings.path_to_crate.clone())
        })?;
        let toolchain = Toolchain::obtain()?;
        let kernels = KernelCrate::find(&folder, &toolchain)?;
        let target_dir =
            script.map_or_else(|| kernels.target_dir.clone(), BuildScript::target_dir).join(FOLDER);
        Ok(Self {
            archs,
            newest_ptx,
            sysroot: sysroot::obtain(&toolchain).map_err(blame_full_disk)?,
            toolchain,
            kernels,
            target_dir,
        })
    }

    fn cargo<'a>(&'a self, settings: &'a CudaBuilder, arch: NvvmArch) -> DeviceCargo<'a> {
        let Self { newest_ptx, toolchain, kernels, sysroot, target_dir, .. } = self;
        DeviceCargo {
            toolchain,
            sysroot,
            kernels,
            settings,
            arch,
            newest_ptx: *newest_ptx,
            target_dir,
        }
    }
}

/// Leaves out those that the driver in view could not load.
fn architectures(settings: &CudaBuilder, newest_ptx: Option<PtxVersion>) -> Result<Vec<NvvmArch>> {
    let mut archs = vec![settings.arch];
    for &arch in &settings.extra_archs {
        if arch.capability_value() < settings.arch.capability_value() {
            return Err(CudaBuilderError::InvalidOption(format!(
                "the extra architecture {} is older than {}; give the oldest as `arch`",
                arch.sm_name(),
                settings.arch.sm_name()
            )));
        }
        let is_readable = newest_ptx.is_none_or(|newest| arch.target(None).oldest_ptx <= newest);
        let is_new = archs.iter().all(|known| known.sm_name() != arch.sm_name());
        archs.extend((is_readable && is_new).then_some(arch));
    }
    Ok(archs)
}

/// Lints the crate and its workspace dependencies as the device sees them, denying warnings.
pub fn clippy(settings: &CudaBuilder) -> Result<()> {
    let setup = Setup::new(settings, None)?;
    setup.cargo(settings, setup.archs[0]).clippy()
}

/// The result for one architecture.
struct Generated {
    request: Request,
    stamp: Stamp,
    /// The back end's notices, if it had to run.
    notices: Option<Vec<String>>,
    inputs: Vec<PathBuf>,
    ptx: String,
}

pub fn build(settings: &CudaBuilder) -> Result<Artifact> {
    let script = BuildScript::current();
    let libdevice = libdevice(settings.math)?;
    let setup = Setup::new(settings, script.as_ref())?;
    let lock_file = setup.kernels.workspace_root.join("Cargo.lock");
    let lock_mtime = || lock_file.metadata().and_then(|file| file.modified()).ok();
    let (mtime_before, backend) =
        (lock_mtime(), Backend::obtain(&setup.toolchain).map_err(blame_full_disk)?);

    let generate = |&arch: &NvvmArch| {
        // Builds for other architectures or features leave their archive under the same name.
        let archive_lock = lock(&setup.target_dir)?;
        let bitcode = setup.cargo(settings, arch).build_bitcode()?;
        let request = request(settings, &setup, arch, &bitcode, libdevice.clone())?;
        let _lock = lock(request.ptx_file.parent().expect("an output lies in a folder"))?;
        let (stamp, notices) = generate_unless_fresh(&request, settings, &backend, archive_lock)?;
        let ptx =
            fs::read_to_string(&request.ptx_file).map_err(cannot("read", &request.ptx_file))?;
        if !request.embeds_crate {
            copy_ir(settings, &request)?;
        }
        Ok(Generated { request, stamp, notices, inputs: bitcode.inputs, ptx })
    };
    let all = setup.archs.iter().map(generate).collect::<Result<Vec<_>>>()?;
    report(&all, settings, script.is_some());
    let ptx_file = write_ptx(settings, &all)?;

    if let Some(script) = script {
        // If libdevice is fetched later, the kernels should get it.
        let tools = nvidia::tools_dir().ok().filter(|folder| folder.is_dir());
        let inputs = all.iter().flat_map(|it| &it.inputs).chain(&backend.sources);
        inputs.chain(&libdevice).chain(&tools).for_each(|input| script.watch(input));
        if lock_mtime() == mtime_before {
            script.watch(&lock_file)
        } else {
            script.watch_output(&lock_file)
        }
        settings.ptx_file_copy_path.iter().for_each(|copy| script.watch_output(copy));
    }
    let Stamp { usage, remarks, .. } = all[0].stamp.clone();
    Ok(Artifact {
        crate_name: setup.kernels.name,
        arch: setup.archs[0],
        ptx_file,
        target_dir: setup.kernels.target_dir,
        usage,
        remarks,
        was_fresh: all.iter().all(|it| it.notices.is_none()),
    })
}

/// Shows once what the back end said for several architectures.
fn report(all: &[Generated], settings: &CudaBuilder, is_in_script: bool) {
    let mut warnings: Vec<_> = all.iter().map(|it| &it.stamp.warnings).collect();
    warnings.dedup();
    for text in warnings {
        match is_in_script {
            true => text.trim_end().lines().for_each(|line| println!("cargo:warning={line}")),
            false => eprint!("{text}"),
        }
    }
    for notice in all[0].notices.iter().flatten().filter(|_| settings.math == MathLibrary::Auto) {
        match is_in_script {
            true => println!("cargo:warning={notice}"),
            false => eprintln!("note: {notice}"),
        }
    }
}

fn parsed_setting<T>(name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let parsed = setting(name).map(|value| parse(&value.to_string_lossy())).transpose();
    parsed.map_err(|cause| CudaBuilderError::InvalidOption(format!("{name}: {cause}")))
}

fn libdevice(wanted: MathLibrary) -> Result<Option<PathBuf>> {
    if wanted == MathLibrary::Libm {
        return Ok(None);
    }
    match nvidia::find_libdevice()? {
        None if wanted == MathLibrary::Libdevice => Err(CudaBuilderError::Environment(
            "this project pins NVIDIA's libdevice, which is not on this machine; run \
             `cargo warpsmith setup`, or set WARPSMITH_LIBDEVICE to libdevice.10.bc"
                .into(),
        )),
        found => Ok(found),
    }
}

fn request(
    settings: &CudaBuilder,
    setup: &Setup,
    arch: NvvmArch,
    bitcode: &Bitcode,
    libdevice: Option<PathBuf>,
) -> Result<Request> {
    let default_reports = if settings.release { PanicReports::Brief } else { PanicReports::Full };
    let options = Options {
        target: arch.target(setup.newest_ptx),
        optimize: settings.nvvm_opts,
        panics: match settings.panic_reports.unwrap_or(default_reports) {
            PanicReports::Off => Panics::Trap,
            PanicReports::Brief => Panics::Sites,
            PanicReports::Full => Panics::Formatted,
        },
        contract: settings.fma_contraction,
        flush_subnormals: settings.ftz,
        fast_sqrt: settings.fast_sqrt,
        fast_div: settings.fast_div,
        override_libm: settings.override_libm,
        tables_in_constant_memory: settings.use_constant_memory_space,
        line_info: settings.generate_line_info || settings.debug == DebugInfo::LineTables,
        heap_bytes: settings.heap_size,
        stack_bytes: settings.stack_size,
        library_dirs: [&bitcode.library_dirs[..], &[sysroot::VIRTUAL_SOURCE_DIR.into()]].concat(),
        skipped_passes: [settings.skipped_passes.clone(), pass_names("WARPSMITH_SKIP_PASSES")]
            .concat(),
        print_after: pass_names("WARPSMITH_PRINT_AFTER"),
        verify_each: setting("WARPSMITH_VERIFY_EACH").is_some_and(|value| value != "0"),
    };
    let embeds_crate = arch != setup.archs[0];
    let variant = fingerprint((
        (embeds_crate, settings.machine_code, settings.remarks),
        &setup.kernels.manifest,
        &settings.build_args,
        settings.release,
        &libdevice,
        format!("{options:?}"),
    ));
    let ptx_file = setup
        .target_dir
        .join("ptx")
        .join(variant)
        .join(setup.kernels.name.replace('-', "_") + ".ptx");
    let wants_text =
        settings.emit == Some(EmitOption::LlvmIr) || settings.final_module_path.is_some();
    Ok(Request {
        cache_dir: cache_dir()?.join("kernels"),
        embeds_crate,
        remarks_file: settings.remarks.then(|| ptx_file.with_extension("remarks")),
        crate_name: setup.kernels.name.clone(),
        archive: bitcode.archive.clone(),
        llvm_ir_file: wants_text.then(|| ptx_file.with_extension("ll")),
        llvm_bitcode_file: (settings.emit == Some(EmitOption::Bitcode))
            .then(|| ptx_file.with_extension("bc")),
        ptx_file,
        libdevice,
        options,
    })
}

/// The back end refuses a name that it does not know.
fn pass_names(variable: &str) -> Vec<String> {
    let list = setting(variable).unwrap_or_default();
    list.to_string_lossy().split_terminator(',').map(|name| name.trim().into()).collect()
}

/// The cached result of a run of the back end, stored beside its PTX.
#[derive(Clone, Serialize, Deserialize)]
struct Stamp {
    inputs: String,
    usage: Option<Vec<KernelUsage>>,
    remarks: Vec<Remark>,
    warnings: String,
}

/// Also returns the back end's notices, if it had to run. It runs on a copy of the archive, so that
/// other builds can go on meanwhile.
fn generate_unless_fresh(
    request: &Request,
    settings: &CudaBuilder,
    backend: &Backend,
    archive_lock: File,
) -> Result<(Stamp, Option<Vec<String>>)> {
    let state_of =
        |path: &Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    let files = [Some(&request.archive), request.libdevice.as_ref()].map(|path| state_of(path?));
    let inputs = fingerprint((
        format!("{request:?}"),
        files,
        &backend.program,
        nvidia::find_programs("ptxas")?,
    ));

    let stamp_file = request.ptx_file.with_extension("stamp");
    let stamp =
        fs::read(&stamp_file).ok().and_then(|json| serde_json::from_slice::<Stamp>(&json).ok());
    let mut outputs = [&request.ptx_file]
        .into_iter()
        .chain(&request.llvm_ir_file)
        .chain(&request.llvm_bitcode_file);
    if let Some(stamp) =
        stamp.filter(|stamp| stamp.inputs == inputs && outputs.all(|file| file.exists()))
    {
        return Ok((stamp, None));
    }
    write_atomically(&stamp_file, b"").map_err(cannot("write", &stamp_file))?;
    let staging = StagingDir::beside(&request.ptx_file)?;
    let staged = Request {
        archive: staging.staged(&request.archive),
        ptx_file: staging.staged(&request.ptx_file),
        llvm_ir_file: request.llvm_ir_file.as_deref().map(|file| staging.staged(file)),
        llvm_bitcode_file: request.llvm_bitcode_file.as_deref().map(|file| staging.staged(file)),
        remarks_file: request.remarks_file.as_deref().map(|file| staging.staged(file)),
        ..request.clone()
    };
    fs::copy(&request.archive, &staged.archive).map_err(cannot("copy", &request.archive))?;
    drop(archive_lock);
    let doing = format!(
        "generating the PTX of `{}` for {}",
        request.crate_name, request.options.target.name
    );
    let Messages { notices, warnings } = announce_if_slow(&doing, || backend.run(&staged))?;
    fs::remove_file(&staged.archive).map_err(cannot("remove", &staged.archive))?;
    let usage = assembly::assemble(&staged.ptx_file, &request.cache_dir, settings.machine_code);
    staging.publish()?;
    let remarks = request.remarks_file.as_ref().and_then(|file| fs::read(file).ok());
    let remarks = remarks.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let stamp = Stamp { inputs, usage: usage?, remarks, warnings };
    let json = serde_json::to_vec(&stamp).expect("the request had these paths too");
    write_atomically(&stamp_file, &json).map_err(cannot("write", &stamp_file))?;
    Ok((stamp, Some(notices)))
}

pub fn copy_error(to: &Path) -> impl Fn(io::Error) -> CudaBuilderError {
    move |cause| {
        let text = format!("{}: {cause}", to.display());
        CudaBuilderError::FailedToCopyPtxFile(io::Error::new(cause.kind(), text))
    }
}

/// Makes the copies of LLVM's module that were asked for.
fn copy_ir(settings: &CudaBuilder, request: &Request) -> Result<()> {
    let copy = |from: &Path, to: &Path| {
        fs::read(from).and_then(|content| write_atomically(to, &content)).map_err(copy_error(to))
    };
    if let (Some(from), Some(to)) = (&request.llvm_ir_file, &settings.final_module_path) {
        copy(from, to)?;
    }
    if let (Some(kind), Some(to)) = (settings.emit, &settings.ptx_file_copy_path) {
        let extension = if kind == EmitOption::LlvmIr { "ll" } else { "bc" };
        copy(&request.ptx_file.with_extension(extension), &to.with_extension(extension))?;
    }
    Ok(())
}

/// Writes one file for all architectures, and returns its path.
fn write_ptx(settings: &CudaBuilder, all: &[Generated]) -> Result<PathBuf> {
    let (mut text, mut own) = (Cow::from(&all[0].ptx), all[0].request.ptx_file.clone());
    if all.len() > 1 {
        let modules: Vec<_> = all.iter().flat_map(|it| embedded::split(&it.ptx).1).collect();
        text = embedded::join(embedded::split(&all[0].ptx).0, &modules).into();
        let others = Vec::from_iter(all.iter().map(|it| &it.request.ptx_file));
        own.set_extension(format!("{}.ptx", fingerprint(others)));
    } else if settings.ptx_file_copy_path.is_none() {
        return Ok(own);
    }
    let path = settings.ptx_file_copy_path.clone().unwrap_or(own);
    write_atomically(&path, text.as_bytes()).map_err(copy_error(&path))?;
    Ok(path)
}
