//! Moves the constant part of each index into its access's offset, safely.
//!
//! LLVM 22's pass for this takes an `inbounds` index never to be negative, and so rewrites
//! `sext(x + c)` as `sext(x) + c` even where the sum wraps. Without the flag it needs a real proof.

use crate::analysis::pointers::has_variable_offset;
use crate::diagnostic::Outcome;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for address in unit.module.instructions() {
        if has_variable_offset(address) {
            address.drop_in_bounds();
        }
    }
    if unit.options.optimize {
        unit.run("function(separate-const-offset-from-gep,early-cse)");
    }
    Ok(())
}
