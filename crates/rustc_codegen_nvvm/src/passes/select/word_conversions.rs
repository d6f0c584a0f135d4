//! Converts a byte or a 16-bit integer to `f32` as a 32-bit one.
//!
//! From sm_86 the arithmetic units convert those, four times as fast as the unit for all other widths.

use crate::diagnostic::Outcome;
use crate::ir::{Builder, Opcode, Type};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for cast in unit.module.instructions().into_iter().filter(|it| it.ty() == Type::f32()) {
        let extension = match cast.opcode() {
            Some(Opcode::LLVMUIToFP) => Opcode::LLVMZExt,
            Some(Opcode::LLVMSIToFP) => Opcode::LLVMSExt,
            _ => continue,
        };
        if let Some(8 | 16) = cast.operand(0).ty().int_bits() {
            cast.set_operand(
                0,
                Builder::before(cast).cast(extension, cast.operand(0), Type::int(32)),
            );
        }
    }
    Ok(())
}
