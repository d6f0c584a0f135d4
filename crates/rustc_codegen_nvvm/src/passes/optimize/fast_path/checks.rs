//! Branches that panic one way, and what proves that they go the other.

use std::collections::HashMap;

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::ranges::{Preconditions, Ranges, ascending};
use crate::ir::{Block, Opcode, Predicate, Type, Value};

#[derive(Clone, Copy)]
pub struct Check {
    pub block: Block,
    pub condition: Value,
    /// The condition's value when all is well.
    pub passes_on: bool,
}

impl Check {
    pub fn ending(block: Block, flow: &ControlFlow) -> Option<Self> {
        let (condition, successors) = block.conditional_branch()?;
        let [passes_on, other] = successors.map(|successor| !flow.only_panics(successor));
        (passes_on != other).then_some(Self { block, condition, passes_on })
    }

    /// Where it goes if it passes, and where if it fails.
    pub fn successors(self) -> [Block; 2] {
        let (_, [if_true, if_false]) = self.block.conditional_branch().expect("a check branches");
        if self.passes_on { [if_true, if_false] } else { [if_false, if_true] }
    }

    pub fn as_index_and_len(self) -> Option<(Value, Value)> {
        match ascending(self.condition, self.passes_on)? {
            (Predicate::LLVMIntULT, index, len) => {
                Some((if index.is(Opcode::LLVMZExt) { index.operand(0) } else { index }, len))
            }
            _ => None,
        }
    }

    pub fn remove_from_copy(self, copy_of: &HashMap<Value, Value>) {
        copy_of[&self.block.terminator()]
            .set_condition(Type::int(1).constant(self.passes_on.into()));
    }
}

#[derive(Default)]
pub struct Checks {
    /// These pass wherever `preconditions` are met.
    pub proved: Vec<Check>,
    pub preconditions: Preconditions,
    pub unproved: Vec<Check>,
}

impl Checks {
    pub fn prove(ranges: &mut Ranges) -> Self {
        let mut checks = Self::default();
        let all = ranges.blocks().into_iter().filter_map(|it| Check::ending(it, ranges.flow()));
        for check in all.collect::<Vec<_>>() {
            if let Some((index, len)) = check.as_index_and_len() {
                ranges.try_invariant(index, len);
            }
            match ranges.prove_branch(check.condition, check.passes_on, check.block) {
                Some(proof) => {
                    checks.preconditions = checks.preconditions.and(&proof);
                    checks.proved.push(check);
                }
                None => checks.unproved.push(check),
            }
        }
        checks
    }
}
