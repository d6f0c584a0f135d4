//! What cargo says about the user's workspace, and what it builds there.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

/// A program or a test that cargo has built.
#[derive(Deserialize)]
pub struct Built {
    pub target: Target,
    pub executable: PathBuf,
}

/// The cargo that started this program, or else the user's own.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    forget_own_package(&mut cargo);
    cargo
}

/// What cargo told this program about itself would make build scripts look stale.
pub fn forget_own_package(command: &mut Command) {
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
}

impl Workspace {
    /// The workspace that `start` lies in.
    pub fn find(start: &Path) -> Result<Self> {
        let mut command = cargo();
        command.current_dir(start).args(["metadata", "--no-deps", "--format-version=1"]);
        let output = command.output().context("cannot run cargo")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
        serde_json::from_slice(&output.stdout).context("cannot read cargo's metadata")
    }

    pub fn package(&self, name: &str) -> Result<&Package> {
        self.packages.iter().find(|package| package.name == name).with_context(|| {
            format!("the workspace has no package `{name}`; it has {}", names(&self.packages))
        })
    }

    /// The program to deploy: the package of that name, else `host`, else the only one.
    pub fn host(&self, name: Option<&str>) -> Result<&Package> {
        if let Some(name) = name {
            let package = self.package(name)?;
            ensure!(package.has_program(), "the package `{name}` has no program to run");
            return Ok(package);
        }
        let programs: Vec<_> =
            self.packages.iter().filter(|package| package.has_program()).collect();
        let on_gpu: Vec<_> = programs.iter().filter(|package| package.uses_gpu()).collect();
        match (programs.iter().find(|package| package.name == "host"), &on_gpu[..], &programs[..]) {
            (Some(&host), ..) | (None, &[&host], _) | (None, _, &[host]) => Ok(host),
            (.., []) => bail!("the workspace has no program to run"),
            _ => bail!("name the program with `--package`: one of {}", names(programs)),
        }
    }
}

fn names<'a>(packages: impl IntoIterator<Item = &'a Package>) -> String {
    packages.into_iter().map(|package| &*package.name).collect::<Vec<_>>().join(", ")
}

impl Package {
    pub fn has_program(&self) -> bool {
        self.targets.iter().any(|target| target.kind == ["bin"])
    }

    fn uses_gpu(&self) -> bool {
        self.dependencies.iter().any(|dependency| dependency.name == "cust")
    }
}

/// Runs a `cargo build` with its diagnostics shown, and gives the executables that it made.
pub fn build_executables(build: &mut Command) -> Result<Vec<Built>> {
    build.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = build.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo failed; see above");
    let messages = output.stdout.split(|&byte| byte == b'\n');
    Ok(messages.filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
