//! Proves that all threads of a safe kernel's block, or warp, reach each barrier together, and that
//! they give a shared tile's operations the same arguments.
//!
//! Everything that leads to a barrier is inlined first, so the proof concerns one function. It runs
//! before LLVM optimises, in every profile, and `verify_uniformity` checks the result again.

use std::collections::HashSet;

use cust_core::abi::marker;

use crate::analysis::call_graph::CallGraph;
use crate::analysis::divergence::{Stage, Variation, find_branch, varying_values};
use crate::analysis::live_flow::LiveFlow;
use crate::analysis::synchronisation::{Collective, Group, group_of};
use crate::diagnostic::{Diagnostic, Outcome, Span, outcome};
use crate::ir::{Block, Place, Value};
use crate::passes::llvm_passes::SIMPLIFY;
use crate::unit::Unit;

/// Past this many instructions, a kernel is refused and not inlined further.
const MAX_INSTRUCTIONS: usize = 100_000;

const CAUSE: &str = "depends on the thread's index, an atomic, or memory that the kernel can write";

pub fn run(unit: &mut Unit) -> Outcome {
    let (kernels, mut refusals) = (unit.typed_kernels(), Vec::new());
    let mut open: Vec<Value> = kernels.into_iter().map(|(_, entry)| entry).collect();
    // A dev build has simplified only once, which leaves the arguments of a tile's size in memory.
    let with_tiles = Vec::from_iter(
        unit.module.calls_of(marker::BLOCK_STORAGE).into_iter().map(Value::function),
    );
    for kernel in open.iter().filter(|it| !unit.options.optimize && with_tiles.contains(it)) {
        kernel.run_portable(SIMPLIFY);
    }
    while !open.is_empty() {
        let calls = Calls::new(unit);
        open.retain(|&kernel| match calls.next_step(kernel, unit) {
            Ok(to_inline) => {
                for call in &to_inline {
                    call.remove_attribute(Place::Function, "noinline");
                    call.add_attribute(Place::Function, "alwaysinline");
                }
                !to_inline.is_empty()
            }
            Err(refusal) => {
                refusals.extend(refusal);
                false
            }
        });
        if !open.is_empty() {
            unit.run("always-inline,globaldce");
            // Twice, since folding a branch can free more variables from memory.
            let simplify = format!("{SIMPLIFY},{SIMPLIFY}");
            open.iter().for_each(|&kernel| kernel.run_portable(&simplify));
        }
    }
    outcome(refusals)
}

struct Calls {
    graph: CallGraph,
    /// The functions that have a barrier or a warp operation themselves.
    synchronising: HashSet<Value>,
}

impl Calls {
    fn new(unit: &Unit) -> Self {
        let operations =
            unit.module.instructions().into_iter().filter(|&it| group_of(it).is_some());
        Self {
            graph: CallGraph::new(&unit.module),
            synchronising: operations.map(Value::function).collect(),
        }
    }

    fn synchronises(&self, function: Value) -> bool {
        !self.graph.reachable_from(function).is_disjoint(&self.synchronising)
    }

    fn is_recursive(&self, function: Value) -> bool {
        let mut callees = self.graph.callees(function).iter();
        callees.any(|&callee| self.graph.reachable_from(callee).contains(&function))
    }

    /// The calls to inline before trying again; none once the proof is complete.
    fn next_step(&self, kernel: Value, unit: &Unit) -> Outcome<Vec<Value>> {
        if !self.synchronises(kernel) {
            return Ok(Vec::new());
        }
        let mut leading = Vec::new();
        for call in kernel.instructions() {
            match call.called_function() {
                Some(callee) if !self.synchronises(callee) => {}
                Some(callee) if self.is_recursive(callee) => {
                    return Err(hidden(call, "recursion", unit).into());
                }
                Some(_) if call.has_attribute(Place::Function, "alwaysinline") => {
                    return Err(hidden(call, "a function that cannot be inlined", unit).into());
                }
                Some(_) => leading.push(call),
                None if call.is_indirect_call() => {
                    let fits = |target: &&Value| target.value_type() == call.call_type();
                    let mut targets = self.graph.callees(kernel).iter().filter(fits);
                    if targets.any(|&target| target.is_address_taken() && self.synchronises(target))
                    {
                        return Err(hidden(call, "a call through a pointer", unit).into());
                    }
                }
                None => {}
            }
        }
        if !leading.is_empty() {
            return Ok(leading);
        }
        if unit.is_unsafe(kernel) {
            return Ok(Vec::new());
        }
        let flow = LiveFlow::new(kernel);
        let branch =
            [Group::Block, Group::Warp].into_iter().find_map(|it| check(kernel, &flow, it, unit));
        let Some(refusal) = branch.or_else(|| check_arguments(kernel, &flow, unit)) else {
            return Ok(Vec::new());
        };
        // What a call returns counts as varying, so look inside before giving up.
        let mut opaque = flow.instructions();
        let has_room = opaque.len() < MAX_INSTRUCTIONS;
        opaque.retain(|call| {
            let can_inline = |callee: Value| !callee.is_declaration() && !self.is_recursive(callee);
            call.called_function().is_some_and(can_inline)
                && !call.has_attribute(Place::Function, "alwaysinline")
        });
        if has_room && !opaque.is_empty() { Ok(opaque) } else { Err(refusal.into()) }
    }
}

