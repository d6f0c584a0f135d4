//! Every edit that the back end makes to PTX as text.
//!
//! LLVM chooses these instructions and branches after the last pass on IR, so no pass could prevent
//! them. Inline assembly is never edited.

use std::borrow::Cow;
use std::collections::HashSet;

use rustc_codegen_nvvm::Options;

use crate::passes::workarounds::{
    absolute_values, high_halves, narrow_negation, signed_bytes, truncating_stores,
};

/// Gives what replaces one line of LLVM's PTX, if anything does.
type Rewrite = fn(&str) -> Option<String>;

/// Each with the name that skips it.
pub const REWRITES: &[(&str, Rewrite)] = &[
    ("absolute_values", absolute_values::rewrite),
    ("high_halves", high_halves::rewrite),
    ("narrow_negation", narrow_negation::rewrite),
    ("signed_bytes", signed_bytes::rewrite),
    ("truncating_stores", truncating_stores::rewrite),
    ("explicit_rounding", with_explicit_rounding),
];

/// The lines between which LLVM prints inline assembly.
pub const ASM_START: &str = "\t// begin inline asm";
pub const ASM_END: &str = "\t// end inline asm";

struct Line<'a> {
    text: Cow<'a, str>,
    /// Such a line is not LLVM's, and stays as it was written.
    is_inline_asm: bool,
}

/// Appends the edited `text` to `ptx`.
pub fn apply(text: &str, options: &Options, ptx: &mut String) {
    let rewrites: Vec<_> = REWRITES.iter().filter(|(name, _)| !options.skips(name)).collect();
    for Line { text, is_inline_asm } in tidy(text) {
        let rewritten = rewrites.iter().filter(|_| !is_inline_asm).find_map(|it| it.1(&text));
        *ptx += rewritten.as_deref().unwrap_or(&text);
        ptx.push('\n');
    }
}

/// Drops the labels that only a debugger's tables would use, and inverts branches.
///
/// LLVM cannot negate a predicate, so it writes `@p bra next; bra.uni far; next:`. ptxas takes that
/// to mean that `far` is the usual way, and puts it first.
fn tidy(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut labels, mut is_inline_asm) = (Vec::new(), HashSet::new(), false);
    for line in text.lines().skip_while(|line| line.starts_with("//")) {
        is_inline_asm = is_inline_asm && line != ASM_END || line == ASM_START;
        if !is_inline_asm {
            if line.starts_with("$L__tmp") {
                continue;
            }
            if let [.., Line { text: branch, .. }, Line { text: jump, .. }] = &mut lines[..]
                && let Some(inverted) = inverted_branch(branch, jump, line, &labels)
            {
                *branch = inverted.into();
                lines.pop();
            }
            labels.extend(line.strip_suffix(':'));
        }
        lines.push(Line { text: line.into(), is_inline_asm });
    }
    lines
}

/// A jump back stays, since ptxas does not unroll a loop that ends in a negated test.
fn inverted_branch(
    branch: &str,
    jump: &str,
    label: &str,
    behind: &HashSet<&str>,
) -> Option<String> {
    let (predicate, next) =
        branch.strip_prefix("\t@%")?.strip_suffix(';')?.split_once(" bra \t")?;
    let far = jump.strip_prefix("\tbra.uni \t")?.strip_suffix(';')?;
    let can_invert = label.strip_suffix(':') == Some(next) && !behind.contains(far);
    can_invert.then(|| format!("\t@!%{predicate} bra \t{far};"))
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
