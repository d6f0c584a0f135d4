//! Compares the CPU, the emulator and a GPU on random Rust programs.

mod batch;
mod blocks;
mod device;
mod generate;
mod launches;
mod native;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cuda_builder::MathLibrary;
use cust::prelude::Device;
use random_kernels::{Outcome, PANICKED};

use crate::batch::{ARCHITECTURES, Case, Contraction, Summary, Variant};
use crate::generate::{Program, source_file};
use crate::native::Native;

/// Enough to hide the cost of starting a build, and few enough to share out among cores.
const BATCH_SIZE: usize = 100;
const CONTRACTIONS: [Contraction; 2] = [Contraction::Off, Contraction::On];

/// Compares the CPU, the emulator and a GPU on random Rust programs
#[derive(Parser)]
enum Command {
    /// Build programs into batches, one subfolder each, and compare the emulator with the CPU
    Make {
        folder: PathBuf,
        /// The number of the first program, which is its seed
        #[arg(long, default_value_t = 0)]
        first: u32,
        #[arg(long, default_value_t = 2000)]
        count: u32,
        /// Replace the first program's items by this file's, to cut a failing program down
        #[arg(long, value_name = "FILE")]
        edited: Option<PathBuf>,
    },
    /// Build programs whose threads cooperate, and compare the emulator with the CPU device. Each batch
    /// is a program `blocks-N` with a PTX file, which does the same on a GPU and needs no Rust
    Blocks {
        folder: PathBuf,
        /// The number of the first program, which is its seed
        #[arg(long, default_value_t = 0)]
        first: u32,
        #[arg(long, default_value_t = 2000)]
        count: u32,
    },
    /// Compare this machine's device with what `make` recorded; needs no Rust
    Check {
        #[arg(required = true)]
        batches: Vec<PathBuf>,
    },
}

#[derive(Default)]
struct Tally {
    kernels: usize,
    fused_kernels: usize,
    launches: usize,
    launches_with_panics: usize,
    differences: usize,
}

fn main() -> Result<()> {
    let command = Command::parse();
    if !matches!(command, Command::Check { .. }) {
        // SAFETY: no other thread has started.
        unsafe {
            std::env::set_var("WARPSMITH_DEVICE", "emulator");
            // `check` has the driver assemble the PTX.
            std::env::set_var("WARPSMITH_PTXAS", "none");
        }
    }
    // Each batch makes its own context, so that on the emulator a fault ends only that batch.
    cust::init(cust::CudaFlags::empty())?;
    let mut tally = Tally::default();
    let batches: Vec<(PathBuf, Result<()>)> = match command {
        Command::Make { folder, first, count, edited } => {
            let mut edited =
                edited.map(fs::read_to_string).transpose().context("cannot read the edit")?;
            let mut by_variant: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for number in (u64::from(first)..).take(count as usize) {
                let mut program = Program::new(number);
                program.source = edited.take().unwrap_or(program.source);
                by_variant.entry(Variant::of(number).name).or_default().push(program);
            }
            let folder = std::path::absolute(folder)?;
            let make = |programs: &[Program]| {
                let variant = Variant::of(programs[0].number);
                let folder = folder.join(format!("{}-{}", variant.name, programs[0].number));
                let made = make(programs, variant, &folder, &mut tally);
                (folder, made)
            };
            by_variant.values().flat_map(|all| all.chunks(BATCH_SIZE)).map(make).collect()
        }
        Command::Blocks { folder, first, count } => {
            let numbers = first.into()..u64::from(first) + u64::from(count);
            return blocks::make(&std::path::absolute(folder)?, numbers);
        }
        Command::Check { batches } => {
            batches.into_iter().map(|folder| (folder.clone(), check(&folder, &mut tally))).collect()
        }
    };
    let Tally { kernels, fused_kernels, launches, launches_with_panics, differences } = tally;
    println!(
        "{}: {kernels} kernels, {fused_kernels} also with contraction; {launches} launches, \
         {launches_with_panics} with panics; {differences} differences",
        Device::get_device(0)?.name()?
    );
    let failed =
        batches.iter().filter_map(|(folder, result)| Some((folder, result.as_ref().err()?)));
    let errors: String =
        failed.map(|(at, error)| format!("\n{}: {error:#}", at.display())).collect();
    ensure!(errors.is_empty(), "some batches did not run:{errors}");
    ensure!(differences == 0, "`make FOLDER --first NUMBER --count 1` builds one program alone");
    Ok(())
}

