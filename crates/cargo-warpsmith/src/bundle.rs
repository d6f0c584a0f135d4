//! `bundle`: a self-contained folder that tests a GPU machine without Rust installed.
//!
//! It holds the package `host`, every test target whose name starts with `gpu`, every program
//! whose name starts with `bench-`, and a script that runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Target, TargetKind};

use crate::workspace::{Built, Workspace, build_files};

/// Pack the host, the GPU tests and the benchmarks for a machine without Rust, in target/bundle
#[derive(clap::Args, Debug)]
pub struct Bundle {
    /// Only these programs, tests and benchmarks
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
}

impl Bundle {
    /// Runs the command for the workspace that `start` lies in.
    pub fn run(&self, start: &Path) -> Result<()> {
        let (workspace, mut cargo_build) = (Workspace::find(start)?, crate::cargo());
        cargo_build.args(["build", "--release"]);
        let programs = build(
            &workspace.root,
            &[Role::Host, Role::Tests, Role::Benchmark],
            &self.only,
            cargo_build,
        )?;
        ensure!(
            !programs.is_empty(),
            "nothing to bundle: no program is named `host` or `bench-*`, and no test `gpu*`"
        );
        let folder = workspace.target_directory.join("bundle");
        write(&programs, &folder)?;
        println!("Copy {} to the GPU machine and start its run.sh", folder.display());
        Ok(())
    }
}

const SCRIPT: &str = include_str!("bundle/run.sh");

/// What a target is for, which decides its place in the bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The host program.
    Host,
    /// Tests that need a device and nothing else.
    Tests,
    /// A program that prints a table, and takes `--json FILE`.
    Benchmark,
}

impl Role {
    pub(crate) fn of(target: &Target) -> Option<Self> {
        match (&target.kind[0], &*target.name) {
            (TargetKind::Bin, "host") => Some(Self::Host),
            (TargetKind::Bin, name) if name.starts_with("bench-") => Some(Self::Benchmark),
            (TargetKind::Test, name) if name.starts_with("gpu") => Some(Self::Tests),
            _ => None,
        }
    }
}

/// One built program.
#[derive(Debug)]
pub struct Program {
    /// The target's name.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// Where cargo put it.
    pub file: PathBuf,
}

/// Builds the targets of `project` that have one of `roles` and, unless that is empty, a name in
/// `only`. `cargo_build` is a `cargo build` command with its profile and target.
pub fn build(
    project: &Path,
    roles: &[Role],
    only: &[String],
    mut cargo_build: Command,
) -> Result<Vec<Program>> {
    let workspace = Workspace::find(project)?;
    let role_of = |target: &Target| Role::of(target).filter(|role| roles.contains(role));
    let wanted = |target: &Target| {
        role_of(target).filter(|_| only.is_empty() || only.contains(&target.name))
    };
    let targets = workspace.packages.iter().flat_map(|package| &package.targets);
    let names: Vec<_> = targets.filter(|it| role_of(it).is_some()).map(|it| &*it.name).collect();
    for name in only {
        ensure!(
            names.contains(&&**name),
            "--only names `{name}`, which is none of: {}",
            names.join(", ")
        );
    }

    cargo_build.current_dir(project);
    for package in &workspace.packages {
        for target in package.targets.iter().filter(|target| wanted(target).is_some()) {
            cargo_build.args([
                "--package",
                &package.name,
                &format!("--{}", target.kind[0]),
                &target.name,
            ]);
        }
    }
    let built = build_files(&mut cargo_build)?.into_iter();
    let program = |built: Built| {
        Some(Program { role: wanted(&built.target)?, name: built.target.name, file: built.file })
    };
    let mut programs: Vec<Program> = built.filter_map(program).collect();
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

/// Replaces `folder` by a bundle of `programs`. Host programs alone get no script.
pub fn write(programs: &[Program], folder: &Path) -> Result<()> {
    let parent = folder.parent().context("a bundle needs a folder of its own")?;
    fs::create_dir_all(parent)?;
    let staged = tempfile::tempdir_in(parent)?;
    for program in programs {
        let place = staged.path().join(match program.role {
            Role::Host => ".",
            Role::Tests => "tests",
            Role::Benchmark => "benchmarks",
        });
        fs::create_dir_all(&place)?;
        ensure!(
            !place.join(&program.name).exists(),
            "two targets are named `{}`; rename one",
            program.name
        );
        fs::copy(&program.file, place.join(&program.name))?;
    }
    if programs.iter().any(|program| program.role != Role::Host) {
        fs::write(staged.path().join("run.sh"), SCRIPT)?;
        make_executable(staged.path().join("run.sh"))?;
    }
    make_executable(staged.path())?;
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::rename(staged.keep(), folder).with_context(|| format!("cannot write {}", folder.display()))
}

/// Windows has no such permission.
#[cfg_attr(not(unix), allow(unused_variables))]
fn make_executable(path: impl AsRef<Path>) -> std::io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
