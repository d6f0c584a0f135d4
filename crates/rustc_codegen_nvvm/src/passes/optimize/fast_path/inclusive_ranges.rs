//! Makes a loop over `start..=end` a counted loop.
//!
//! The iterator steps only while it is below `end`, so that it cannot overflow. That hides the trip
//! count from LLVM and from the range prover. But the loop goes round again only if it did step.

use crate::analysis::control_flow::{ControlFlow, Loop};
use crate::analysis::ranges::{Shape, ascending, shape};
use crate::ir::{Builder, Opcode, Predicate, Value};

/// Returns whether any loop changed. Each must have its test at its latch.
pub fn simplify(kernel: Value) -> bool {
    let loops = ControlFlow::new(kernel).loops();
    loops.iter().filter_map(simplify_loop).count() > 0
}

fn simplify_loop(found: &Loop) -> Option<()> {
    use Predicate::*;
    let [latch] = found.latches[..] else { return None };
    let (condition, [if_true, if_false]) = latch.conditional_branch()?;
    let repeats_on = if_true == found.header;
    let Shape::All(tests) = shape(condition, repeats_on) else { return None };
    let tests: Vec<_> = tests.iter().map(|&(test, outcome)| ascending(test, outcome)).collect();
    let [Some(strict), Some(loose)] = tests[..] else { return None };
    let (strict, loose) =
        if matches!(strict.0, LLVMIntULT | LLVMIntSLT) { (strict, loose) } else { (loose, strict) };
    let ((predicate, counter, end), (_, next, _)) = (strict, loose);
    let or_equal = if predicate == LLVMIntULT { LLVMIntULE } else { LLVMIntSLE };
    let is_inclusive = if_true != if_false
        && matches!(predicate, LLVMIntULT | LLVMIntSLT)
        && loose == (or_equal, next, end)
        && found.header.phis().any(|phi| phi == counter && phi.incoming_from(latch) == Some(next))
        && step_condition(next, counter).and_then(|it| ascending(it, true)) == Some(strict);
    is_inclusive.then_some(())?;

    let builder = Builder::before(latch.terminator());
    counter.replace_operand(next, builder.binary(Opcode::LLVMAdd, counter, end.ty().constant(1)));
    let test = match (repeats_on, predicate) {
        (true, _) => predicate,
        (false, LLVMIntULT) => LLVMIntUGE,
        (false, _) => LLVMIntSGE,
    };
    latch.terminator().set_condition(builder.compare(test, counter, end));
    Some(())
}

/// The condition, if `next` is `counter + 1` where that holds.
fn step_condition(next: Value, counter: Value) -> Option<Value> {
    let other_term = |sum: Value| match sum.is(Opcode::LLVMAdd).then(|| sum.operands())?[..] {
        [a, b] | [b, a] if a == counter => Some(b),
        _ => None,
    };
    if next.is(Opcode::LLVMSelect) {
        return (other_term(next.operand(1))?.as_u64() == Some(1)).then(|| next.operand(0));
    }
    let step = other_term(next).filter(|step| step.is(Opcode::LLVMZExt))?.operand(0);
    (step.ty().int_bits() == Some(1)).then_some(step)
}
