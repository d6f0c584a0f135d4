//! `cargo xtask`: the commands of this repository.

mod api;
mod conformance;
mod workarounds;

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use cargo_warpsmith::ProjectCommand;
use cargo_warpsmith::tooling::{Program, Role, Setup, build};
use clap::Parser;
use cuda_builder::{CudaBuilder, NvvmArch, tooling};

/// Warpsmith's own commands
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build and run the host program; `run --help` lists its commands, and `run --profile ARGS`
    /// profiles its kernels
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Fetch NVIDIA's optional tools and run all tests
    Test {
        /// Only the back end's unit tests and the tests of the language on the device
        #[arg(long)]
        quick: bool,
        /// For `cargo test`, such as a name to filter by
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Compare the device with the CPU on popular crates, the tests of `core` and `alloc`, and
    /// random programs; too slow for CI
    Conformance(conformance::Conformance),
    /// Compare the public API with the last release's
    Api(api::Api),
    /// List the workarounds for bugs in LLVM and ptxas that are still needed
    Workarounds,
    /// Run the benchmarks: tables here, JSON in target/bench
    Bench,
    /// Run clippy on kernel crates as the device sees them
    ClippyDevice {
        #[arg(required = true, value_name = "DIR")]
        crates: Vec<PathBuf>,
    },
    #[command(flatten)]
    Shared(ProjectCommand),
}

fn main() -> ExitCode {
    cargo_warpsmith::finish(match Task::parse() {
        Task::Run { arguments } => run(&arguments),
        Task::Test { quick, arguments } => test(quick, &arguments),
        Task::Conformance(task) => fetch_tools(&Setup::default()).and_then(|()| task.run()),
        Task::Api(task) => task.run(),
        Task::Workarounds => workarounds::run(),
        Task::Bench => bench(),
        Task::ClippyDevice { crates } => clippy_device(&crates),
        Task::Shared(command @ ProjectCommand::Bundle(_)) => {
            prepare_for_gpu().and_then(|()| command.run(root()))
        }
        Task::Shared(command) => command.run(root()),
    })
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = cargo_warpsmith::cargo();
    cargo.args(arguments);
    cargo
}

/// Builds the kernels before cargo does, since a build script's progress is hidden and its errors
/// are wrapped.
fn build_kernels() -> Result<()> {
    // It must exist for cargo to notice when tools arrive in it.
    fs::create_dir_all(tooling::tools_dir()?)?;
    CudaBuilder::new(root().join("kernels-gpu")).arch(NvvmArch::Compute53).build()?;
    Ok(())
}

fn build_programs(role: Role) -> Result<Vec<Program>> {
    build(root(), &[role], &[], cargo(&["build", "--release"]))
}

fn run(arguments: &[OsString]) -> Result<()> {
    build_kernels()?;
    let programs = build_programs(Role::Host)?;
    let host = &programs.first().context("the workspace has no host program")?.file;
    let mut command = Command::new(host);
    match arguments {
        [first, rest @ ..] if first == "--profile" => {
            command.env("WARPSMITH_PROFILE", "1").args(rest)
        }
        _ => command.args(arguments),
    };
    Err(command.exec()).with_context(|| format!("cannot run {}", host.display()))
}

/// Without the tools, tests that need them are skipped and say so. CI must not skip them.
fn fetch_tools(setup: &Setup) -> Result<()> {
    match setup.run() {
        Err(error) if std::env::var_os("CI").is_none() => {
            eprintln!("warning: {error:#}\nGoing on with what this machine has.");
            Ok(())
        }
        outcome => outcome,
    }
}

fn test(quick: bool, arguments: &[OsString]) -> Result<()> {
    let mut test = cargo(&["test", "--no-fail-fast"]);
    if quick {
        test.args(["--package", "rustc_codegen_nvvm", "--package", "device-tests", "--tests"]);
        test.args(["--no-default-features", "--features", "rustc_codegen_nvvm/program"]);
        test.env("WARPSMITH_PTXAS", "none");
        fetch_tools(&Setup::default())?;
    } else {
        test.arg("--workspace");
        fetch_tools(&Setup::everything())?;
        build_kernels()?;
    }
    let status = test.args(arguments).current_dir(root()).status()?;
    ensure!(status.success(), "some tests failed");
    Ok(())
}

fn prepare_for_gpu() -> Result<()> {
    fetch_tools(&Setup::default())?;
    build_kernels()
}

fn bench() -> Result<()> {
    let folder = root().join("target/bench");
    fs::create_dir_all(&folder)?;
    prepare_for_gpu()?;
    for benchmark in build_programs(Role::Benchmark)? {
        let json = folder.join(&benchmark.name).with_extension("json");
        let status = Command::new(&benchmark.file).arg("--json").arg(&json).status()?;
        ensure!(status.success(), "{} failed", benchmark.name);
        println!("Wrote {}\n", json.display());
    }
    Ok(())
}

/// For the oldest and a new architecture, since `cfg`s choose different code for them.
fn clippy_device(crates: &[PathBuf]) -> Result<()> {
    for arch in [NvvmArch::Compute53, NvvmArch::Compute90a] {
        for folder in crates {
            tooling::clippy(&CudaBuilder::new(folder).arch(arch).build_args(&["--all-features"]))?;
        }
    }
    Ok(())
}
