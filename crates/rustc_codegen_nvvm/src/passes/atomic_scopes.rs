//! Gives `cuda_std`'s atomics what `core` cannot express: narrower scopes and float addition.
//!
//! An operation that is not traced to a scope marker keeps the system scope, which is slower at
//! worst and never wrong.

use cust_core::abi::marker;

use crate::diagnostic::Outcome;
use crate::ir::{AtomicOp, Builder, Opcode, Ordering};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for name in [marker::ATOMIC_ADD_F32, marker::ATOMIC_ADD_F64] {
        for call in unit.module.calls_of(name) {
            let (add, relaxed) =
                (AtomicOp::LLVMAtomicRMWBinOpFAdd, Ordering::LLVMAtomicOrderingMonotonic);
            call.replace_with(Builder::before(call).atomic_update(
                add,
                call.operand(0),
                call.operand(1),
                relaxed,
            ));
        }
    }
    for (name, scope) in [(marker::BLOCK_SCOPE, "block"), (marker::DEVICE_SCOPE, "device")] {
        for call in unit.module.calls_of(name) {
            for access in call.users().into_iter().filter(|user| user.is_atomic()) {
                if access.operand(usize::from(access.is(Opcode::LLVMStore))) == call {
                    access.set_scope(scope);
                }
            }
            call.replace_with(call.operand(0));
        }
    }
    Ok(())
}
