//! Addresses as polynomials that equal them modulo 2^64, so that their differences can be seen.

use std::collections::HashMap;

use super::polynomial::{Polynomial, Var};
use crate::ir::{Module, Opcode, Type, Value};

/// A variable stands for the signed value of an integer.
#[derive(Default)]
pub struct Terms {
    leaves: HashMap<Value, Var>,
    known: HashMap<Value, Polynomial>,
}

impl Terms {
    pub fn leaf(&mut self, value: Value) -> Var {
        let next = Var::Atom(self.leaves.len() as u32);
        *self.leaves.entry(value).or_insert(next)
    }

    pub fn value_of(&self, variable: Var) -> Value {
        *self.leaves.iter().find(|(_, it)| **it == variable).expect("each variable is a leaf").0
    }

    /// Makes `value` a variable, whatever it is computed from.
    pub fn keep_whole(&mut self, value: Value) {
        let variable = self.leaf(value);
        self.known.insert(value, variable.into());
    }

    /// A base, and the bytes from there.
    pub fn address(&mut self, mut pointer: Value, module: &Module) -> Option<(Value, Polynomial)> {
        let mut sum = Polynomial::default();
        while let Some((index, stride)) = pointer.as_indexing(module) {
            (index.ty() == Type::int(64)).then_some(())?;
            sum = sum + &self.integer(index) * &i128::from(stride).into();
            pointer = pointer.operand(0);
        }
        (sum.is_small() && sum.as_constant().is_none() && !pointer.is_alloca())
            .then_some((pointer, sum))
    }

    pub fn integer(&mut self, value: Value) -> Polynomial {
        if !self.known.contains_key(&value) {
            let sum = self.operation(value).filter(Polynomial::is_small);
            let sum = sum.unwrap_or_else(|| self.leaf(value).into());
            self.known.insert(value, sum);
        }
        self.known[&value].clone()
    }

    fn operation(&mut self, value: Value) -> Option<Polynomial> {
        use Opcode::*;
        let bits = value.ty().int_bits()?;
        if let Some(constant) = value.as_u64() {
            return Some((i128::from(constant) << (128 - bits) >> (128 - bits)).into());
        }
        // An address that is accessed is not poison, so no operation on the way has overflowed.
        let is_exact = || bits == 64 || value.has_no_signed_wrap();
        let mut operand = |index| self.integer(value.operand(index));
        Some(match value.opcode().filter(|_| value.is_instruction())? {
            LLVMSExt => operand(0),
            LLVMZExt if value.is_non_negative() => operand(0),
            LLVMOr if value.is_disjoint() => operand(0) + operand(1),
            LLVMAdd if is_exact() => operand(0) + operand(1),
            LLVMSub if is_exact() => operand(0) - operand(1),
            LLVMMul if is_exact() => &operand(0) * &operand(1),
            LLVMShl if is_exact() => {
                &operand(0) * &(1 << value.operand(1).as_u64().filter(|&by| by < 64)?).into()
            }
            _ => return None,
        })
    }
}
