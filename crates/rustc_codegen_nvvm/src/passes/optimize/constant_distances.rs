//! Computes an address from an earlier one, where the two differ by a constant.
//!
//! An access has room for that constant, so a row of a stencil then needs only one address. LLVM
//! looks for such pairs too late, when it has forgotten that the indices cannot overflow.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::addresses::Terms;
use crate::analysis::control_flow::ControlFlow;
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Value};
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
