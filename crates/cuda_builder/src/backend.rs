//! Builds and runs the back end. It is a process of its own because it links the pinned toolchain's
//! LLVM, whose options are global to a process and whose errors abort.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustc_codegen_nvvm::{EXIT_USER_ERROR, Request};

use crate::cache::{cache_dir, fingerprint, lock, write_atomically};
use crate::error::{CudaBuilderError, Result, cannot};
use crate::toolchain::{Toolchain, use_target_dir};

const PROGRAM: &str = "rustc_codegen_nvvm";
const SOURCE_DIRS: [&str; 2] = [rustc_codegen_nvvm::SOURCE_DIR, cust_core::SOURCE_DIR];

pub struct Backend {
    pub program: PathBuf,
    pub sources: Vec<PathBuf>,
    llvm_dir: PathBuf,
}

/// The messages for the user from a successful run.
pub struct Messages {
    /// Notes about this machine's setup, one line each.
    pub notices: Vec<String>,
    /// Warnings about the kernels, formatted as rustc would print them.
    pub warnings: String,
}

impl Backend {
    /// The program for this toolchain and these sources, from the cache or newly built.
    pub fn obtain(toolchain: &Toolchain) -> Result<Self> {
        let sources = source_files()?;
        let contents: Result<Vec<_>> =
            sources.iter().map(|file| fs::read(file).map_err(cannot("read", file))).collect();
        let folder = cache_dir()?.join("backend");
        let program =
            folder.join(format!("{PROGRAM}-{}", fingerprint((toolchain.commit(), contents?))));
        if !program.exists() {
            let _lock = lock(&folder)?;
            if !program.exists() {
                eprintln!("Building the PTX back end, once");
                let (built, staged) =
                    (compile(toolchain, &folder.join("build"))?, folder.join("draft"));
                fs::copy(built, &staged)
                    .and_then(|_| fs::rename(&staged, &program))
                    .map_err(cannot("write", &program))?;
            }
        }
        Ok(Self { program, sources, llvm_dir: toolchain.root.join("lib") })
    }

    pub fn run(&self, request: &Request) -> Result<Messages> {
        let json = serde_json::to_string(request).map_err(|error| {
            CudaBuilderError::InvalidOption(format!("cannot use this path: {error}"))
        })?;
        let mut command = Command::new(&self.program);
        let output = command
            .arg(json)
            .env("LD_LIBRARY_PATH", &self.llvm_dir)
            .output()
            .map_err(cannot("run", &self.program))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) => {
                let notices = String::from_utf8_lossy(&output.stdout);
                let notices = notices.lines().map(Into::into).collect();
                return Ok(Messages { notices, warnings: errors.into_owned() });
            }
            Some(code) if code == i32::from(EXIT_USER_ERROR) => eprint!("{errors}"),
            _ => eprintln!(
                "error: the back end crashed ({}) on the crate `{}`\n  = note: this is a bug in \
                 Warpsmith; please report it with the kernel\n{errors}",
                output.status, request.crate_name
            ),
        }
        Err(CudaBuilderError::BuildFailed)
    }
}

fn source_files() -> Result<Vec<PathBuf>> {
    let mut files = vec![Path::new(SOURCE_DIRS[0]).join("build.rs")];
    for folder in SOURCE_DIRS.map(Path::new) {
        for entry in walkdir::WalkDir::new(folder.join("src")).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                CudaBuilderError::Environment(format!(
                    "the back end's sources have moved ({error}); build or install this tool again"
                ))
            })?;
            files.extend(
                Some(entry.into_path())
                    .filter(|path| path.extension().is_some_and(|kind| kind == "rs")),
            );
        }
    }
    Ok(files)
}

/// Builds through a package of our own, which works wherever the sources came from (a path, git or
/// a `.crate` file) and writes nothing beside them.
fn compile(toolchain: &Toolchain, folder: &Path) -> Result<PathBuf> {
    let [backend, core] = SOURCE_DIRS.map(serde_json::Value::from);
    let manifest = format!(
        "[package]\nname = \"backend\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\n{PROGRAM} = {{ path = {backend} }}\n\
         [patch.crates-io]\ncust_core = {{ path = {core} }}\n\
         [profile.release]\nopt-level = 1\n\
         [profile.release.package.miniz_oxide]\nopt-level = 3\n\
         [profile.release.package.annotate-snippets]\nopt-level = 0\n"
    );
    let tested_versions = Path::new(SOURCE_DIRS[0])
        .ancestors()
        .take(3)
        .find_map(|at| fs::read(at.join("Cargo.lock")).ok());
    let files = [
        ("Cargo.toml", Some(manifest.into_bytes())),
        ("lib.rs", Some(Vec::new())),
        ("Cargo.lock", tested_versions),
    ];
    for (name, content) in files.into_iter().filter_map(|(name, content)| Some((name, content?))) {
        write_atomically(&folder.join(name), &content).map_err(cannot("write in", folder))?;
    }
    let host = &toolchain.version.host;
    let cargo = |arguments: &[&str]| {
        let mut cargo = toolchain.cargo();
        use_target_dir(&mut cargo, &folder.join("target"));
        cargo.current_dir(folder).args(arguments).args([
            "--release",
            "--target",
            host,
            "--package",
            PROGRAM,
        ]);
        cargo.output().map_err(cannot("run", cargo.get_program()))
    };
    // Cargo detects changes by modification time, which unpacking or checking out a source may not
    // update.
    cargo(&["clean", "--package", "cust_core"])?;
    let output = cargo(&["build", "--bin", PROGRAM])?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(CudaBuilderError::Environment(format!(
            "cannot build the PTX back end:\n{log}"
        )));
    }
    Ok(folder.join("target").join(host).join("release").join(PROGRAM))
}
