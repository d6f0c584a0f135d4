//! Says what slows a kernel down, for `cargo warpsmith explain`. These passes change no code.

mod accesses;
mod checks;
mod local_memory;

use rustc_codegen_nvvm::Remark;

use crate::analysis::call_graph::CallGraph;
use crate::diagnostic::{Diagnostic, Outcome, distinct};
use crate::ir::Value;
use crate::unit::Unit;

/// Needs optimised code, whose panics are still markers.
pub fn checks_and_local_memory(unit: &mut Unit) -> Outcome {
    add(unit, false, checks::in_loops);
    add(unit, false, local_memory::arrays);
    add(unit, true, local_memory::spills);
    Ok(())
}

/// Needs the vectorizer's result.
pub fn narrow_accesses(unit: &mut Unit) -> Outcome {
    add(unit, false, accesses::not_merged);
    Ok(())
}

fn add(unit: &mut Unit, is_about_spills: bool, find: fn(Value, &Unit) -> Vec<Diagnostic>) {
    if unit.remarks.is_none() {
        return;
    }
    let graph = CallGraph::new(&unit.module);
    for kernel in unit.module.kernels() {
        let functions = graph.reachable_from(kernel);
        let found = distinct(functions.into_iter().flat_map(|function| find(function, unit)));
        let remark = |it: Diagnostic| Remark {
            kernel: kernel.name(),
            is_about_spills,
            text: it.to_string(),
        };
        unit.remarks.get_or_insert_default().extend(found.into_iter().map(remark));
    }
}

/// Points at the user's line, if `instruction` has one.
fn remark(message: impl Into<String>, instruction: Value, unit: &Unit) -> Option<Diagnostic> {
    Some(Diagnostic::remark(message).span(unit.user_frame(instruction)?.into()))
}
