//! Where a pointer comes from, and who can write a thread's local variables.

use std::collections::HashSet;

use super::live_flow::LiveFlow;
use crate::ir::{Opcode, Value};

/// The operands that `value` points into the same object as, if it merely passes a pointer on.
fn passed_on(value: Value) -> Option<Vec<Value>> {
    match value.opcode()? {
        Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast | Opcode::LLVMFreeze => {
            Some(vec![value.operand(0)])
        }
        Opcode::LLVMSelect => Some(value.operands().split_off(1)),
        Opcode::LLVMPHI => Some(value.operands()),
        _ => None,
    }
}

/// Everything that `pointer` may point into.
pub fn underlying_objects(pointer: Value) -> Vec<Value> {
    let (mut objects, mut seen, mut stack) = (Vec::new(), HashSet::from([pointer]), vec![pointer]);
    while let Some(value) = stack.pop() {
        match passed_on(value) {
            Some(sources) => {
                stack.extend(sources.into_iter().filter(|&source| seen.insert(source)))
            }
            None => objects.push(value),
        }
    }
    objects
}

/// Whether `address` is worked out from a base and an index that is not a constant.
pub fn has_variable_offset(address: Value) -> bool {
    address.is(Opcode::LLVMGetElementPtr) && !address.has_constant_offset()
}

pub fn is_intrinsic_call(call: Value, prefixes: &[&str]) -> bool {
    call.intrinsic().is_some_and(|name| prefixes.iter().any(|it| name.starts_with(it)))
}

/// The address that a store, a copy or a fill writes to.
pub fn destination(instruction: Value) -> Option<Value> {
    if instruction.is(Opcode::LLVMStore) {
        return Some(instruction.operand(1));
    }
    is_intrinsic_call(instruction, &["memcpy", "memmove", "memset"]).then(|| instruction.operand(0))
}

/// Whether `integer` is an address that is only subtracted from another, as slice iterators do.
pub fn is_only_subtracted(integer: Value) -> bool {
    let is_difference = |user: &Value| {
        user.is(Opcode::LLVMSub) && user.operands().iter().all(|it| it.is(Opcode::LLVMPtrToInt))
    };
    integer.users().iter().all(is_difference)
}

/// Each use outside panics of a pointer into `object`, with that pointer.
fn uses_of(object: Value, flow: &LiveFlow) -> Vec<(Value, Value)> {
    let (mut uses, mut seen, mut stack) = (Vec::new(), HashSet::from([object]), vec![object]);
    while let Some(pointer) = stack.pop() {
        for user in pointer.users().into_iter().filter(|user| flow.is_live(user.block())) {
            if passed_on(user).is_some() {
                stack.extend(seen.insert(user).then_some(user));
            } else if !is_intrinsic_call(user, &["lifetime", "assume", "experimental.noalias"]) {
                uses.push((user, pointer));
            }
        }
    }
    uses
}

/// Whether `object` can be written through a pointer that [`underlying_objects`] does not trace to it.
pub fn escapes(object: Value, flow: &LiveFlow) -> bool {
    // Such as the arguments of an assertion's message.
    let is_read_only_by_panics = |holder: Value| {
        let is_write = |&(user, pointer): &(Value, Value)| {
            user.is(Opcode::LLVMStore) && user.operand(0) != pointer
        };
        holder.is_alloca() && uses_of(holder, flow).iter().all(is_write)
    };
    uses_of(object, flow).into_iter().any(|(user, pointer)| match user.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => false,
        Some(Opcode::LLVMPtrToInt) => !is_only_subtracted(user),
        Some(Opcode::LLVMStore) if user.operand(0) == pointer => {
            !underlying_objects(user.operand(1)).into_iter().all(is_read_only_by_panics)
        }
        _ => destination(user).is_none(),
    })
}
