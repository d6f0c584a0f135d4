//! Branch conditions, both ways: as facts where they held, and as goals to prove.

use std::rc::Rc;

use super::expressions::{is_analysable, modulus};
use super::{Claim, Fact, Facts, Preconditions, Ranges};
use crate::analysis::polynomial::Polynomial;
use crate::ir::{Block, Opcode, Predicate, Value};

/// A condition taken apart.
pub enum Shape {
    All(Vec<(Value, bool)>),
    Any(Vec<(Value, bool)>),
    Comparison(Predicate, Value, Value),
    Opaque,
}

pub fn shape(condition: Value, outcome: bool) -> Shape {
    use Opcode::*;
    let constant = |index| condition.operand(index).as_u64();
    let (is_and, other) = match condition.opcode() {
        Some(LLVMICmp) if is_analysable(condition.operand(0)) => {
            let predicate = condition.predicate().expect("a comparison");
            let predicate = if outcome { predicate } else { negated(predicate) };
            return Shape::Comparison(predicate, condition.operand(0), condition.operand(1));
        }
        Some(LLVMXor) if constant(1) == Some(1) => return shape(condition.operand(0), !outcome),
        Some(LLVMAnd) => (true, 1),
        Some(LLVMOr) => (false, 1),
        Some(LLVMSelect) if constant(2) == Some(0) => (true, 1),
        Some(LLVMSelect) if constant(1) == Some(1) => (false, 2),
        _ => return Shape::Opaque,
    };
    let parts = vec![(condition.operand(0), outcome), (condition.operand(other), outcome)];
    if is_and == outcome { Shape::All(parts) } else { Shape::Any(parts) }
}

pub fn negated(predicate: Predicate) -> Predicate {
    use Predicate::*;
    let pairs = [
        (LLVMIntEQ, LLVMIntNE),
        (LLVMIntULT, LLVMIntUGE),
        (LLVMIntULE, LLVMIntUGT),
        (LLVMIntSLT, LLVMIntSGE),
        (LLVMIntSLE, LLVMIntSGT),
    ];
    let mut both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    both_ways.find(|(from, _)| *from == predicate).expect("all ten are listed").1
}

/// `low + gap <= high`, where both are read as numbers from `floor` up to `floor + modulus`.
pub struct Order {
    pub low: Claim,
    pub high: Claim,
    pub gap: i128,
    pub floor: i128,
    pub ceiling: i128,
}

impl Order {
    /// At least zero exactly where the order holds between the polynomials.
    pub fn slack(&self) -> Claim {
        self.high.clone().with(&self.low, |high, low| high - low - self.gap)
    }
}

/// A comparison with its smaller side first.
pub fn ascending(test: Value, outcome: bool) -> Option<(Predicate, Value, Value)> {
    use Predicate::*;
    let Shape::Comparison(predicate, a, b) = shape(test, outcome) else { return None };
    Some(match predicate {
        LLVMIntUGT => (LLVMIntULT, b, a),
        LLVMIntUGE => (LLVMIntULE, b, a),
        LLVMIntSGT => (LLVMIntSLT, b, a),
        LLVMIntSGE => (LLVMIntSLE, b, a),
        _ => (predicate, a, b),
    })
}

