//! Branches that panic one way, and what proves that they go the other.

use std::collections::HashMap;

use crate::analysis::ranges::{Needs, Ranges};
use crate::ir::{Block, Type, Value};

#[derive(Clone, Copy)]
pub struct Check {
    pub block: Block,
    pub condition: Value,
    /// The condition's value when all is well.
    pub passes_on: bool,
}

impl Check {
    pub fn ending(block: Block) -> Option<Self> {
        let (condition, successors) = block.conditional_branch()?;
        let [passes_on, other] = successors.map(|successor| !successor.only_panics());
        (passes_on != other).then_some(Self { block, condition, passes_on })
    }

    pub fn remove_from_copy(self, copy_of: &HashMap<Value, Value>) {
        copy_of[&self.block.terminator()]
            .set_condition(Type::int(1).constant(self.passes_on.into()));
    }
}

#[derive(Default)]
pub struct Checks {
    /// These pass wherever `needs` are met.
    pub proved: Vec<Check>,
    pub needs: Needs,
    pub unproved: Vec<Check>,
}

impl Checks {
    pub fn prove(ranges: &mut Ranges) -> Self {
        let mut checks = Self::default();
        for check in ranges.blocks().into_iter().filter_map(Check::ending) {
            match ranges.prove_branch(check.condition, check.passes_on, check.block) {
                Some(proof) => {
                    checks.needs = checks.needs.and(&proof);
                    checks.proved.push(check);
                }
                None => checks.unproved.push(check),
            }
        }
        checks
    }
}
