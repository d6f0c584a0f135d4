//! Turns `cuda_std`'s requests for shared memory into variables.
//!
//! A static inside a generic function is one object for all its instances and cannot be sized by
//! their parameters. A marker call can: each instance that holds one gets a variable of its own.

use cust_core::abi::marker;

use crate::diagnostic::Outcome;
use crate::ir::{Space, Type};
use crate::unit::Unit;

const DYNAMIC_ALIGNMENT: u32 = 16;

pub fn run(unit: &mut Unit) -> Outcome {
    for call in unit.module.calls_of(marker::STATIC_SHARED) {
        let [size, align] = [0, 1].map(|index| call.operand(index).as_u64().expect("a constant"));
        let variable =
            unit.module.add_variable("shared_array", Type::bytes(size.max(1)), Space::Shared);
        variable.set_initializer(variable.content_type().undefined());
        variable.set_alignment(align as u32);
        variable.make_local();
        call.function().force_inline();
        call.replace_with(variable.to_generic());
    }
    let calls = unit.module.calls_of(marker::DYNAMIC_SHARED);
    if !calls.is_empty() {
        let variable = unit.module.add_variable("dynamic_shared", Type::bytes(0), Space::Shared);
        variable.set_alignment(DYNAMIC_ALIGNMENT);
        calls.into_iter().for_each(|call| call.replace_with(variable.to_generic()));
    }
    Ok(())
}
