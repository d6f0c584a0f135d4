//! What does not stay in registers.

use super::remark;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::pointers::underlying_objects;
use crate::analysis::pressure;
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Opcode, Type, Value};
use crate::unit::Unit;

fn blocks_without_panics(function: Value) -> Vec<Block> {
    let flow = ControlFlow::new(function);
    flow.order.iter().copied().filter(|&block| !flow.only_panics(block)).collect()
}

pub fn arrays(function: Value, unit: &Unit) -> Vec<Diagnostic> {
    let explain = |instruction: Value| {
        let (pointers, cause, help) = match instruction.called_function() {
            Some(callee) if !callee.is_declaration() => (
                instruction.arguments(),
                format!("its address goes to `{}`, which is not inlined", callee.rust_name()),
                "mark that function `#[inline(always)]`",
            ),
            _ => (
                vec![instruction.as_access().filter(|it| has_variable_index(it.1))?.1],
                "this index is not a constant, and registers cannot be indexed".into(),
                "put `#[unroll]` on the loop that counts the index, or keep the array in shared memory",
            ),
        };
        let variable =
            pointers.into_iter().flat_map(underlying_objects).find(|it| it.is_alloca())?;
        let bytes = unit.module.size_of(variable.allocated_type());
        // rustc gives each variable this type. The others are libdevice's, for its rare cases.
        (variable.allocated_type() == Type::bytes(bytes)).then_some(())?;
        let message = format!("a variable of {bytes} bytes is in local memory");
        // An access that LLVM has moved has no line, but its users do.
        let mut near = [instruction].into_iter().chain(instruction.users());
        Some(near.find_map(|at| remark(&message, at, unit))?.note(cause).help(help))
    };
    let instructions = blocks_without_panics(function).into_iter().flat_map(Block::instructions);
    instructions.filter_map(explain).collect()
}

fn has_variable_index(pointer: Value) -> bool {
    match pointer.opcode() {
        Some(Opcode::LLVMGetElementPtr) if !pointer.has_constant_offset() => true,
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => {
            has_variable_index(pointer.operand(0))
        }
        Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => true,
        _ => false,
    }
}

/// Where a kernel needs the most registers. Only ptxas knows whether they run out.
pub fn spills(function: Value, unit: &Unit) -> Vec<Diagnostic> {
    if !function.is_kernel() {
        return Vec::new();
    }
    let words = |value: Value| match value.ty() {
        ty if ty == Type::void() || ty == Type::int(1) || value.is_alloca() => 0,
        ty => unit.module.size_of(ty).div_ceil(4) as usize,
    };
    let (words, places) = pressure::peak(&blocks_without_panics(function), words);
    let message = format!("the kernel spills registers; about {words} words are live here");
    let found = places.into_iter().find_map(|at| remark(&message, at, unit));
    let threads: u32 = function.required_block().map_or(1, |block| block.iter().product());
    let cause = match 65_536 / threads / 8 * 8 {
        255.. => "a thread can have 255 registers, unless `min_blocks` allows it fewer".into(),
        limit => format!("in a block of {threads}, a thread can have {limit} registers"),
    };
    let help =
        "give each thread fewer elements, unroll less with `#[unroll(N)]`, or use a smaller block";
    let found = found.unwrap_or_else(|| Diagnostic::remark(message)).note(cause);
    vec![
        found
            .note("below that limit, ptxas spills a few bytes if more blocks can then run")
            .help(help),
    ]
}
