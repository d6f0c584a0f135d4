//! Recognises the instructions through which threads depend on each other.

use crate::ir::{Opcode, Value};

/// The threads that must reach an instruction together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Block,
    Warp,
}

/// The words of a call's inline PTX, or the name of the NVVM intrinsic that it calls.
fn operations(call: Value) -> Vec<String> {
    let intrinsic = || Some(call.called_function()?.name().strip_prefix("llvm.nvvm.")?.to_owned());
    let text = call.asm_text().or_else(intrinsic).unwrap_or_default();
    let words = text.split(|next: char| !next.is_alphanumeric() && !"._%".contains(next));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

pub fn has_operation(call: Value, prefixes: &[&str]) -> bool {
    let matches = |word: &String| prefixes.iter().any(|prefix| word.starts_with(prefix));
    call.is_call() && operations(call).iter().any(matches)
}

/// A warp operation with a mask of the caller's choosing is `unsafe`, and has no group here.
pub fn group_of(call: Value) -> Option<Group> {
    if has_operation(
        call,
        &["bar.sync", "bar.red", "bar.cta", "barrier.sync", "barrier.red", "barrier.cta"],
    ) {
        Some(Group::Block)
    } else {
        (has_operation(call, &["shfl.sync", "vote.sync"]) && has_operation(call, &["0xffffffff"]))
            .then_some(Group::Warp)
    }
}

/// Whether it may block or go wrong once another thread has exited.
pub fn needs_other_threads(call: Value) -> bool {
    const COLLECTIVE: [&str; 5] = ["bar.", "barrier", "mbarrier", "vote.", "shfl."];
    has_operation(call, &COLLECTIVE)
        || (call.is_call() && operations(call).iter().any(|word| word.contains(".sync")))
}

/// Whether its result is used, and can be what another running thread wrote.
pub fn observes_other_threads(instruction: Value) -> bool {
    let observes = match instruction.opcode() {
        Some(Opcode::LLVMLoad) => instruction.is_atomic() || instruction.is_volatile(),
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => true,
        _ => has_operation(instruction, &["atom.", "ld.volatile", "ld.relaxed", "ld.acquire"]),
    };
    observes && instruction.is_used()
}
