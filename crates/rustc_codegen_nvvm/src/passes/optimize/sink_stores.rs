//! Keeps an element in a register while a thread writes it several times, and stores it once.
//!
//! LLVM leaves a store that only some paths overwrite, as in `*out = 0; if found { *out = 1 }`. It
//! also cannot know that the outputs of a safe kernel do not overlap.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::effects::{has_no_side_effect, is_plain_access};
use crate::analysis::pointers::{is_intrinsic_call, underlying_objects};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for (_, kernel) in unit.typed_kernels() {
        if !unit.options.optimize || unit.is_unsafe(kernel) {
            continue;
        }
        for store in kernel.instructions().into_iter().filter(|it| it.is(Opcode::LLVMStore)) {
            let address = store.operand(1);
            let is_other = |user: &Value| *user != store && user.is(Opcode::LLVMStore);
            if let [output] = underlying_objects(address)[..]
                && kernel.params().contains(&output)
                && is_plain_access(store)
                && address.users().iter().any(is_other)
            {
                sink(store, output, &ControlFlow::new(kernel));
            }
        }
    }
    Ok(())
}

/// Delays `first` until the thread leaves the code that it dominates.
fn sink(first: Value, output: Value, flow: &ControlFlow) -> Option<()> {
    let (start, (ty, address)) = (first.block(), first.as_access()?);
    let reachable = flow.order.iter().copied().skip_while(|&block| block != start);
    let region: Vec<Block> = reachable.filter(|&block| flow.dominates(start, block)).collect();
    let mut accesses = Vec::new();
    for next in region.iter().flat_map(|it| it.instructions()).skip_while(|&it| it != first) {
        let is_apart = |object: Value| {
            let is_known = first.function().params().contains(&object);
            object != output && (is_known || object.is_alloca() || object.is_variable())
        };
        match next.as_access().filter(|_| is_plain_access(next)) {
            Some(access) if access == (ty, address) => accesses.push(next),
            Some((_, other)) => underlying_objects(other).into_iter().all(is_apart).then_some(())?,
            None if next.is(Opcode::LLVMPHI) || next == next.block().terminator() => {}
            None if is_intrinsic_call(next, &["lifetime"]) => {}
            // Such as a panic or a barrier, after which others may look at the element.
            None => has_no_side_effect(next).then_some(())?,
        }
    }
    (accesses.iter().filter(|it| it.is(Opcode::LLVMStore)).count() > 1).then_some(())?;

    let entry = first.function().blocks()[0].first();
    let variable = Builder::before(entry).alloca(ty, first.alignment());
    for &block in &region {
        let mut outside = block.successors();
        outside.retain(|next| *next == start || !region.contains(next));
        let mut exits = Vec::from_iter(block.terminator().is(Opcode::LLVMRet).then_some(block));
        for next in outside {
            exits.extend(block.successors().contains(&next).then(|| block.split_edge(next)));
        }
        for exit in exits {
            let builder = Builder::before(exit.terminator()).located_like(first);
            builder.store(builder.load(ty, variable), address).set_alignment(first.alignment());
        }
    }
    for access in accesses {
        access.set_address(variable);
        access.set_alignment(first.alignment());
    }
    Some(())
}
