//! Proves things about a kernel's integers, given conditions on its launch.
//!
//! Each integer is a polynomial over *symbols* (parameters and launch dimensions) and *atoms*
//! (thread indices, loop counters, loads), modulo its width. Branches and loops give *facts*,
//! polynomials that are at least zero. To prove `index < len`, the atoms are eliminated one by one
//! through facts, and what is left mentions only symbols: for a row-major matrix, `len - rows *
//! columns >= 0`. Such remainders are the [`Preconditions`], which the kernel's entry check
//! evaluates for all threads.
//!
//! The same works for one loop, with all that comes from outside it as symbols.
//!
//! Every variable is at least zero, except a choice atom, which stands for one of several
//! polynomials. Every symbol that a proof uses is below 2^31, which is one of its preconditions.

mod addresses;
mod conditions;
mod expressions;
mod loops;
mod prove;
mod symbols;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::control_flow::{ControlFlow, Loop};
use super::polynomial::{Polynomial, Var};
use crate::ir::{Block, Value};

pub use conditions::{Shape, ascending, negated, shape};
pub use symbols::{SYMBOL_LIMIT, Symbol};

/// A precondition with at least this constant only asks that values fit in their type.
pub const TYPE_RANGE: i128 = 1 << 30;

/// What must be true of the launch for a proof to hold.
#[derive(Clone, Debug, Default)]
pub struct Preconditions {
    /// These must be below [`SYMBOL_LIMIT`].
    pub small: BTreeSet<Var>,
    /// These polynomials over symbols must be at least zero.
    pub at_least_zero: BTreeSet<Polynomial>,
}

impl Preconditions {
    pub fn and(mut self, other: &Self) -> Self {
        self.small.extend(&other.small);
        self.at_least_zero.extend(other.at_least_zero.iter().cloned());
        self
    }
}

/// A polynomial, and the preconditions under which it says what it is meant to.
#[derive(Clone, Debug, Default)]
struct Claim {
    polynomial: Polynomial,
    preconditions: Preconditions,
}

impl Claim {
    fn plain(polynomial: impl Into<Polynomial>) -> Self {
        Self { polynomial: polynomial.into(), preconditions: Preconditions::default() }
    }

    fn map(self, change: impl FnOnce(Polynomial) -> Polynomial) -> Self {
        Self { polynomial: change(self.polynomial), ..self }
    }

    fn with(
        self,
        other: &Self,
        combine: impl FnOnce(Polynomial, Polynomial) -> Polynomial,
    ) -> Self {
        Self {
            polynomial: combine(self.polynomial, other.polynomial.clone()),
            preconditions: self.preconditions.and(&other.preconditions),
        }
    }

    fn assuming(self, preconditions: &Preconditions) -> Self {
        Self { preconditions: self.preconditions.and(preconditions), ..self }
    }
}

/// A claim that its polynomial is at least zero.
#[derive(Clone, Debug)]
struct Fact {
    claim: Claim,
    /// It comes from a check that passed, so it says what the data allow and not what the code does.
    is_from_check: bool,
}

impl From<Claim> for Fact {
    fn from(claim: Claim) -> Self {
        Self { claim, is_from_check: false }
    }
}

/// The facts at some point in the code, outermost first.
type Facts = Vec<Rc<Fact>>;

#[derive(Clone, Default)]
struct Atom {
    /// What holds wherever it is defined.
    facts: Facts,
    /// For a choice: each polynomial that it may stand for, with what holds in that case.
    cases: Vec<(Claim, Facts)>,
}

pub struct Ranges {
    flow: ControlFlow,
    /// The loop that is analysed, or `None` for the whole kernel.
    scope: Option<Rc<Loop>>,
    loops: HashMap<Block, Rc<Loop>>,
    /// The atom of each instruction and loop header, in the order of the code.
    atom_of: HashMap<Value, Var>,
    atoms: HashMap<Var, Rc<Atom>>,
    symbols: Vec<Symbol>,
    uniform: HashMap<Value, bool>,
    expressions: HashMap<Value, Claim>,
    facts: HashMap<Block, Facts>,
    /// Counts down during one proof, which keeps compile time linear.
    steps_left: u32,
}

impl Ranges {
    pub fn of_kernel(kernel: Value) -> Self {
        let flow = ControlFlow::new(kernel);
        let loops = flow.loops().into_iter().map(|found| (found.header, Rc::new(found))).collect();
        let in_order = flow
            .order
            .iter()
            .flat_map(|block| [vec![block.as_value()], block.instructions()].concat());
        let atom_of = in_order
            .zip(symbols::FIRST_FREE_ATOM..)
            .map(|(value, rank)| (value, Var::Atom(rank)))
            .collect();
        let mut ranges = Self {
            flow,
            scope: None,
            loops,
            atom_of,
            atoms: HashMap::new(),
            symbols: Vec::new(),
            uniform: HashMap::new(),
            expressions: HashMap::new(),
            facts: HashMap::new(),
            steps_left: 0,
        };
        ranges.add_launch_variables(kernel);
        ranges
    }

    pub fn of_loop(kernel: Value, header: Block) -> Self {
        let ranges = Self::of_kernel(kernel);
        Self { scope: Some(ranges.loops[&header].clone()), ..ranges }
    }

    pub fn flow(&self) -> &ControlFlow {
        &self.flow
    }

    /// The reachable blocks of the kernel or loop, each after those that dominate it.
    pub fn blocks(&self) -> Vec<Block> {
        self.flow.order.iter().copied().filter(|&block| self.is_in_scope(block)).collect()
    }

    fn is_in_scope(&self, block: Block) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.blocks.contains(&block))
    }

    /// Whether `value` is defined before the kernel or loop starts.
    pub fn is_invariant(&self, value: Value) -> bool {
        !value.is_instruction() || !self.is_in_scope(value.block())
    }

    pub fn is_loop_counter(&self, variable: Var) -> bool {
        self.loops.keys().any(|header| self.atom_of[&header.as_value()] == variable)
    }

    pub fn is_in_loop(&self, block: Block) -> bool {
        self.loops.values().any(|found| found.blocks.contains(&block))
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The preconditions under which `condition` is always `outcome` at the end of `block`.
    pub fn prove_branch(
        &mut self,
        condition: Value,
        outcome: bool,
        block: Block,
    ) -> Option<Preconditions> {
        let facts = self.facts_in(block);
        self.prove_condition(condition, outcome, &facts)
    }

    /// The preconditions under which an invariant integer is not zero.
    pub fn prove_positive(&mut self, value: Value) -> Option<Preconditions> {
        let value = self.unsigned(value, &Facts::new())?;
        self.prove(value.map(|it| it - 1), &Facts::new())
    }

    /// The preconditions under which an integer, read as signed, fits in 32 bits wherever it is
    /// defined; and whether they also keep it from being negative.
    pub fn prove_narrow(&mut self, value: Value) -> Option<(Preconditions, bool)> {
        let facts =
            if value.is_instruction() { self.facts_in(value.block()) } else { Facts::new() };
        let expression = self.expression(value);
        let narrow = self.within(expression, -(1 << 31), 1 << 31, &facts)?;
        let sign = self
            .prove(narrow.clone(), &facts)
            .filter(|sign| sign.at_least_zero == narrow.preconditions.at_least_zero);
        Some(sign.map_or((narrow.preconditions, false), |preconditions| (preconditions, true)))
    }
}
