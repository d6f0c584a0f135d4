//! Basic blocks, and copying them.

use std::collections::HashMap;

use llvm_sys::prelude::LLVMBasicBlockRef;

use super::{Builder, Opcode, Value, c_string, collect, context};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn instructions(self) -> Vec<Value> {
        collect(
            llvm!(core::LLVMGetFirstInstruction(self.0)),
            |instruction| llvm!(core::LLVMGetNextInstruction(instruction)),
            Value,
        )
    }

    pub fn first(self) -> Value {
        Value(llvm!(core::LLVMGetFirstInstruction(self.0)))
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(core::LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        let count = llvm!(core::LLVMGetNumSuccessors(terminator));
        (0..count).map(|index| Self(llvm!(core::LLVMGetSuccessor(terminator, index)))).collect()
    }

    pub fn function(self) -> Value {
        Value(llvm!(core::LLVMGetBasicBlockParent(self.0)))
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().into_iter().take_while(|it| it.is(Opcode::LLVMPHI))
    }

    pub fn after_phis(self) -> Value {
        self.instructions().into_iter().find(|it| !it.is(Opcode::LLVMPHI)).expect("a terminator")
    }

    /// The block as an operand of a branch.
    pub fn as_value(self) -> Value {
        Value(llvm!(core::LLVMBasicBlockAsValue(self.0)))
    }

    /// The condition that ends this block, and where it leads if true and if false.
    pub fn conditional_branch(self) -> Option<(Value, [Self; 2])> {
        let successors =
            self.successors().try_into().ok().filter(|_| self.terminator().is(Opcode::LLVMBr))?;
        Some((self.terminator().operand(0), successors))
    }

    /// This block, and the first few that must follow it.
    pub fn straight_line(self) -> impl Iterator<Item = Self> {
        let next = |block: &Self| <[Self; 1]>::try_from(block.successors()).ok().map(|[only]| only);
        std::iter::successors(Some(self), next).take(4)
    }

    /// Makes its phis forget the blocks that no longer lead here.
    pub fn drop_stale_incoming(self) {
        for phi in self.phis() {
            let mut incoming = phi.incoming();
            incoming.retain(|(_, from)| from.successors().contains(&self));
            if incoming.len() < phi.operands().len() {
                let new = Builder::before(phi).phi(phi.ty());
                incoming.into_iter().for_each(|(value, from)| new.add_incoming(value, from));
                phi.replace_with(new);
            }
        }
    }

    /// Puts a new block on the edge from this block to `to`.
    pub fn split_edge(self, to: Self) -> Self {
        let between = to.insert_before("");
        Builder::at_end(between).located_like(self.terminator()).jump(to);
        for phi in to.phis() {
            phi.add_incoming(
                phi.incoming_from(self).expect("a phi names each predecessor"),
                between,
            );
        }
        self.terminator().replace_operand(to.as_value(), between.as_value());
        to.drop_stale_incoming();
        between
    }

    /// A new, empty block in front of this one.
    pub fn insert_before(self, name: &str) -> Self {
        let name = c_string(name);
        Self(llvm!(core::LLVMInsertBasicBlockInContext(context(), self.0, name.as_ptr())))
    }
}

impl Value {
    pub fn as_block(self) -> Block {
        Block(llvm!(core::LLVMValueAsBasicBlock(self.0)))
    }

    /// Appends a copy of `blocks` to this function. Returns the copy of each block and instruction.
    pub fn copy_blocks(self, blocks: &[Block]) -> HashMap<Self, Self> {
        let mut copy_of = HashMap::new();
        for block in blocks {
            let copy = self.append_block("");
            copy_of.insert(block.as_value(), copy.as_value());
            for instruction in block.instructions() {
                let builder = Builder::at_end(copy).located_like(instruction);
                // The C API cannot change a phi's blocks, so phis are built anew.
                let is_phi = instruction.is(Opcode::LLVMPHI);
                copy_of.insert(
                    instruction,
                    if is_phi { builder.phi(instruction.ty()) } else { builder.copy(instruction) },
                );
            }
        }
        let mapped = |value: Self| copy_of.get(&value).copied().unwrap_or(value);
        for instruction in blocks.iter().flat_map(|block| block.instructions()) {
            let copy = mapped(instruction);
            if instruction.is(Opcode::LLVMPHI) {
                for (value, from) in instruction.incoming() {
                    copy.add_incoming(mapped(value), mapped(from.as_value()).as_block());
                }
            } else {
                let operands = instruction.operands().into_iter().enumerate();
                operands.for_each(|(index, operand)| copy.set_operand(index, mapped(operand)));
            }
        }
        copy_of
    }
}