impl Ranges {
    /// `None` for an equality or inequality.
    pub(super) fn order(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Order> {
        use Predicate::*;
        let (low, high, gap) = match predicate {
            LLVMIntULT | LLVMIntSLT => (a, b, 1),
            LLVMIntULE | LLVMIntSLE => (a, b, 0),
            LLVMIntUGT | LLVMIntSGT => (b, a, 1),
            LLVMIntUGE | LLVMIntSGE => (b, a, 0),
            LLVMIntEQ | LLVMIntNE => return None,
        };
        let is_signed = matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
        let floor = if is_signed { -modulus(a) / 2 } else { 0 };
        let [low, high] = [low, high].map(|side| {
            if is_signed { self.expression(side) } else { self.unsigned_expression(side) }
        });
        Some(Order { low, high, gap, floor, ceiling: floor + modulus(a) })
    }

    /// The preconditions under which the machine's comparison, having held, holds of the
    /// polynomials too.
    ///
    /// Wrapping matters only where it makes `low` look smaller or `high` larger than they are.
    pub(super) fn prove_no_wrap(&mut self, order: &Order, facts: &Facts) -> Option<Preconditions> {
        let below_ceiling =
            self.prove(order.low.clone().map(|low| -low + (order.ceiling - 1)), facts)?;
        Some(
            below_ceiling
                .and(&self.prove(order.high.clone().map(|high| high - order.floor), facts)?),
        )
    }

    pub(super) fn facts_in(&mut self, block: Block) -> Facts {
        if !self.is_in_scope(block) {
            return Facts::new();
        }
        if let Some(known) = self.facts.get(&block) {
            return known.clone();
        }
        let facts = match *self.flow.predecessors(block) {
            [only] => self.facts_on_edge(only, block),
            _ => self
                .flow
                .immediate_dominator(block)
                .map(|above| self.facts_in(above))
                .unwrap_or_default(),
        };
        self.facts.insert(block, facts.clone());
        // The loop's own facts need expressions in the loop, which ask for the facts so far.
        let facts = [facts, self.loop_facts(block)].concat();
        self.facts.insert(block, facts.clone());
        facts
    }

    pub(super) fn facts_on_edge(&mut self, from: Block, to: Block) -> Facts {
        let mut facts = self.facts_in(from);
        if let Some((condition, [if_true, if_false])) =
            from.conditional_branch().filter(|(_, [a, b])| a != b)
        {
            let is_from_check =
                self.flow.only_panics(if to == if_true { if_false } else { if_true });
            let new = self.facts_from(condition, to == if_true, &facts);
            facts.extend(
                new.iter().map(|fact| Rc::new(Fact { claim: fact.claim.clone(), is_from_check })),
            );
        }
        facts
    }

    /// What follows from `condition` being `outcome`, where `known` holds.
    pub(super) fn facts_from(&mut self, condition: Value, outcome: bool, known: &Facts) -> Facts {
        match shape(condition, outcome) {
            Shape::All(parts) => {
                parts.into_iter().fold(Facts::new(), |mut new, (part, outcome)| {
                    new.extend(self.facts_from(part, outcome, &[&known[..], &new].concat()));
                    new
                })
            }
            Shape::Comparison(predicate, a, b) => {
                self.facts_from_comparison(predicate, a, b, known)
            }
            Shape::Any(_) | Shape::Opaque => Facts::new(),
        }
    }

    pub(super) fn facts_from_comparison(
        &mut self,
        predicate: Predicate,
        a: Value,
        b: Value,
        known: &Facts,
    ) -> Facts {
        use Predicate::*;
        let mut claims = Vec::new();
        if let Some(order) = self.order(predicate, a, b) {
            if let Some(preconditions) = self.prove_no_wrap(&order, known) {
                claims.push(order.slack().assuming(&preconditions));
                // `x - 1 < 5` also says that `x - 1` did not wrap below zero.
                let may_be_negative =
                    order.floor == 0 && order.low.polynomial.terms().any(|(_, factor)| factor < 0);
                if may_be_negative
                    && let Some(preconditions) = self.prove_far_from_wrapping(&order, known)
                {
                    claims.push(order.low.assuming(&preconditions));
                }
            }
        } else if predicate == LLVMIntEQ {
            return [LLVMIntULE, LLVMIntUGE]
                .into_iter()
                .flat_map(|half| self.facts_from_comparison(half, a, b, known))
                .collect();
        } else {
            let difference = self.expression(a).with(&self.expression(b), |a, b| a - b);
            for side in [difference.clone(), difference.map(|it| -it)] {
                let preconditions = self.prove(side.clone(), known).filter(|preconditions| {
                    preconditions.at_least_zero == side.preconditions.at_least_zero
                });
                claims.extend(
                    preconditions
                        .map(|preconditions| side.map(|it| it - 1).assuming(&preconditions)),
                );
            }
        }
        let mut facts: Facts = claims.into_iter().map(|claim| Rc::new(claim.into())).collect();
        // LLVM writes `x < n && y < n` as `max(x, y) < n`.
        for (maximum, is_low_side) in [
            (a, matches!(predicate, LLVMIntULT | LLVMIntULE)),
            (b, matches!(predicate, LLVMIntUGT | LLVMIntUGE)),
        ] {
            if is_low_side && maximum.intrinsic().is_some_and(|name| name.starts_with("umax.")) {
                for part in maximum.arguments() {
                    let (a, b) = if maximum == a { (part, b) } else { (a, part) };
                    facts.extend(self.facts_from_comparison(predicate, a, b, known));
                }
            }
        }
        facts
    }

    /// A slightly negative `low` would be read as more than half the range, which `high` is not.
    fn prove_far_from_wrapping(&mut self, order: &Order, facts: &Facts) -> Option<Preconditions> {
        let half = order.ceiling / 2;
        let low_is_near = self.prove(order.low.clone().map(|low| low + half), facts)?;
        Some(low_is_near.and(&self.within(order.high.clone(), 0, half, facts)?.preconditions))
    }

    pub(super) fn prove_condition(
        &mut self,
        condition: Value,
        outcome: bool,
        facts: &Facts,
    ) -> Option<Preconditions> {
        use Predicate::*;
        let by_parts = match shape(condition, outcome) {
            Shape::All(parts) => parts.into_iter().try_fold(
                Preconditions::default(),
                |preconditions, (part, outcome)| {
                    Some(preconditions.and(&self.prove_condition(part, outcome, facts)?))
                },
            ),
            Shape::Any(parts) => parts
                .into_iter()
                .find_map(|(part, outcome)| self.prove_condition(part, outcome, facts)),
            Shape::Comparison(LLVMIntNE, a, b) => [LLVMIntUGT, LLVMIntULT]
                .into_iter()
                .find_map(|order| self.prove_comparison(order, a, b, facts)),
            Shape::Comparison(predicate, a, b) => self.prove_comparison(predicate, a, b, facts),
            Shape::Opaque => None,
        };
        by_parts.or_else(|| {
            // Whatever it is, the entry check can evaluate it as it stands.
            let flag = self.is_uniform(condition).then(|| self.symbol_for(condition))?;
            let Claim { polynomial, mut preconditions } = flag;
            preconditions.at_least_zero.insert(if outcome { polynomial - 1 } else { -polynomial });
            Some(preconditions)
        })
    }

    fn prove_comparison(
        &mut self,
        predicate: Predicate,
        a: Value,
        b: Value,
        facts: &Facts,
    ) -> Option<Preconditions> {
        let order = self.order(predicate, a, b)?;
        let above_floor = self.prove(order.low.clone().map(|low| low - order.floor), facts)?;
        let below_ceiling = self.prove(
            order.high.clone().map(|high| Polynomial::from(order.ceiling - 1) - high),
            facts,
        )?;
        Some(self.prove(order.slack(), facts)?.and(&above_floor).and(&below_ceiling))
    }
}