/// Makes a subfolder of `folder` for each architecture.
fn make(programs: &[Program], variant: Variant, folder: &Path, tally: &mut Tally) -> Result<()> {
    fs::create_dir_all(folder)?;
    let [exact_source, fused_source] = CONTRACTIONS.map(|it| folder.join(it.file("rs")));
    fs::write(&exact_source, source_file(programs))?;
    fs::write(&fused_source, source_file(programs.iter().filter(|it| it.can_fuse)))?;
    let native = Native::build(&exact_source, variant.overflow_checks)?;
    let (mut cases, mut on_cpu, mut fused) = (Vec::new(), Vec::new(), Vec::new());
    for program in programs {
        for launch in launches::choose(program, &native) {
            let outcomes = native.run(program, &launch).expect("the launch was chosen for ending");
            let case =
                Case { program: program.number, launch, expected: Summary::new(&outcomes, false) };
            fused.extend(program.can_fuse.then(|| case.clone()));
            cases.push(case);
            on_cpu.push(outcomes);
        }
    }
    for arch in ARCHITECTURES {
        let folder = &folder.join(arch.to_string());
        let store = |contraction: Contraction, cases: &[Case]| {
            anyhow::Ok(fs::write(
                folder.join(contraction.file("json")),
                serde_json::to_vec(cases)?,
            )?)
        };
        batch::build(&exact_source, (variant, arch), Contraction::Off, folder)?;
        store(Contraction::Off, &cases)?;
        let outcomes = run(folder, Contraction::Off, &cases)?;
        tally.compare(folder, &cases, &outcomes, Contraction::Off, &on_cpu);

        if !fused.is_empty() {
            batch::build(&fused_source, (variant, arch), Contraction::On, folder)?;
            let outcomes = run(folder, Contraction::On, &fused)?;
            for (case, outcomes) in fused.iter_mut().zip(&outcomes) {
                case.expected = summarise(case, outcomes, Contraction::On);
            }
            tally.compare(folder, &fused, &outcomes, Contraction::On, &[]);
        }
        store(Contraction::On, &fused)?;
    }
    Ok(())
}

fn check(batch: &Path, tally: &mut Tally) -> Result<()> {
    let (major, minor) = Device::get_device(0)?.compute_capability()?;
    for arch in ARCHITECTURES.into_iter().filter(|it| it.capability_value() <= major * 10 + minor) {
        let folder = &batch.join(arch.to_string());
        for contraction in CONTRACTIONS {
            let file = folder.join(contraction.file("json"));
            let json =
                fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let cases: Vec<Case> = serde_json::from_slice(&json)?;
            if !cases.is_empty() {
                tally.compare(folder, &cases, &run(folder, contraction, &cases)?, contraction, &[]);
            }
        }
    }
    Ok(())
}

fn run(folder: &Path, contraction: Contraction, cases: &[Case]) -> Result<Vec<Vec<Outcome>>> {
    device::run(&fs::read_to_string(folder.join(contraction.file("ptx")))?, cases)
}

/// libdevice's functions use `.approx` instructions, whose bits the emulator does not promise.
fn summarise(case: &Case, outcomes: &[Outcome], contraction: Contraction) -> Summary {
    let is_libm = Variant::of(case.program).math == MathLibrary::Libm;
    Summary::new(outcomes, contraction == Contraction::On && is_libm)
}

impl Tally {
    /// Prints the first difference of each program. `on_cpu`, if known, lets it name the thread.
    fn compare(
        &mut self,
        folder: &Path,
        cases: &[Case],
        outcomes: &[Vec<Outcome>],
        contraction: Contraction,
        on_cpu: &[Vec<Outcome>],
    ) {
        let numbered: Vec<_> = cases.iter().zip(outcomes).enumerate().collect();
        for launches in numbered.chunk_by(|(_, (a, _)), (_, (b, _))| a.program == b.program) {
            let program = Program::new(launches[0].1.0.program);
            let difference = launches.iter().find_map(|&(index, (case, outcomes))| {
                let mut finished = outcomes.iter().filter(|&&outcome| outcome != PANICKED);
                let far = program.math.and_then(|math| finished.find(|&&it| !math.is_near(it)));
                let found = summarise(case, outcomes, contraction);
                let what = match (far, on_cpu.get(index)) {
                    (Some(outcome), _) => format!("a math result is too far off: {outcome:x?}"),
                    _ if found == case.expected => return None,
                    (_, Some(right)) => {
                        let thread =
                            (0..right.len()).find(|&at| right[at][0] != outcomes[at][0])?;
                        let (found, right) = (outcomes[thread][0], right[thread][0]);
                        format!("thread {thread} gives {found:x}, and on the CPU {right:x}")
                    }
                    _ => format!("{found:?} should be {:?}: {outcomes:x?}", case.expected),
                };
                Some(format!("{:?}\n  {what}", case.launch))
            });
            if let Some(difference) = difference {
                let file = folder.join(contraction.file("ptx"));
                println!("{} in {}: {difference}", program.name(), file.display());
                self.differences += 1;
            }
            match contraction {
                Contraction::Off => self.kernels += 1,
                Contraction::On => self.fused_kernels += 1,
            }
        }
        self.launches += cases.len();
        self.launches_with_panics += cases.iter().filter(|case| case.expected.panics > 0).count();
    }
}