/// A branch at which the threads of `group` may diverge, and a collective of theirs that it controls.
pub fn divergent_collective(
    kernel: Value,
    flow: &LiveFlow,
    group: Group,
    stage: Stage,
) -> Option<(Value, Value)> {
    let first_operation = |_, controlled: &HashSet<Block>| {
        let blocks = flow.order.iter().filter(|block| controlled.contains(block));
        blocks.flat_map(|block| block.instructions()).find(|&it| group_of(it) == Some(group))
    };
    find_branch(kernel, flow, Variation::Within(group), stage, first_operation)
}

fn check(kernel: Value, flow: &LiveFlow, group: Group, unit: &Unit) -> Option<Diagnostic> {
    let (branch, operation) = divergent_collective(kernel, flow, group, Stage::Source)?;
    let (threads, what, remedy) = match group {
        Group::Block => {
            let is_matrix = Collective::of(operation) == Some(Collective::Converged);
            let what = if is_matrix { "matrix operation" } else { "barrier" };
            ("threads of a block", what, "`block.any(..)` or `block.broadcast(..)`")
        }
        Group::Warp => {
            ("lanes of a warp", "warp operation", "`warp.ballot(..)` or `warp.broadcast(..)`")
        }
    };
    let candidates =
        [branch, branch.operand(0), operation].into_iter().filter(|it| it.is_instruction());
    let mut located = candidates.filter(|&it| unit.user_frame(it).is_some());
    let mut error = Diagnostic::new(format!(
        "the {threads} may diverge at this branch, so that not all reach a {what}"
    ))
    .at(located.next().unwrap_or(branch), unit);
    if let Some(frame) = unit.user_frame(operation) {
        error = error.note(format!("the {what} is at {}", Span::from(frame)));
    }
    let cause = format!("the condition {CAUSE}");
    Some(error.note(cause).help(format!(
        "move the {what} out of the branch and above any early `return`, or branch on {remedy}"
    )))
}

/// The live calls that assert a value to be uniform, though it varies in this way.
pub fn varying_arguments(
    kernel: Value,
    flow: &LiveFlow,
    variation: Variation,
    stage: Stage,
) -> Vec<Value> {
    let is_marker = |it: Value| it.name() == marker::ASSERT_UNIFORM;
    let mut calls = flow.instructions();
    calls.retain(|call| call.called_function().is_some_and(is_marker));
    if !calls.is_empty() {
        let varying = varying_values(kernel, flow, variation, stage);
        calls.retain(|call| varying.contains(&call.operand(0)));
    }
    calls
}

/// Leaves only the assertions that optimisation could make false, for `verify_uniformity`.
pub fn drop_settled_assertions(unit: &mut Unit) -> Outcome {
    let mut kept = HashSet::new();
    for (_, kernel) in unit.typed_kernels().into_iter().filter(|&(_, it)| !unit.is_unsafe(it)) {
        let flow = LiveFlow::new(kernel);
        kept.extend(varying_arguments(kernel, &flow, Variation::WithContraction, Stage::Source));
    }
    let calls = unit.module.calls_of(marker::ASSERT_UNIFORM);
    calls.into_iter().filter(|call| !kept.contains(call)).for_each(Value::erase);
    Ok(())
}

/// Threads that disagreed on these would write the same element of a tile.
fn check_arguments(kernel: Value, flow: &LiveFlow, unit: &Unit) -> Option<Diagnostic> {
    let variation = Variation::Within(Group::Block);
    let call = *varying_arguments(kernel, flow, variation, Stage::Source).first()?;
    let error = Diagnostic::new(
        "the threads of a block may not agree on the tile or the numbers of this call",
    );
    let error = error.at(call, unit).note(format!("one of them {CAUSE}"));
    Some(error.help("pass a number through `block.broadcast(..)`, or use `block.cells(..)`"))
}

fn hidden(call: Value, how: &str, unit: &Unit) -> Diagnostic {
    Diagnostic::new(format!(
        "a safe kernel cannot reach a barrier or a warp operation through {how}"
    ))
    .at(call, unit)
    .note("there is then no proof that all threads reach it together")
    .help("use a loop and direct calls")
}
