//! Finds where a thread can wait for another: at a collective, or in a loop that polls memory.

use std::collections::{HashMap, HashSet};

use super::call_graph::CallGraph;
use super::divergence::{Stage, Variation, find_branch};
use super::live_flow::LiveFlow;
use super::synchronisation::{is_collective, observes_other_threads};
use crate::ir::{Block, Opcode, Value};

/// A loop whose end depends on what another thread writes.
pub struct SpinLoop {
    /// The first instruction that reads such memory.
    pub poll: Value,
    /// The branch that can leave the loop.
    pub branch: Value,
    pub blocks: Vec<Block>,
}

/// What a function does itself, outside its panics.
struct Summary {
    flow: LiveFlow,
    needs_others: bool,
    observes_others: bool,
    callees: Vec<Value>,
}

pub struct Functions(HashMap<Value, Summary>);

impl Functions {
    /// Those that `open` can reach.
    pub fn new(mut open: Vec<Value>, graph: &CallGraph) -> Self {
        let mut summaries = HashMap::new();
        while let Some(function) = open.pop() {
            summaries.entry(function).or_insert_with(|| {
                let flow = LiveFlow::new(function);
                let instructions = flow.instructions();
                let mut callees = graph.callees(function).to_vec();
                callees.retain(|&callee| instructions.iter().any(|&it| may_call(it, callee)));
                open.extend(&callees);
                Summary {
                    needs_others: instructions.iter().any(|&it| is_collective(it)),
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

    /// `function`, and its callees at any depth.
    pub fn reached_from(&self, function: Value) -> impl Iterator<Item = Value> {
        self.below(function).into_iter().chain([function])
    }

    pub fn contains(&self, function: Value) -> bool {
        self.0.contains_key(&function)
    }

    fn can_observe(&self, function: Value) -> bool {
        self.reached_from(function).any(|it| self.0[&it].observes_others)
    }

    /// Whether `function` or a callee has a barrier or a warp operation.
    pub fn has_collective(&self, function: Value) -> bool {
        self.reached_from(function).any(|it| self.0[&it].needs_others)
    }

    /// Those of `function` itself, outside its panics.
    pub fn instructions(&self, function: Value) -> Vec<Value> {
        self.0[&function].flow.instructions()
    }

    pub fn spin_loops(&self, function: Value) -> Vec<SpinLoop> {
        let (Summary { flow, callees, .. }, mut found) = (&self.0[&function], Vec::new());
        if !self.can_observe(function) {
            return found;
        }
        let observers: Vec<_> = callees.iter().filter(|&&it| self.can_observe(it)).collect();
        let observes = |&it: &Value| {
            observes_other_threads(it) || observers.iter().any(|&&callee| may_call(it, callee))
        };
        find_branch(
            function,
            flow,
            Variation::WithProgress,
            Stage::Source,
            |branch, controlled| {
                let is_in_loop = |block: &Block| flow.reachable(*block, None).contains(&branch);
                if repeats_alone(branch, controlled, flow) {
                    let in_order = flow.order.iter().copied().filter(|it| controlled.contains(it));
                    let blocks: Vec<Block> = in_order.filter(is_in_loop).collect();
                    let poll = blocks.iter().flat_map(|block| block.instructions()).find(observes);
                    found.extend(poll.map(|poll| SpinLoop {
                        poll,
                        branch: branch.terminator(),
                        blocks,
                    }));
                }
                None::<()>
            },
        );
        found
    }
}

fn may_call(call: Value, callee: Value) -> bool {
    call.callee() == Some(callee)
        || (call.is_indirect_call() && callee.value_type() == call.call_type())
}

/// Whether `branch` can run again, by way of the blocks that it controls, while no other thread writes.
/// In a lock-free loop it cannot, since each retry then succeeds.
fn repeats_alone(branch: Block, controlled: &HashSet<Block>, flow: &LiveFlow) -> bool {
    let (mut seen, mut stack) = (HashSet::new(), vec![branch]);
    while let Some(block) = stack.pop() {
        let on_success = is_retry(block, flow).then(|| block.successors()[0]);
        let next =
            flow.successors(block).iter().filter(|&&it| on_success.is_none_or(|to| to == it));
        stack.extend(next.filter(|&&it| controlled.contains(&it) && seen.insert(it)));
    }
    seen.contains(&branch)
}

/// Whether `branch` tests the success of a compare-and-swap that, after a failure, expects what is there now.
fn is_retry(branch: Block, flow: &LiveFlow) -> bool {
    let uncast = |it: Value| if it.is(Opcode::LLVMBitCast) { it.operand(0) } else { it };
    let swap_of = |part: Value| part.is(Opcode::LLVMExtractValue).then(|| part.operand(0));
    let (test, successors) = (branch.terminator(), branch.successors());
    let (true, &[_, failure]) = (test.is(Opcode::LLVMBr), &successors[..]) else { return false };
    let Some(swap) = swap_of(test.operand(0)).filter(|it| it.is(Opcode::LLVMAtomicCmpXchg)) else {
        return false;
    };
    let is_on_each_retry = |block: Block| {
        failure == block
            || flow.is_live(failure)
                && failure != swap.block()
                && !flow.reachable(failure, Some(block)).contains(&swap.block())
    };
    let expected = uncast(swap.operand(1));
    if expected.is(Opcode::LLVMLoad) {
        let is_fresh = expected.block() == swap.block() || is_on_each_retry(expected.block());
        return expected.is_atomic() && expected.operand(0) == swap.operand(0) && is_fresh;
    }
    let brings_what_was_found = |(value, from): (Value, Block)| {
        swap_of(uncast(value)) == Some(swap)
            && if from == branch { failure == expected.block() } else { is_on_each_retry(from) }
    };
    expected.is(Opcode::LLVMPHI)
        && expected.operands().len() == 2
        && expected.incoming().into_iter().any(brings_what_was_found)
}
