//! Keeps an index in 32 bits where a loop steps it by a variable, as in a walk down a column.
//!
//! One `mad.wide` then gives each address. Loop strength reduction would keep a 64-bit offset for
//! each copy of the unrolled body, and add it in two instructions.

use crate::analysis::control_flow::{ControlFlow, Loop};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.module.defined_functions() {
        let flow = ControlFlow::new(function);
        for found in flow.innermost_loops() {
            let Some(before) = flow.immediate_dominator(found.header) else { continue };
            let blocks = flow.order.iter().filter(|block| found.blocks.contains(block));
            for product in blocks.flat_map(|block| block.instructions()) {
                let is_stride = |it: &Value| !it.is_constant() && is_invariant(*it, &found);
                if product.is(Opcode::LLVMMul)
                    && product.ty() == Type::int(32)
                    && product.operands().iter().any(is_stride)
                {
                    product.allow_wrap();
                    let rows = product.users().into_iter().flat_map(Value::users);
                    for row in rows.filter(|it| it.is(Opcode::LLVMGetElementPtr)) {
                        add_column_first(row, &found, before);
                    }
                }
            }
        }
    }
    Ok(())
}

fn is_invariant(value: Value, found: &Loop) -> bool {
    !value.is_instruction() || !found.blocks.contains(&value.block())
}

/// Makes `(base + row) + column` into `(base + column) + row`, with the first sum in `before`.
fn add_column_first(row: Value, found: &Loop, before: Block) {
    let base = row.operand(0);
    for element in row.users().into_iter().filter(|it| it.is(Opcode::LLVMGetElementPtr)) {
        let is_fixed = element.operands()[1..].iter().all(|&it| is_invariant(it, found));
        let is_inside = !is_invariant(element, found);
        if is_invariant(base, found) && is_inside && is_fixed && !element.has_constant_offset() {
            let column = Builder::before(before.terminator()).copy(element);
            let address = Builder::before(element).copy(row);
            column.set_operand(0, base);
            address.set_operand(0, column);
            [column, address].into_iter().for_each(Value::drop_in_bounds);
            element.replace_uses_with(address);
        }
    }
}
