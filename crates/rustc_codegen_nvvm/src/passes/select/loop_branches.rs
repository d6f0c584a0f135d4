//! Makes a loop go round where its test holds, and end where it does not.
//!
//! ptxas unrolls only such a loop, and LLVM cannot turn a branch round once it has chosen the
//! comparison's instruction.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::ranges::negated;
use crate::diagnostic::Outcome;
use crate::ir::Builder;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.module.defined_functions().into_iter().filter(|_| unit.options.optimize) {
        for found in ControlFlow::new(function).innermost_loops() {
            if let [latch] = found.latches[..]
                && let Some((test, [exit, onward])) = latch.conditional_branch()
                && let Some(predicate) = test.predicate()
                && onward == found.header
                && !found.blocks.contains(&exit)
            {
                let (branch, [left, right]) =
                    (latch.terminator(), [0, 1].map(|it| test.operand(it)));
                let builder = Builder::before(branch);
                branch.set_condition(builder.compare(negated(predicate), left, right));
                branch.swap_successors();
                if !test.is_used() {
                    test.erase();
                }
            }
        }
    }
    Ok(())
}
