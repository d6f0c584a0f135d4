//! `bundle`: one folder that checks a GPU machine which has no Rust.
//!
//! It holds the package `host`, every test target whose name starts with `gpu`, every program
//! whose name starts with `bench-`, and a script that runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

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

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Built {
    target: Target,
    executable: PathBuf,
}

impl Target {
    fn role(&self) -> Option<Role> {
        match (&*self.kind[0], &*self.name) {
            ("bin", "host") => Some(Role::Host),
            ("bin", name) if name.starts_with("bench-") => Some(Role::Benchmark),
            ("test", name) if name.starts_with("gpu") => Some(Role::Tests),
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

/// Builds the targets of `project` that have one of `roles`. `cargo_build` is a `cargo build`
/// command with its profile and target.
pub fn build(project: &Path, roles: &[Role], mut cargo_build: Command) -> Result<Vec<Program>> {
    let mut metadata = Command::new(cargo_build.get_program());
    metadata.current_dir(project).args(["metadata", "--no-deps", "--format-version=1"]);
    let workspace: Workspace = serde_json::from_slice(&stdout_of(&mut metadata)?)?;
    let wanted = |target: &Target| target.role().filter(|role| roles.contains(role));

    cargo_build.current_dir(project).arg("--message-format=json-render-diagnostics");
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
    let messages = stdout_of(&mut cargo_build)?;
    let built = messages
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Built>(line).ok());
    let program = |built: Built| {
        Some(Program {
            role: wanted(&built.target)?,
            name: built.target.name,
            file: built.executable,
        })
    };
    let mut programs: Vec<Program> = built.filter_map(program).collect();
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

fn stdout_of(cargo: &mut Command) -> Result<Vec<u8>> {
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo failed; see above");
    Ok(output.stdout)
}

/// Replaces `folder` by a bundle of `programs`.
pub fn write(programs: &[Program], folder: &Path) -> Result<()> {
    let parent = folder.parent().context("a bundle needs a folder of its own")?;
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    for program in programs {
        let place = draft.path().join(match program.role {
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
    fs::write(draft.path().join("run.sh"), SCRIPT)?;
    for runnable in [draft.path().join("run.sh"), draft.path().into()] {
        fs::set_permissions(runnable, fs::Permissions::from_mode(0o755))?;
    }
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::rename(draft.keep(), folder).with_context(|| format!("cannot write {}", folder.display()))
}
