//! Random programs whose threads cooperate. Their reference is the CPU device, so each batch is a
//! program of its own, which has its kernels as native code and reads their PTX from beside it.

mod generate;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use cuda_builder::CudaBuilder;

use crate::batch::ARCHITECTURES;

const BATCH_SIZE: usize = 250;
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn write_workspace(folder: &Path) -> Result<()> {
    let [cuda_std, cust] =
        ["cuda_std", "cust"].map(|it| serde_json::Value::from(format!("{ROOT}/crates/{it}")));
    let package =
        |name| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n");
    let host = format!(
        "cust.path = {cust}\nfastrand = \"2\"\nkernels.path = \"kernels\"\n[workspace]\n\
         [profile.dev]\ndebug = false\nincremental = false\nstrip = true\n\
         [profile.dev.package.cuda_emulator]\nopt-level = 1\n"
    );
    fs::create_dir_all(folder.join("kernels/src"))?;
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), package("blocks") + &host)?;
    fs::write(
        folder.join("kernels/Cargo.toml"),
        package("kernels") + &format!("cuda_std.path = {cuda_std}\n"),
    )?;
    fs::write(folder.join("src/main.rs"), include_str!("main.rs.in"))?;
    fs::copy(Path::new(ROOT).join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(())
}

/// Builds each batch as `blocks-FIRST` in `folder`, and runs it on the emulator with all checkers.
pub fn make(folder: &Path, numbers: Range<u64>) -> Result<()> {
    let (project, mut failures) = (folder.join("project"), 0);
    write_workspace(&project)?;
    for first in numbers.clone().step_by(BATCH_SIZE) {
        let (mut source, mut list) = (String::from(include_str!("kernels.rs.in")), String::new());
        for number in (first..numbers.end).take(BATCH_SIZE) {
            let (kernel, threads) = generate::kernel(number);
            source += &kernel;
            list += &format!("program_{number} {threads}\n");
        }
        let program = folder.join(format!("blocks-{first}"));
        fs::write(program.with_extension("rs"), &source)?;
        fs::write(project.join("kernels/src/lib.rs"), source)?;
        fs::write(project.join("src/programs.rs"), format!("programs! {{\n{list}}}\n"))?;

        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--target-dir", "native"]).current_dir(&project);
        let mut native = cargo.spawn()?;
        let arch = ARCHITECTURES[first as usize / BATCH_SIZE % ARCHITECTURES.len()];
        let built = CudaBuilder::new(project.join("kernels"))
            .arch(arch)
            .copy_to(program.with_extension("ptx"))
            .build();
        ensure!(native.wait()?.success(), "{}.rs does not compile for the host", program.display());
        built?;
        fs::copy(project.join("native/debug/blocks"), &program)?;
        failures +=
            u32::from(!Command::new(&program).env("WARPSMITH_CHECK", "all").status()?.success());
    }
    ensure!(failures == 0, "{failures} batches failed; their sources are in {}", folder.display());
    Ok(())
}
