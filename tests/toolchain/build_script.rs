//! The builder inside a host's `build.rs`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{fs, thread};

use crate::scratch::{Scratch, USER, kernel_writing, output_of, target_dir};

/// Keeps a copy of the PTX for each time that it runs.
const BUILD_SCRIPT: &str = r#"
fn main() {
    let ptx = std::env::var("OUT_DIR").unwrap() + "/kernels.ptx";
    let mut builder = std::process::Command::new(USER);
    assert!(builder.args(["build-script", "..", &ptx]).status().unwrap().success());
    std::fs::copy(ptx, format!("../runs/{}", std::process::id())).unwrap();
}"#;

struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let kernels = Scratch::new(&kernel_writing("numbers::BASE"));
        kernels.manifest_ending("numbers.path = \"numbers\"");
        kernels.library("numbers", "pub const BASE: u32 = 7001;");
        kernels.write(
            "host/Cargo.toml",
            "[package]\nname = \"host\"\nedition = \"2024\"\n[workspace]",
        );
        kernels.write("host/build.rs", &BUILD_SCRIPT.replace("USER", &format!("{USER:?}")));
        kernels.write("host/src/lib.rs", "");
        fs::create_dir(kernels.folder.join("runs")).unwrap();
        Self(kernels)
    }

    /// Cargo for the host, with a target folder of this name.
    fn cargo(&self, subcommand: &str, target: &str) -> Command {
        let (target, shared) = (self.0.folder.join(target), target_dir().join("cuda-builder"));
        if !target.exists() {
            fs::create_dir_all(&shared).and(fs::create_dir(&target)).unwrap();
            symlink(shared, target.join("cuda-builder")).unwrap();
        }
        let mut cargo = cargo_warpsmith::cargo();
        cargo.current_dir(self.0.folder.join("host")).env("CARGO_TARGET_DIR", target);
        cargo.arg(subcommand);
        cargo
    }

    /// The PTX of each run of the build script since the last call.
    fn runs(&self) -> Vec<String> {
        let take = |entry: std::io::Result<fs::DirEntry>| {
            let file = entry.unwrap().path();
            fs::read_to_string(&file).and_then(|ptx| fs::remove_file(file).map(|()| ptx)).unwrap()
        };
        fs::read_dir(self.0.folder.join("runs")).unwrap().map(take).collect()
    }
}

#[track_caller]
fn succeed(command: &mut Command) {
    output_of(command).unwrap_or_else(|text| panic!("{text}"));
}

#[test]
fn cargo_runs_it_again_exactly_when_the_kernels_would_change() {
    let project = Project::new();
    let build = |variables: &[(&str, &str)]| {
        succeed(project.cargo("check", "target").envs(variables.iter().copied()));
        project.runs().concat()
    };
    assert!(build(&[]).contains("7001"));
    assert_eq!(build(&[]), "");
    project.0.write("numbers/src/lib.rs", "pub const BASE: u32 = 7002;");
    assert!(build(&[]).contains("7002"));
    assert_eq!(build(&[]), "");

    for package in fs::read_dir(project.0.folder.join("target/debug/build")).unwrap() {
        fs::remove_file(package.unwrap().path().join("out/kernels.ptx")).ok();
    }
    assert!(build(&[]).contains("7002"));
    assert!(build(&[("WARPSMITH_ARCH", "sm_90")]).contains(".target sm_90"));
}

#[test]
fn the_hosts_settings_leave_the_ptx_alone() {
    let project = Project::new();
    project.0.build_ptx(&[]);

    let wrapper = project.0.folder.join("wrapper");
    project.0.write("wrapper", "#!/bin/sh\ncase \"$*\" in *nvptx*) exit 1 ;; esac\nexec \"$@\"");
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let mut builds = [("build", "a"), ("build", "b"), ("clippy", "c"), ("build", "c")]
        .map(|(subcommand, target)| project.cargo(subcommand, target));
    builds[0].env("RUSTFLAGS", "-Ctarget-cpu=native").env("RUSTC_WRAPPER", wrapper);
    builds[1].arg("--release").env("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true");
    builds[2].args(["--", "--deny", "missing_docs", "--cap-lints=warn"]);
    thread::scope(|scope| builds.iter_mut().for_each(|build| drop(scope.spawn(|| succeed(build)))));

    let runs = project.runs();
    assert!(runs.len() >= 3 && runs.iter().all(|ptx| *ptx == project.0.read("out")), "{runs:#?}");
}
