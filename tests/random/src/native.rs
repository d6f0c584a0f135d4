//! The programs on the CPU, which says what is right.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use random_kernels::Outcome;
use random_kernels::native::{Entry, Launch};
use test_support::Random;

use crate::generate::Program;

pub const FRAME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");

/// The most that `words` and `bytes` hold.
pub const MEMORY_LEN: usize = 4096;
pub static WORDS: LazyLock<Vec<u64>> =
    LazyLock::new(|| Random::new(1).vec(MEMORY_LEN, Random::awkward_bits));
pub static BYTES: LazyLock<Vec<u8>> =
    LazyLock::new(|| Random::new(2).vec(MEMORY_LEN, |random| random.u8(..) >> random.u8(..5)));

pub struct Native(Library);

impl Native {
    /// Builds without optimisation, which is quick and shares few of LLVM's faults.
    pub fn build(source: &Path, overflow_checks: bool) -> Result<Self> {
        let library = source.with_extension("so");
        let mut rustc = Command::new("rustc");
        rustc.current_dir(FRAME).env("RANDOM_PROGRAMS", source);
        rustc.args(["src/lib.rs", "--edition=2024", "--crate-type=cdylib", "--cfg=with_programs"]);
        rustc.args(["-Cdebug-assertions=no", &format!("-Coverflow-checks={overflow_checks}")]);
        let status = rustc.arg("-o").arg(&library).status().context("cannot run rustc")?;
        ensure!(status.success(), "{} does not compile", source.display());
        // SAFETY: the library has no code that runs as it loads.
        Ok(Self(unsafe { Library::new(library) }?))
    }

    /// The outcome of each thread, or `None` if the launch loops for too long.
    pub fn run(&self, program: &Program, launch: &Launch) -> Option<Vec<Outcome>> {
        // SAFETY: each program exports a static of this type. Both sides allocate with `malloc`.
        let entry = unsafe { self.0.get::<&Entry>(program.name().as_bytes()) };
        entry.expect("the library has each program")(launch, &WORDS, &BYTES)
    }
}
