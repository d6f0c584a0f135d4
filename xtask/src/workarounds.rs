//! Which workarounds for bugs in LLVM and ptxas this toolchain and this device still need.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::{cargo, root};

pub fn run() -> Result<()> {
    let mut tests = cargo(&["test", "--package", "device-tests", "--test", "gpu_miscompiles"]);
    let output = tests
        .args(["--", "--show-output"])
        .current_dir(root())
        .stderr(Stdio::inherit())
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let needed: BTreeSet<_> =
        printed.lines().filter_map(|it| it.strip_prefix("needed: ")).collect();
    let mut others = BTreeSet::new();
    for entry in fs::read_dir(root().join("crates/rustc_codegen_nvvm/src/passes/workarounds"))? {
        let name = entry?.file_name().to_string_lossy().trim_end_matches(".rs").to_owned();
        others.extend(Some(name).filter(|it| it != "mod" && !needed.contains(it.as_str())));
    }
    ensure!(
        output.status.success(),
        "a case is wrong, or is right without its workaround:\n{printed}"
    );
    println!("Still needed, since a case is wrong without it:");
    needed.iter().for_each(|name| println!("  {name}"));
    println!("Not shown on this device; ptxas's bugs show only on an H100:");
    others.iter().for_each(|name| println!("  {name}"));
    Ok(())
}
