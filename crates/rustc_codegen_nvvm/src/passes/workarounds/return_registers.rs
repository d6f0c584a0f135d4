//! Keeps the result of a call from being replaced by that of a later call of the same function.
//!
//! ptxas gives a function that it does not inline a private calling convention, with a return
//! register of its own. When registers are scarce, 12.9 and 13.0 rematerialise a result from that
//! register after a later call has overwritten it. That gave curve25519-dalek wrong keys, through
//! `subtle`'s `black_box`. So each such result takes a volatile trip through the stack, which
//! cannot move past a call. Taking the function's address helps only in a module of one kernel.
//!
//! No upstream report is known.

use std::collections::HashMap;

use crate::diagnostic::Outcome;
use crate::ir::{Builder, Type, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    let functions = unit.module.defined_functions().into_iter();
    let calls = functions.map(Value::calls).filter(|calls| calls.len() > 1).flatten();
    let mut slots = HashMap::new();
    for call in calls.filter(|call| call.is_used()) {
        let (users, builder) = (call.users(), Builder::after(call).located_like(call));
        let mut through_stack = |value: Value| {
            let (caller, ty) = (call.function(), value.ty());
            let slot = *slots
                .entry((caller, ty))
                .or_insert_with(|| Builder::before(caller.blocks()[0].first()).alloca(ty, 16));
            // LLVM drops `volatile` from an access that it knows to be local.
            let hidden = builder.asm(Type::pointer(), "mov.b64 $0, $1;", "=l,l", &[slot]);
            let (store, load) = (builder.store(value, hidden), builder.load(ty, hidden));
            [store, load].into_iter().for_each(Value::set_volatile);
            load
        };
        // Field by field, so that `bool_loads` finds each flag.
        let result = match call.ty().field_count() {
            None => through_stack(call),
            Some(count) => (0..count).fold(call.ty().undefined(), |all, index| {
                builder.insert_value(all, index, through_stack(builder.extract_value(call, index)))
            }),
        };
        users.into_iter().for_each(|user| user.replace_operand(call, result));
    }
    Ok(())
}
