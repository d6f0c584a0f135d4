//! `doctor`: reports what is installed, and the command that fixes each problem.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use cuda_builder::CudaBuilderError;
use cuda_builder::tooling::{self, PINNED_RUST, Toolchain};
use cust::CudaApiVersion;
use cust::device::Device;
use cust::error::{CudaError, CudaResult};

use crate::jetson::cross;

/// Report the toolchain, NVIDIA's tools, the driver and the devices, and how to fix each problem
#[derive(Args, Debug)]
pub struct Doctor {}

enum Finding {
    Present(String),
    /// What does not work without it, and how to fix that.
    Optional(String, String),
    Broken(String, String),
}

impl Doctor {
    /// Prints the report. It changes nothing, and fails only if kernels could not be built or run.
    pub fn run(&self) -> Result<()> {
        let mut findings = rust();
        findings.extend(cfg!(unix).then(|| ("linker", linker())));
        findings.extend([
            (
                "libdevice",
                nvidia_file(
                    tooling::find_libdevice(),
                    "`sin` and the like come from the slower libm crate",
                ),
            ),
            (
                "ptxas",
                nvidia_file(
                    tooling::find_programs("ptxas").map(|all| all.into_iter().next()),
                    "PTX is not checked, and registers are not listed",
                ),
            ),
            ("cross linker", cross_linker()),
        ]);
        findings.extend(driver());

        let mut report = String::new();
        for (name, finding) in &findings {
            let (state, text, remedy) = match finding {
                Finding::Present(text) => ("ok", text, None),
                Finding::Optional(text, remedy) => ("absent", text, Some(remedy)),
                Finding::Broken(text, remedy) => ("BROKEN", text, Some(remedy)),
            };
            writeln!(report, "{state:<7} {name:<13} {text}")?;
            if let Some(remedy) = remedy {
                writeln!(report, "{:<21} to fix: {remedy}", "")?;
            }
        }
        // Ignore a broken pipe, as when the output goes to `head`.
        std::io::Write::write_all(&mut std::io::stdout(), report.as_bytes()).ok();
        let broken = findings.iter().filter(|(_, finding)| matches!(finding, Finding::Broken(..)));
        let broken: Vec<_> = broken.map(|(name, _)| *name).collect();
        ensure!(broken.is_empty(), "these must be fixed: {}", broken.join(", "));
        Ok(())
    }
}

fn at(path: &Path) -> Finding {
    Finding::Present(path.display().to_string())
}

fn rust() -> Vec<(&'static str, Finding)> {
    let install = format!("rustup toolchain install {PINNED_RUST} --component rust-src");
    let found = match tooling::why_no_ptx().and_then(|cause| Ok((cause, Toolchain::find()?))) {
        Ok((None, found)) => found,
        Ok((Some(cause), _)) => {
            let text = "kernels run only on the CPU device";
            return vec![("PTX", Finding::Optional(text.into(), cause.into()))];
        }
        Err(error) => {
            return vec![(
                "toolchain",
                Finding::Broken("a setting is wrong".into(), error.to_string()),
            )];
        }
    };
    let Some(toolchain) = found else {
        let text = format!(
            "Rust {PINNED_RUST}, whose sources and LLVM build the kernels, is not installed"
        );
        return vec![("toolchain", Finding::Broken(text, install))];
    };
    let sources = tooling::find_rust_src(&toolchain).map_or_else(
        || {
            let name = toolchain.root.file_name().unwrap_or_default().display();
            let text = "the first build will try to fetch the sources of `core`";
            Finding::Optional(
                text.into(),
                format!("rustup component add rust-src --toolchain {name}"),
            )
        },
        |library| at(&library),
    );
    let llvm = toolchain.llvm_library().map_or_else(
        || Finding::Broken("this build of Rust has no LLVM library of its own".into(), install),
        |library| at(&library),
    );
    let present =
        Finding::Present(format!("Rust {} in {}", toolchain.release(), toolchain.root.display()));
    vec![("toolchain", present), ("sources", sources), ("LLVM", llvm)]
}

fn linker() -> Finding {
    match Command::new("cc").arg("--version").output() {
        Ok(output) if output.status.success() => Finding::Present(
            String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or("cc").into(),
        ),
        _ => Finding::Broken(
            "Rust links with `cc`, which is missing".into(),
            "sudo apt install gcc".into(),
        ),
    }
}

fn nvidia_file(found: Result<Option<PathBuf>, CudaBuilderError>, without: &str) -> Finding {
    match found {
        Ok(Some(file)) => at(&file),
        Ok(None) => Finding::Optional(without.into(), "cargo warpsmith setup".into()),
        Err(error) => Finding::Broken(error.to_string(), "change that variable".into()),
    }
}

fn cross_linker() -> Finding {
    let remedy = "cargo warpsmith jetson --board BOARD, which fetches it";
    cross::find_linker().map_or_else(
        || Finding::Optional("only a build for a Jetson needs it".into(), remedy.into()),
        |zig| at(&zig),
    )
}

fn driver() -> Vec<(&'static str, Finding)> {
    cust::error::print_reports(false);
    let error = match devices() {
        Ok(findings) => return findings,
        Err(error) => error,
    };
    let report = cust::error::last_report().map_or(error.to_string(), |report| report.to_string());
    let finding = match error {
        CudaError::NoDevice | CudaError::StubLibrary => Finding::Optional(
            "there is no NVIDIA driver with a GPU, so kernels run on the emulator".into(),
            "on a machine with an NVIDIA GPU, install its driver (Ubuntu: sudo ubuntu-drivers install)".into(),
        ),
        CudaError::NotSupported if report.contains("emulator") => emulator_is_chosen(),
        CudaError::InvalidValue => Finding::Broken(report.replace("\n ", ":"), "unset WARPSMITH_DEVICE".into()),
        _ => Finding::Broken(report.replace("\n ", ":"), "reinstall NVIDIA's driver, then reboot".into()),
    };
    vec![("driver", finding)]
}

fn emulator_is_chosen() -> Finding {
    Finding::Optional(
        "the environment chooses the emulator".into(),
        "unset WARPSMITH_DEVICE WARPSMITH_BOARD".into(),
    )
}

fn devices() -> CudaResult<Vec<(&'static str, Finding)>> {
    let version = CudaApiVersion::get()?;
    let (major, minor) = version.newest_ptx();
    let mut findings =
        vec![("driver", Finding::Present(format!("CUDA {version}, PTX up to {major}.{minor}")))];
    for device in Device::devices()? {
        let device = device?;
        if device.is_emulated() {
            let is_chosen = ["WARPSMITH_DEVICE", "WARPSMITH_BOARD"]
                .iter()
                .any(|name| std::env::var_os(name).is_some());
            return if is_chosen {
                Ok(vec![("driver", emulator_is_chosen())])
            } else {
                Err(CudaError::NoDevice)
            };
        }
        let ((major, minor), mebibytes) =
            (device.compute_capability()?, device.total_memory()? >> 20);
        findings.push((
            "device",
            Finding::Present(format!("{}, sm_{major}{minor}, {mebibytes} MiB", device.name()?)),
        ));
    }
    Ok(findings)
}
