//! Stamps the target and its settings on every function.

use crate::diagnostic::Outcome;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.module.functions().into_iter().filter(|function| !function.is_intrinsic())
    {
        // The machine decides these. Functions that disagree on them cannot be inlined.
        for key in ["target-cpu", "target-features", "unsafe-fp-math", "denormal-fp-math"] {
            function.remove_property(key);
        }
        // LLVM would turn a `match` into a table of shared addresses, which ptxas refuses.
        function.set_property("no-jump-tables", "true");
        if unit.options.flush_subnormals {
            function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
    Ok(())
}
