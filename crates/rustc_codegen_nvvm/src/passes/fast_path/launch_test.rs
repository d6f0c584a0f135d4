//! The test at a kernel's start that settles a proof's needs.
//!
//! It works on 32-bit factors and 64-bit sums. Any product that passes 2^31 fails the test, so the
//! sums cannot overflow where they matter.

use std::collections::{BTreeMap, HashMap};

use crate::analysis::polynomial::{Monomial, Polynomial, Var};
use crate::analysis::ranges::{Needs, ROOMY, SYMBOL_LIMIT, Symbol};
use crate::ir::{Builder, Module, Opcode, Predicate, Type, Value};

/// Emits the test and returns its result.
pub fn build(needs: &Needs, symbols: &[Symbol], builder: &Builder, module: &Module) -> Value {
    let mut test =
        Test { symbols, builder, module, products: BTreeMap::new(), copies: HashMap::new() };
    let wide = Type::int(64);
    for &symbol in &needs.small {
        test.product(&[symbol]);
    }
    let sums: Vec<Value> = strongest(needs, symbols).iter().map(|need| test.sum(need)).collect();
    let or = |a, b| builder.binary(Opcode::LLVMOr, a, b);
    let all_products = test.products.into_values().fold(wide.zero(), or);
    let are_small =
        builder.compare(Predicate::LLVMIntULT, all_products, wide.constant(SYMBOL_LIMIT as u64));
    let none_negative =
        builder.compare(Predicate::LLVMIntSGE, sums.into_iter().fold(wide.zero(), or), wide.zero());
    builder.binary(Opcode::LLVMAnd, are_small, none_negative)
}

/// A few polynomials that imply all the needs.
fn strongest(needs: &Needs, symbols: &[Symbol]) -> Vec<Polynomial> {
    let range = |variable| match variable {
        Var::Symbol(index) => symbols[index as usize].range(),
        Var::Atom(_) => unreachable!("needs are about symbols"),
    };
    let (roomy, mut tight): (Vec<_>, Vec<_>) =
        needs.at_least_zero.iter().cloned().partition(|need| need.coefficient(&[]) >= ROOMY);
    // One bound for all the roomy ones, with the worst factor of each term. It halves or quarters
    // the sizes that take the fast body, and keeps the test short.
    let mut worst: BTreeMap<Monomial, i128> = BTreeMap::new();
    for (monomial, factor) in roomy
        .iter()
        .flat_map(Polynomial::terms)
        .filter(|(monomial, factor)| monomial.is_empty() || *factor < 0)
    {
        worst.entry(monomial.clone()).and_modify(|old| *old = factor.min(*old)).or_insert(factor);
    }
    tight.push(worst.into_iter().collect());

    let implies = |strong: &Polynomial, weak: &Polynomial| {
        (weak.clone() - strong.clone()).minimum(range) >= 0
    };
    let mut kept: Vec<Polynomial> = Vec::new();
    for need in tight {
        if need.minimum(range) < 0 && !kept.iter().any(|old| implies(old, &need)) {
            kept.retain(|old| !implies(&need, old));
            kept.push(need);
        }
    }
    kept
}

struct Test<'a> {
    symbols: &'a [Symbol],
    builder: &'a Builder,
    module: &'a Module,
    /// Each symbol and product so far, in 64 bits. All must be small.
    products: BTreeMap<Monomial, Value>,
    copies: HashMap<Value, Value>,
}

impl Test<'_> {
    fn sum(&mut self, polynomial: &Polynomial) -> Value {
        let wide = Type::int(64);
        polynomial.terms().fold(wide.zero(), |sum, (monomial, factor)| {
            let term = self.builder.binary(
                Opcode::LLVMMul,
                self.product(monomial),
                wide.constant(factor as u64),
            );
            self.builder.binary(Opcode::LLVMAdd, sum, term)
        })
    }

    /// Its low 32 bits, extended, which is all of it if the test passes.
    fn product(&mut self, monomial: &[Var]) -> Value {
        let wide = Type::int(64);
        let Some((&last, others)) = monomial.split_last() else { return wide.constant(1) };
        let whole = match (self.products.get(monomial), last) {
            (Some(&known), _) => known,
            (None, Var::Symbol(index)) if others.is_empty() => {
                self.symbol(self.symbols[index as usize])
            }
            (None, _) => {
                self.builder.binary(Opcode::LLVMMul, self.product(others), self.product(&[last]))
            }
        };
        self.products.insert(monomial.to_vec(), whole);
        self.builder.binary(Opcode::LLVMAnd, whole, wide.constant(u32::MAX.into()))
    }

    fn symbol(&mut self, symbol: Symbol) -> Value {
        let value = match symbol {
            Symbol::Dimension(name, _) => self.builder.call(
                self.module.declare(&Symbol::reader(name), Type::function(Type::int(32), &[])),
                &[],
            ),
            // It may be poison here, outside the branch that guarded it.
            Symbol::Value(value) => self.builder.freeze(self.recompute(value)),
        };
        self.builder.cast(Opcode::LLVMZExt, value, Type::int(64))
    }

    fn recompute(&mut self, value: Value) -> Value {
        if !value.is_instruction() {
            return value;
        }
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let operands: Vec<Value> =
            value.operands().into_iter().map(|operand| self.recompute(operand)).collect();
        let copy = self.builder.copy(value);
        operands
            .into_iter()
            .enumerate()
            .for_each(|(index, operand)| copy.set_operand(index, operand));
        self.copies.insert(value, copy);
        copy
    }
}
