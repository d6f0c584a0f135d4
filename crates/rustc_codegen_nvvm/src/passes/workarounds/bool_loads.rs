//! Loads an `i1` as a byte.
//!
//! Where LLVM does that itself, it forgets that later stores must wait for the load. rustc makes no
//! such load, but `return_registers` does, and so does LLVM for a static with only two values.
//!
//! No upstream report is known.

use crate::diagnostic::Outcome;
use crate::ir::{Builder, Opcode, Type};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for load in unit.module.instructions() {
        if load.is(Opcode::LLVMLoad) && load.ty() == Type::int(1) {
            let builder = Builder::before(load);
            let byte = builder.load(Type::int(8), load.operand(0));
            if load.is_volatile() {
                byte.set_volatile();
            }
            load.replace_with(builder.cast(Opcode::LLVMTrunc, byte, load.ty()));
        }
    }
    Ok(())
}
