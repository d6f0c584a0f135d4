//! Gives a kernel a second body with no bounds checks and with 32-bit indices, behind one test of
//! its parameters and launch shape.
//!
//! [`Ranges`] works out what that test must be. It is the same for every thread, so all threads of
//! a block still meet at the same barriers. A launch that fails it runs the original body, where a
//! failing access is reported as ever. Checks that depend on loaded data stay in both.

mod launch_test;
mod narrowing;

use std::collections::HashMap;

use self::narrowing::Narrow;
use super::optimize::SIMPLIFY;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::pressure;
use crate::analysis::ranges::{Needs, Ranges};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::unit::Unit;

/// A second body costs compile time, and the test a few instructions. These many checks repay it;
/// one in a loop counts for all of them.
const WORTHWHILE_CHECKS: usize = 3;
const MAX_INSTRUCTIONS: usize = 20_000;
const REGISTERS_AT_FULL_OCCUPANCY: usize = 32;
/// Leaves ptxas the rest for addresses and for loads in flight.
const LEAN_WORDS: usize = 20;

pub fn run(unit: &mut Unit) -> Outcome {
    if unit.options.optimize {
        unit.module.kernels().into_iter().for_each(|kernel| specialise(kernel, unit));
    }
    Ok(())
}

fn specialise(kernel: Value, unit: &Unit) {
    // Loops get their test at the latch, and the short ones go.
    let prepare = format!(
        "loop-mssa(loop-rotate,licm<no-allowspeculation>),{SIMPLIFY},loop(loop-unroll-full),{SIMPLIFY}"
    );
    kernel.run_portable(&prepare);
    if kernel.instructions().len() > MAX_INSTRUCTIONS {
        return;
    }
    let mut ranges = Ranges::new(kernel);
    let (mut needs, mut passing, mut worth) = (Needs::default(), Vec::new(), 0);
    for block in ranges.blocks() {
        let Some((condition, successors)) = block.conditional_branch() else { continue };
        let [outcome, other] = successors.map(|successor| !successor.only_panics());
        if outcome != other
            && let Some(proof) = ranges.prove_branch(condition, outcome, block)
        {
            needs = needs.and(&proof);
            passing.push((block.terminator(), outcome));
            worth += if ranges.is_in_loop(block) { WORTHWHILE_CHECKS } else { 1 };
        }
    }
    if worth < WORTHWHILE_CHECKS {
        return;
    }
    let narrow = narrowing::find(&mut ranges, &mut needs);

    cap_registers(kernel, &mut ranges, &narrow, unit);

    let original = kernel.blocks();
    let copy_of = kernel.copy_blocks(&original);
    for (branch, outcome) in passing {
        copy_of[&branch].set_condition(Type::int(1).constant(outcome.into()));
    }
    narrow.apply(&copy_of);
    keep_loops_small(kernel);
    join(original[0], &copy_of, |builder| {
        launch_test::build(&needs, ranges.symbols(), builder, &unit.module)
    });
}

/// ptxas gives a kernel the registers of its hungrier body. Where the fast one is lean enough for
/// full occupancy, the other must make do with that, and spill if it has to.
fn cap_registers(kernel: Value, ranges: &mut Ranges, narrow: &Narrow, unit: &Unit) {
    let calls_out = |instruction: &Value| {
        instruction.called_function().is_some_and(|callee| !callee.is_declaration())
    };
    let mut blocks = ranges.blocks();
    blocks.retain(|block| !block.only_panics());
    let words = |value: Value| match value.ty() {
        // Uniform values stay in constant memory, and conditions in predicates.
        ty if ty == Type::void() || ty == Type::int(1) || ranges.is_uniform(value) => 0,
        _ if narrow.contains(value) => 1,
        // An address that only adds a constant is folded into the access.
        _ if value.is(Opcode::LLVMGetElementPtr)
            && value.operands()[1..].iter().all(|index| index.is_constant()) =>
        {
            0
        }
        ty => unit.module.size_of(ty).div_ceil(4) as usize,
    };
    let peak = pressure::peak(&blocks, words);
    if peak <= LEAN_WORDS
        && !kernel.instructions().iter().any(calls_out)
        && !kernel.has_property("nvvm.minctasm")
    {
        kernel.set_property("nvvm.maxnreg", &REGISTERS_AT_FULL_OCCUPANCY.to_string());
    }
}

/// The original body should not be what decides the kernel's size and registers.
fn keep_loops_small(kernel: Value) {
    for found in ControlFlow::new(kernel).loops() {
        let latches: Vec<Value> = found.latches.iter().map(|latch| latch.terminator()).collect();
        Value::set_loop_hint(&latches, "llvm.loop.unroll.disable", None);
    }
}

/// Starts the kernel with a block that holds its variables and picks one of the two bodies.
fn join(original: Block, copy_of: &HashMap<Value, Value>, test: impl FnOnce(&Builder) -> Value) {
    let start = original.insert_before("start");
    let mut builder = Builder::at_end(start);
    for variable in
        original.instructions().into_iter().filter(|instruction| instruction.is_alloca())
    {
        builder.take(variable);
        builder.take(copy_of[&variable]);
    }
    if let Some(located) =
        original.instructions().into_iter().find(|instruction| instruction.location().is_some())
    {
        builder = builder.located_like(located);
    }
    builder.branch(test(&builder), copy_of[&original.as_value()].as_block(), original);
}
