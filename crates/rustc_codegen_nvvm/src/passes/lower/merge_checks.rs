//! Gives a run of checks one branch, as LLVM's guard widening does.
//!
//! No load can move above a branch, so each check would make a thread wait for the loads before it.
//! A thread that fails goes through the checks one by one, and panics at the same one as before.

use std::collections::HashSet;

use crate::analysis::control_flow::{ControlFlow, post_order};
use crate::analysis::effects::{has_no_side_effect, is_speculatable};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::passes::optimize::fast_path::checks::Check;
use crate::unit::Unit;

/// All their indices are in registers at once.
const MAX_CHECKS: usize = 12;

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.module.defined_functions().into_iter().filter(|_| unit.options.optimize) {
        let (flow, mut merged) = (ControlFlow::new(function), HashSet::new());
        for &block in &flow.order {
            let Some(first) = Check::ending(block, &flow).filter(|_| !merged.contains(&block))
            else {
                continue;
            };
            let mut run = Run { checks: vec![first], body: Vec::new(), early: HashSet::new() };
            while run.checks.len() < MAX_CHECKS && run.extend(&flow).is_some() {}
            merged.extend(run.checks.iter().map(|check| check.block));
            if run.checks.len() > 1 {
                run.merge();
            }
        }
    }
    Ok(())
}

struct Run {
    checks: Vec<Check>,
    /// The instructions between the first check and the last.
    body: Vec<Value>,
    /// Those of them that a check or its panic needs.
    early: HashSet<Value>,
}

impl Run {
    fn extend(&mut self, flow: &ControlFlow) -> Option<()> {
        let [next, _] = self.checks.last()?.successors();
        let check = Check::ending(next, flow).filter(|_| flow.predecessors(next).len() == 1)?;
        let mut added = next.instructions();
        added.pop();
        added.iter().all(|&it| has_no_side_effect(it)).then_some(())?;

        let mut panic = Vec::new();
        post_order(check.successors()[1], &Block::successors, &mut HashSet::new(), &mut panic);
        let operands = panic.into_iter().flat_map(Block::instructions).flat_map(Value::operands);
        let mut needed: Vec<Value> = operands.chain([check.condition]).collect();
        let body: HashSet<Value> = self.body.iter().chain(&added).copied().collect();
        let mut early = self.early.clone();
        while let Some(value) = needed.pop() {
            if body.contains(&value) && early.insert(value) {
                is_speculatable(value).then_some(())?;
                needed.extend(value.operands());
            }
        }
        self.early = early;
        self.body.extend(added);
        self.checks.push(check);
        Some(())
    }

    /// The blocks of the checks keep only their branches, and become the way to the panics.
    fn merge(&self) {
        let (first, last) = (self.checks[0], self.checks[self.checks.len() - 1]);
        let ([second, first_panic], [onward, last_panic]) = (first.successors(), last.successors());
        let (branch, passed) = (first.block.terminator(), last.block.split_edge(onward));
        for &instruction in &self.body {
            let place =
                if self.early.contains(&instruction) { branch } else { passed.terminator() };
            Builder::before(place).located_like(instruction).take(instruction);
        }
        let (builder, flag) = (Builder::before(branch), Type::int(1));
        let passes = self.checks.iter().map(|check| {
            builder.binary(
                Opcode::LLVMXor,
                check.condition,
                flag.constant((!check.passes_on).into()),
            )
        });
        // A condition may be poison where an earlier one fails.
        let all = passes.reduce(|a, b| builder.select(a, b, flag.zero())).expect("two checks");

        let failed = first.block.split_edge(first_panic);
        let (jump, sides) = (failed.terminator(), [first_panic, second]);
        let [if_true, if_false] =
            [first.passes_on, !first.passes_on].map(|it| sides[usize::from(it)]);
        Builder::before(jump).branch(first.condition, if_true, if_false);
        let fails = builder.binary(Opcode::LLVMXor, all, flag.constant(1));
        builder.branch(fails, failed, passed).expect_second_successor();
        let last_branch = last.block.terminator();
        Builder::before(last_branch).jump(last_panic);
        [jump, branch, last_branch].into_iter().for_each(Value::erase);
    }
}
