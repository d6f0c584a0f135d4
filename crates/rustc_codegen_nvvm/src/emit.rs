//! Prints the finished module as PTX, with its manifest.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Outcome};
use crate::ir::Machine;
use crate::unit::Unit;

pub fn ptx(unit: &Unit) -> Outcome<String> {
    let machine = Machine::new(&unit.options.target.name, unit.ptx_version);
    let text = machine.emit_ptx(&unit.module).map_err(Diagnostic::new)?;
    let mut ptx =
        format!("// Warpsmith {}, crate {}\n", env!("CARGO_PKG_VERSION"), unit.crate_name);
    ptx += &unit.manifest.to_ptx_comment();
    for line in tidy(&text) {
        let mended = with_explicit_rounding(&line).or_else(|| as_shift(&line));
        ptx += mended.as_deref().unwrap_or(&line);
        ptx.push('\n');
    }
    // ptxas refuses other characters even in comments, which is where `asm!` can put them.
    Ok(ptx.replace(|character: char| !character.is_ascii(), "?"))
}

/// Drops the labels that only a debugger's tables would use, and turns branches round.
///
/// LLVM cannot negate a predicate, so it writes `@p bra next; bra.uni far; next:`. ptxas takes that
/// to mean that `far` is the usual way, and puts it first.
fn tidy(text: &str) -> Vec<Cow<'_, str>> {
    let (mut lines, mut labels): (Vec<Cow<str>>, _) = (Vec::new(), HashSet::new());
    for line in text.lines().skip_while(|line| line.starts_with("//")) {
        if line.starts_with("$L__tmp") {
            continue;
        }
        if let [.., branch, jump] = &mut lines[..]
            && let Some(turned) = turned_round(branch, jump, line, &labels)
        {
            *branch = turned.into();
            lines.pop();
        }
        labels.extend(line.strip_suffix(':'));
        lines.push(line.into());
    }
    lines
}

/// A jump back stays, since ptxas does not unroll a loop that ends in a negated test.
fn turned_round(branch: &str, jump: &str, label: &str, behind: &HashSet<&str>) -> Option<String> {
    let (predicate, next) =
        branch.strip_prefix("\t@%")?.strip_suffix(';')?.split_once(" bra \t")?;
    let far = jump.strip_prefix("\tbra.uni \t")?.strip_suffix(';')?;
    let can_turn = label.strip_suffix(':') == Some(next) && !behind.contains(far);
    can_turn.then(|| format!("\t@!%{predicate} bra \t{far};"))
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

/// Takes a register's high half by a shift. If a product is unpacked and only that half is used,
/// ptxas 12.9 and 13.0 can move a later factor inside the product, which changes its high half.
fn as_shift(line: &str) -> Option<String> {
    let (low, rest) =
        line.split_once("mov.b64")?.1.trim_start().strip_prefix('{')?.split_once(", ")?;
    let (high, rest) = rest.split_once("}, ")?;
    let whole = rest.split_once(';')?.0;
    let is_llvms = line.starts_with("\tmov.b64 \t{") || line.starts_with("\t{ .reg .b32 tmp; mov");
    let is_register =
        |name: &str| name.strip_prefix("%r").is_some_and(|it| it.parse::<u32>().is_ok());
    if !is_llvms || !is_register(high) {
        return None;
    }
    let low =
        if is_register(low) { format!(" cvt.u32.u64 {low}, {whole};") } else { String::new() };
    Some(format!(
        "\t{{ .reg .b64 high; shr.u64 high, {whole}, 32; cvt.u32.u64 {high}, high;{low} }}"
    ))
}

#[cfg(test)]
mod tests {
    use super::as_shift;

    #[test]
    fn only_unpacking_of_a_high_half_becomes_a_shift() {
        let shift = "\t{ .reg .b64 high; shr.u64 high, %rd4, 32; cvt.u32.u64 %r2, high;";
        for line in
            ["\t{ .reg .b32 tmp; mov.b64 {tmp, %r2}, %rd4; }", "\tmov.b64 \t{_, %r2}, %rd4;"]
        {
            assert_eq!(as_shift(line), Some(format!("{shift} }}")));
        }
        let both = as_shift("\tmov.b64 \t{%r1, %r2}, %rd4;");
        assert_eq!(both, Some(format!("{shift} cvt.u32.u64 %r1, %rd4; }}")));
        assert_eq!(as_shift("\t{ .reg .b32 tmp; mov.b64 {%r2, tmp}, %rd4; }"), None);
        assert_eq!(as_shift("\tmov.b64 \t%rd4, {%r1, %r2};"), None);
    }
}
