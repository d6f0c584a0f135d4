//! Gives a kernel a second version for the threads whose elements all lie inside their outputs.
//!
//! Otherwise a test of the edge stands between any two of a thread's elements, and their accesses
//! cannot be merged. The views ask through a marker, to which "no" is always a right answer.

use std::collections::HashMap;

use cust_core::abi::marker;

use super::fast_path::kernel_version::new_start;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::waiting::Functions;
use crate::diagnostic::Outcome;
use crate::ir::{Builder, Opcode, Type, Value};
use crate::unit::Unit;

/// In a larger kernel the tests of the edge matter little, and a copy costs compile time.
const MAX_INSTRUCTIONS: usize = 2000;

pub fn run(unit: &mut Unit) -> Outcome {
    for kernel in unit.module.kernels().into_iter().filter(|_| unit.options.optimize) {
        let mut markers = unit.module.calls_of(marker::VERSION_ON);
        markers.retain(|it| it.block() == kernel.blocks()[0] && is_known_at_start(it.operand(0)));
        // The threads of one warp may take different versions.
        let may_diverge = || {
            let functions = Functions::new(vec![kernel], &CallGraph::new(&unit.module));
            !unit.is_unsafe(kernel) && !functions.has_collective(kernel)
        };
        if !markers.is_empty() && kernel.instructions().len() <= MAX_INSTRUCTIONS && may_diverge() {
            add_version(kernel, &markers);
        }
    }
    for call in unit.module.calls_of(marker::VERSION_ON) {
        call.replace_with(Type::int(1).zero());
    }
    Ok(())
}

/// Whether it comes from parameters and special registers alone, and cannot trap.
fn is_known_at_start(value: Value) -> bool {
    use Opcode::*;
    let is_harmless = match value.opcode() {
        _ if !value.is_instruction() => return true,
        Some(LLVMCall) => value.intrinsic().is_some_and(|it| it.starts_with("nvvm.read.ptx.sreg.")),
        Some(LLVMUDiv) => value.operand(1).is_constant(),
        Some(
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAnd | LLVMOr | LLVMZExt
            | LLVMTrunc | LLVMICmp | LLVMSelect,
        ) => true,
        _ => false,
    };
    is_harmless && value.operands().into_iter().all(is_known_at_start)
}

fn add_version(kernel: Value, markers: &[Value]) {
    let original = kernel.blocks();
    let copy_of = kernel.copy_blocks(&original);
    let (builder, mut early) = (new_start(original[0], &copy_of), HashMap::new());
    let conditions =
        markers.iter().map(|call| compute_early(call.operand(0), &builder, &mut early));
    let all = conditions.reduce(|a, b| builder.binary(Opcode::LLVMAnd, a, b)).expect("a marker");
    builder.branch(all, copy_of[&original[0].as_value()].as_block(), original[0]);
    markers.iter().for_each(|call| copy_of[call].replace_with(Type::int(1).constant(1)));
}

fn compute_early(value: Value, builder: &Builder, early: &mut HashMap<Value, Value>) -> Value {
    if !value.is_instruction() || early.contains_key(&value) {
        return *early.get(&value).unwrap_or(&value);
    }
    let operands: Vec<_> =
        value.operands().into_iter().map(|it| compute_early(it, builder, early)).collect();
    let copy = builder.copy(value);
    operands.into_iter().enumerate().for_each(|(index, it)| copy.set_operand(index, it));
    early.insert(value, copy);
    copy
}
