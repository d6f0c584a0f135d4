//! Computes an address from an earlier one, where the two differ by a constant.
//!
//! An access has room for that constant, so a row of a stencil then needs only one address. LLVM
//! looks for such pairs too late, when it has forgotten that the indices cannot overflow.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::polynomial::{Polynomial, Var};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Module, Opcode, Type, Value};
use crate::passes::llvm_passes::simplify_for;
use crate::unit::Unit;

/// What the offset of an access can hold.
const MAX_DISTANCE: i128 = 1 << 23;

pub fn run(unit: &mut Unit) -> Outcome {
    for kernel in super::fast_path::kernels_to_optimize(unit) {
        // Without their checks, more loops are short enough.
        let simplify = simplify_for(kernel);
        kernel.run_portable(&format!("loop(loop-unroll-full),{simplify}"));
        let (flow, mut terms) = (ControlFlow::new(kernel), Terms::default());
        let in_loops: HashSet<Block> = flow.loops().into_iter().flat_map(|it| it.blocks).collect();
        // For each base and variable part: the accesses that compute their address, with its constant.
        let mut anchors: BTreeMap<_, Vec<(Value, i128)>> = BTreeMap::new();
        for access in flow.order.iter().flat_map(|block| block.instructions()) {
            let Some((_, address)) = access.as_access() else { continue };
            let Some((base, sum)) = terms.address(address, &unit.module) else { continue };
            let constant = sum.coefficient(&[]);
            let earlier = anchors.entry((terms.leaf(base), sum - constant)).or_default();
            let is_near = |&&(anchor, at): &&(Value, i128)| {
                flow.dominates(anchor.block(), access.block())
                    && (constant - at).abs() < MAX_DISTANCE
            };
            match earlier.iter().find(is_near) {
                Some(&(anchor, at)) => {
                    let (_, from) = anchor.as_access().expect("an anchor is an access");
                    access.set_address(Builder::before(access).field(from, (constant - at) as u64));
                }
                None => earlier.push((access, constant)),
            }
        }
        let anchors = anchors.into_values().flatten().map(|(access, _)| access);
        anchors.filter(|it| !in_loops.contains(&it.block())).for_each(keep_index_narrow);
    }
    Ok(())
}

/// To find a constant in a 32-bit sum that cannot overflow, LLVM adds its terms in 64 bits. Outside
/// loops there is no more to gain by that.
fn keep_index_narrow(access: Value) {
    let (_, mut address) = access.as_access().expect("an anchor is an access");
    while address.is(Opcode::LLVMGetElementPtr) {
        let index = address.operand(1);
        if [Opcode::LLVMSExt, Opcode::LLVMZExt].into_iter().any(|cast| index.is(cast)) {
            let sum = index.operand(0);
            if sum.is(Opcode::LLVMAdd) && sum.is_instruction() && !sum.operand(1).is_constant() {
                sum.allow_wrap();
            }
        }
        address = address.operand(0);
    }
}

/// Writes addresses as polynomials that equal them modulo 2^64. A variable stands for the signed
/// value of an integer.
#[derive(Default)]
struct Terms {
    leaves: HashMap<Value, Var>,
    known: HashMap<Value, Polynomial>,
}

impl Terms {
    fn leaf(&mut self, value: Value) -> Var {
        let next = Var::Atom(self.leaves.len() as u32);
        *self.leaves.entry(value).or_insert(next)
    }

    /// A base, and the bytes from there.
    fn address(&mut self, mut pointer: Value, module: &Module) -> Option<(Value, Polynomial)> {
        let mut sum = Polynomial::default();
        while let Some((index, stride)) = pointer.as_indexing(module) {
            (index.ty() == Type::int(64)).then_some(())?;
            sum = sum + &self.integer(index) * &i128::from(stride).into();
            pointer = pointer.operand(0);
        }
        (sum.is_small() && sum.as_constant().is_none() && !pointer.is_alloca())
            .then_some((pointer, sum))
    }

    fn integer(&mut self, value: Value) -> Polynomial {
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
