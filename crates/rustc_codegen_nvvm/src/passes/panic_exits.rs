//! Lets a thread that panics exit instead of trapping, where no other thread can be waiting for it.
//!
//! A trap ends the context. An exit leaves it usable, but would leave a barrier, a warp operation
//! or a loop that polls an atomic short of a thread.

use std::collections::{HashMap, HashSet};

use cust_core::abi::marker;
use rustc_codegen_nvvm::Panics;

use crate::analysis::call_graph::CallGraph;
use crate::analysis::divergence::{Variation, find_branch};
use crate::analysis::live_flow::LiveFlow;
use crate::analysis::synchronisation::{needs_other_threads, observes_other_threads};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Predicate, Type, Value};
use crate::unit::Unit;

pub fn decide(unit: &mut Unit) -> Outcome {
    let mut kernels = unit.safe_kernels();
    kernels.retain(|&(_, entry)| !unit.is_unsafe(entry));
    if kernels.is_empty() || unit.options.panics == Panics::Trap {
        return Ok(());
    }
    let entries = kernels.iter().map(|&(_, entry)| entry).collect();
    let functions = Functions::new(entries, &CallGraph::new(&unit.module));
    for (index, entry) in kernels {
        let safe = unit.manifest.kernels[index].safe.as_mut().expect("a safe kernel");
        safe.survives_panic =
            !functions.below(entry).into_iter().chain([entry]).any(|it| functions.can_wait(it));
    }
    Ok(())
}

/// Answers the reporter's question, once the running kernel's number is known.
pub fn lower(unit: &mut Unit) -> Outcome {
    let word = Type::int(32);
    for call in unit.module.calls_of(marker::PANIC_EXITS) {
        let (builder, kernels) = (Builder::before(call), unit.manifest.kernels.iter().zip(0..));
        let surviving =
            kernels.filter(|(kernel, _)| kernel.safe.is_some_and(|it| it.survives_panic));
        let answer = surviving.fold(Type::int(1).zero(), |so_far, (_, index)| {
            let is_this =
                builder.compare(Predicate::LLVMIntEQ, call.operand(0), word.constant(index));
            builder.binary(Opcode::LLVMOr, so_far, is_this)
        });
        call.replace_with(answer);
    }
    Ok(())
}

/// What a function does itself, outside its panics.
struct Summary {
    flow: LiveFlow,
    needs_others: bool,
    observes_others: bool,
    callees: Vec<Value>,
}

struct Functions(HashMap<Value, Summary>);

impl Functions {
    /// Those that `open` can reach.
    fn new(mut open: Vec<Value>, graph: &CallGraph) -> Self {
        let mut summaries = HashMap::new();
        while let Some(function) = open.pop() {
            summaries.entry(function).or_insert_with(|| {
                let flow = LiveFlow::new(function);
                let instructions = flow.instructions();
                let mut callees = graph.callees(function).to_vec();
                callees.retain(|&callee| instructions.iter().any(|&it| may_call(it, callee)));
                open.extend(&callees);
                Summary {
                    needs_others: instructions.iter().any(|&it| needs_other_threads(it)),
                    observes_others: instructions.iter().any(|&it| observes_other_threads(it)),
                    flow,
                    callees,
                }
            });
        }
        Self(summaries)
    }

    /// `function`'s callees, at any depth.
    fn below(&self, function: Value) -> HashSet<Value> {
        let (mut seen, mut stack) = (HashSet::new(), vec![function]);
        while let Some(caller) = stack.pop() {
            stack.extend(self.0[&caller].callees.iter().filter(|&&callee| seen.insert(callee)));
        }
        seen
    }

    fn can_observe(&self, function: Value) -> bool {
        self.below(function).iter().chain([&function]).any(|it| self.0[it].observes_others)
    }

    fn can_wait(&self, function: Value) -> bool {
        let Summary { flow, needs_others, callees, .. } = &self.0[&function];
        if *needs_others || !self.can_observe(function) {
            return *needs_others;
        }
        let observers: Vec<_> = callees.iter().filter(|&&it| self.can_observe(it)).collect();
        let observes = |it| {
            observes_other_threads(it) || observers.iter().any(|&&callee| may_call(it, callee))
        };
        let polls = |branch: Block, controlled: &HashSet<Block>| {
            let mut instructions = controlled.iter().flat_map(|block| block.instructions());
            let is_loop = controlled.contains(&branch) && !only_retries(branch);
            (is_loop && instructions.any(observes)).then_some(())
        };
        self.below(function).contains(&function)
            || find_branch(function, flow, Variation::WithProgress, polls).is_some()
    }
}

fn may_call(call: Value, callee: Value) -> bool {
    call.callee() == Some(callee)
        || (call.is_indirect_call() && callee.content_type() == call.call_type())
}

/// Whether the branch repeats a compare-and-swap that failed, expecting what it found. Left alone,
/// that succeeds.
fn only_retries(branch: Block) -> bool {
    let uncast = |it: Value| if it.is(Opcode::LLVMBitCast) { it.operand(0) } else { it };
    let swap_of = |part: Value| part.is(Opcode::LLVMExtractValue).then(|| part.operand(0));
    let swap = swap_of(branch.terminator().operand(0));
    swap.filter(|swap| swap.is(Opcode::LLVMAtomicCmpXchg)).is_some_and(|swap| {
        let expected = uncast(swap.operand(1));
        expected.is(Opcode::LLVMPHI)
            && expected.operands().len() == 2
            && expected.operands().into_iter().any(|it| swap_of(uncast(it)) == Some(swap))
    })
}
