//! Unrolls the loops that keep a small array out of registers.
//!
//! LLVM does that itself where it foresees the gain. It misses arrays inside a struct, such as the
//! iterator of `for element in array`.

use std::collections::HashMap;

use crate::analysis::control_flow::{ControlFlow, Loop};
use crate::analysis::pointers::{has_variable_offset, underlying_objects};
use crate::diagnostic::Outcome;
use crate::ir::{Opcode, Value};
use crate::unit::Unit;

/// 64 registers, and an iterator's two counters.
const MAX_BYTES: u64 = 4 * 64 + 16;
/// After unrolling. In more code than this, the loads from local memory no longer matter.
const MAX_INSTRUCTIONS: u64 = 4096;

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.module.defined_functions().into_iter().filter(|_| unit.options.optimize) {
        let flow = ControlFlow::new(function);
        let loops = flow.loops();
        let is_in_use = |address: &Value| {
            let mut around = loops.iter().filter(|it| it.blocks.contains(&address.block()));
            !flow.only_panics(address.block()) && !around.any(Loop::is_fallback)
        };
        let mut counted_by: HashMap<Value, Vec<Option<&Loop>>> = HashMap::new();
        for address in function
            .instructions()
            .into_iter()
            .filter(|&it| has_variable_offset(it))
            .filter(is_in_use)
        {
            let found = loops.iter().find(|it| counts(it, address));
            for array in underlying_objects(address).into_iter().filter(|it| it.is_alloca()) {
                counted_by.entry(array).or_default().push(found);
            }
        }
        counted_by.retain(|array, _| unit.module.size_of(array.allocated_type()) <= MAX_BYTES);
        // One index that stays variable keeps the whole array in memory.
        let all = counted_by.into_values().filter_map(Option::<Vec<_>>::from_iter);
        all.flatten().for_each(|found| found.set_hints(&[("llvm.loop.unroll.enable", None)]));
    }
    Ok(())
}

/// Whether the index of `address` is a counter that goes from zero to a small constant.
fn counts(found: &Loop, address: Value) -> bool {
    let is_counter = || {
        let (&[_, mut counter], [latch]) = (&address.operands()[..], &found.latches[..]) else {
            return None;
        };
        while counter.is(Opcode::LLVMZExt) || counter.is(Opcode::LLVMSExt) {
            counter = counter.operand(0);
        }
        found.header.phis().find(|&phi| phi == counter)?;
        let (next, (test, _)) = (counter.incoming_from(*latch)?, latch.conditional_branch()?);
        let steps = next.is(Opcode::LLVMAdd) && next.operand(1).as_u64() == Some(1);
        let starts_at_zero =
            counter.operands().iter().all(|&it| it == next || it.as_u64() == Some(0));
        let is_end = test.predicate().is_some() && [counter, next].contains(&test.operand(0));
        (steps && starts_at_zero && is_end && next.operand(0) == counter).then_some(())?;
        let size: usize = found.blocks.iter().map(|block| block.instructions().len()).sum();
        Some(test.operand(1).as_u64()?.checked_mul(size as u64)? <= MAX_INSTRUCTIONS)
    };
    !found.has_hint() && is_counter() == Some(true)
}
