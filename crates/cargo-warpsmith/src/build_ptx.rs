//! `build-ptx`: a kernel crate to one PTX file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use cuda_builder::tooling::{self, Artifact};
use cuda_builder::{CudaBuilder, MathLibrary, NvvmArch};
use cust_core::embedded::{self, Role};
use cust_core::manifest::Manifest;

/// Build a kernel crate to PTX and list its kernels
#[derive(Args, Debug)]
pub struct BuildPtx {
    /// The kernel crate's folder [default: kernels-gpu]
    #[arg(long = "crate", value_name = "DIR")]
    crate_dir: Option<PathBuf>,
    /// The oldest GPU that the PTX is to run on, and then any newer ones to build for too
    #[arg(long, default_value = "sm_53", value_name = "A,B", value_delimiter = ',')]
    arch: Vec<NvvmArch>,
    /// Embed machine code, so that the driver need not compile the PTX; needs ptxas
    #[arg(long)]
    machine_code: bool,
    /// Cargo features of the kernel crate
    #[arg(long, value_name = "A,B")]
    features: Vec<String>,
    /// Where to write [default: target/ptx/CRATE.ptx, .ll or .sass]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Ptx)]
    emit: Emit,
    /// Use the dev profile: overflow checks, and panics with every argument formatted
    #[arg(long)]
    dev: bool,
    /// The library that provides `sin`, `exp` and the like [default: libdevice if present]
    #[arg(long, value_enum)]
    math: Option<Math>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Emit {
    /// The optimised LLVM IR
    LlvmIr,
    Ptx,
    /// The machine code, disassembled; needs ptxas and nvdisasm
    Sass,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Math {
    Libdevice,
    Libm,
}

impl BuildPtx {
    /// Runs the command for the project that `start` lies in.
    pub fn run(&self, start: &Path) -> Result<()> {
        let start = std::path::absolute(start)?;
        let project = project_of(&start);
        let mut builder = CudaBuilder::new(self.crate_dir.clone().unwrap_or(default_crate(&start)))
            .arch(self.arch[0])
            .extra_archs(&self.arch[1..])
            .machine_code(self.machine_code)
            .release(!self.dev)
            .emit_llvm_ir(self.emit == Emit::LlvmIr)
            .math(match self.math {
                None => MathLibrary::Auto,
                Some(Math::Libdevice) => MathLibrary::Libdevice,
                Some(Math::Libm) => MathLibrary::Libm,
            });
        for features in &self.features {
            builder = builder.build_args(&["--features", features]);
        }
        let artifact = tooling::build(&builder)?;

        let (extension, content) = match self.emit {
            Emit::Ptx => ("ptx", fs::read(&artifact.ptx_file)?),
            Emit::LlvmIr => ("ll", fs::read(artifact.ptx_file.with_extension("ll"))?),
            Emit::Sass => ("sass", disassemble(&artifact)?),
        };
        let out = self.out.clone().unwrap_or_else(|| {
            let is_foreign = |project: &&Path| {
                !artifact.target_dir.starts_with(project)
                    && std::env::var_os("CARGO_TARGET_DIR").is_none()
            };
            let target_dir = project
                .filter(is_foreign)
                .map_or(artifact.target_dir.clone(), |project| project.join("target"));
            target_dir
                .join("ptx")
                .join(artifact.crate_name.replace('-', "_"))
                .with_extension(extension)
        });
        tooling::write_atomically(&out, &content)
            .with_context(|| format!("cannot write {}", out.display()))?;
        // Ignore a broken pipe, as when the output goes to `head`.
        list_kernels(
            &artifact,
            &out,
            &Manifest::from_ptx(&fs::read_to_string(&artifact.ptx_file)?)?,
        )
        .ok();
        Ok(())
    }
}

fn project_of(start: &Path) -> Option<&Path> {
    start.ancestors().find(|folder| folder.join("kernels-gpu").is_dir())
}

pub fn default_crate(start: &Path) -> PathBuf {
    project_of(start).unwrap_or(start).join("kernels-gpu")
}

fn missing(tool: &str) -> String {
    format!("`--emit sass` needs {tool}; `cargo warpsmith setup --all` fetches it")
}

fn disassemble(artifact: &Artifact) -> Result<Vec<u8>> {
    let (file, target) = (fs::read_to_string(&artifact.ptx_file)?, artifact.arch.sm_name());
    let (code, mut modules) = embedded::split(&file);
    modules.retain(|it| it.header.role == Role::Unchecked && it.header.target == target);
    let (folder, mut listing) = (tempfile::tempdir()?, Vec::new());
    let unchecked = modules.iter().map(|it| ("an unchecked entry", it.ptx()));
    for (title, ptx) in [("the named entries", Ok(Some(code.into())))].into_iter().chain(unchecked)
    {
        let ptx_file = folder.path().join("module.ptx");
        fs::write(&ptx_file, ptx.map_err(anyhow::Error::msg)?.unwrap_or_default())?;
        let assembled = tooling::assemble(&ptx_file, &target)?
            .with_context(|| missing(&format!("a ptxas for {target}")))?;
        writeln!(listing, "// Machine code of {title}")?;
        listing.extend(nvdisasm(&assembled.cubin_file)?);
    }
    Ok(listing)
}

fn nvdisasm(cubin_file: &Path) -> Result<Vec<u8>> {
    let mut failure = missing("nvdisasm");
    for nvdisasm in tooling::find_programs("nvdisasm")? {
        let output = Command::new(nvdisasm)
            .args(["--print-code", "--print-line-info"])
            .arg(cubin_file)
            .output()?;
        if output.status.success() {
            ensure!(!output.stdout.is_empty(), "nvdisasm printed nothing");
            return Ok(output.stdout);
        }
        failure = format!("nvdisasm failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Err(anyhow::Error::msg(failure))
}

fn list_kernels(artifact: &Artifact, out: &Path, manifest: &Option<Manifest>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let here = std::env::current_dir()?;
    let (state, shown) =
        (if artifact.was_fresh { "Fresh" } else { "Built" }, out.strip_prefix(here).unwrap_or(out));
    writeln!(stdout, "{state} {} for {}", shown.display(), artifact.arch.sm_name())?;
    let Some(usage) = &artifact.usage else {
        for kernel in manifest.iter().flat_map(|manifest| &manifest.kernels) {
            writeln!(stdout, "  {}", kernel.name)?;
        }
        return writeln!(
            stdout,
            "With ptxas this list has registers too; `cargo warpsmith setup` fetches it."
        );
    };
    let width = usage.iter().map(|kernel| kernel.name.len()).fold("kernel".len(), usize::max);
    writeln!(stdout, "  {:width$}  registers  spills (B)  stack (B)  shared (B)", "kernel")?;
    for kernel in usage {
        let tooling::KernelUsage { name, registers, spilled_bytes, stack_bytes, shared_bytes } =
            kernel;
        let described = manifest.as_ref().and_then(|manifest| manifest.kernel(name));
        let has_more = described.is_some_and(|it| it.dynamic_shared_bytes.is_some());
        let more = if has_more { " + dynamic" } else { "" };
        writeln!(
            stdout,
            "  {name:width$}  {registers:9}  {spilled_bytes:10}  {stack_bytes:9}  {shared_bytes:10}{more}"
        )?;
    }
    Ok(())
}
