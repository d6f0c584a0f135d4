//! Methods for instructions and basic blocks.

use llvm_sys::prelude::LLVMBasicBlockRef;

use super::{AtomicOp, Opcode, Ordering, Type, Value, collect, context, copy_text};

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
}

impl Value {
    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            Some(llvm!(core::LLVMGetInstructionOpcode(self.0)))
        } else {
            self.is_constant_expression().then(|| llvm!(core::LLVMGetConstOpcode(self.0)))
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(llvm!(core::LLVMGetInstructionParent(self.0)))
    }

    pub fn function(self) -> Self {
        self.block().function()
    }

    pub fn next(self) -> Option<Self> {
        Self::non_null(llvm!(core::LLVMGetNextInstruction(self.0)))
    }

    /// What a call calls: a function, inline assembly or a pointer. `None` for other values.
    pub fn callee(self) -> Option<Self> {
        self.is_call().then(|| Self(llvm!(core::LLVMGetCalledValue(self.0))))
    }

    pub fn called_function(self) -> Option<Self> {
        self.callee().filter(|callee| callee.is_function())
    }

    pub fn is_indirect_call(self) -> bool {
        self.callee().is_some_and(|callee| !callee.is_function() && !callee.is_asm())
    }

    /// The signature that a call uses.
    pub fn call_type(self) -> Type {
        Type(llvm!(core::LLVMGetCalledFunctionType(self.0)))
    }

    /// Of a call.
    pub fn arguments(self) -> Vec<Self> {
        let count = llvm!(core::LLVMGetNumArgOperands(self.0)) as usize;
        (0..count).map(|index| self.operand(index)).collect()
    }

    /// The text of the inline assembly that this instruction calls.
    pub fn asm_text(self) -> Option<String> {
        let asm = self.callee().filter(|callee| callee.is_asm())?;
        let mut len = 0;
        let start = llvm!(core::LLVMGetInlineAsmAsmString(asm.0, &mut len));
        Some(copy_text(start, len))
    }

    /// Of a call to inline assembly.
    pub fn asm_has_side_effects(self) -> bool {
        self.callee().is_some_and(|asm| llvm!(core::LLVMGetInlineAsmHasSideEffects(asm.0)) != 0)
    }

    /// Of an alloca.
    pub fn allocated_type(self) -> Type {
        Type(llvm!(core::LLVMGetAllocatedType(self.0)))
    }

    /// Of a phi.
    pub fn add_incoming(self, mut value: Self, mut from: Block) {
        llvm!(core::LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// Lets this float operation fuse with its neighbour.
    pub fn allow_contraction(self) {
        let flags = llvm!(core::LLVMGetFastMathFlags(self.0));
        llvm!(core::LLVMSetFastMathFlags(self.0, flags | llvm_sys::LLVMFastMathAllowContract));
    }

    pub fn is_atomic(self) -> bool {
        llvm!(core::LLVMIsAtomic(self.0)) != 0
    }

    /// Of an atomic instruction; both orderings for a compare-and-swap.
    pub fn orderings(self) -> [Ordering; 2] {
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            [
                llvm!(core::LLVMGetCmpXchgSuccessOrdering(self.0)),
                llvm!(core::LLVMGetCmpXchgFailureOrdering(self.0)),
            ]
        } else {
            [llvm!(core::LLVMGetOrdering(self.0)); 2]
        }
    }

    /// Of a load or a store.
    pub fn set_ordering(self, ordering: Ordering) {
        llvm!(core::LLVMSetOrdering(self.0, ordering));
    }

    /// Of an atomic read-modify-write.
    pub fn atomic_op(self) -> AtomicOp {
        llvm!(core::LLVMGetAtomicRMWBinOp(self.0))
    }

    /// Of an atomic instruction. The system scope has the empty name.
    pub fn has_scope(self, name: &str) -> bool {
        llvm!(core::LLVMGetAtomicSyncScopeID(self.0)) == scope_id(name)
    }

    pub fn set_scope(self, name: &str) {
        llvm!(core::LLVMSetAtomicSyncScopeID(self.0, scope_id(name)));
    }
}

fn scope_id(name: &str) -> u32 {
    llvm!(core::LLVMGetSyncScopeID(context(), name.as_ptr().cast(), name.len()))
}
