//! Prints the finished module as PTX, with its manifest.

use crate::diagnostic::{Diagnostic, Outcome};
use crate::ir::Machine;
use crate::unit::Unit;

pub fn ptx(unit: &Unit) -> Outcome<String> {
    let machine = Machine::new(&unit.options.target.name, unit.ptx_version);
    let text = machine.emit_ptx(&unit.module).map_err(Diagnostic::new)?;
    let mut ptx =
        format!("// Warpsmith {}, crate {}\n", env!("CARGO_PKG_VERSION"), unit.crate_name);
    ptx += &unit.manifest.to_ptx_comment();
    for line in text.lines().skip_while(|line| line.starts_with("//")) {
        ptx += with_explicit_rounding(line).as_deref().unwrap_or(line);
        ptx.push('\n');
    }
    // ptxas refuses other characters even in comments, which is where `asm!` can put them.
    Ok(ptx.replace(|character: char| !character.is_ascii(), "?"))
}

/// ptxas may fuse arithmetic that names no rounding mode, and then results would depend on its
/// version, and differ from the emulator's.
fn with_explicit_rounding(line: &str) -> Option<String> {
    let (operation, rest) = line.strip_prefix('\t')?.split_once('.')?;
    let is_float = ["f16", "bf16", "f32", "f64"]
        .iter()
        .any(|ty| rest.trim_start_matches("ftz.").starts_with(ty));
    (["add", "sub", "mul"].contains(&operation) && is_float)
        .then(|| format!("\t{operation}.rn.{rest}"))
}
