//! Methods for instructions.

use super::{
    AtomicOp, Block, FloatPredicate, Module, Opcode, Ordering, Place, Predicate, Type, Value,
    context, copy_text,
};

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

    pub fn previous(self) -> Option<Self> {
        Self::non_null(llvm!(core::LLVMGetPreviousInstruction(self.0)))
    }

    /// What a call calls: a function, inline assembly or a pointer. `None` for other values.
    pub fn callee(self) -> Option<Self> {
        self.is_call().then(|| Self(llvm!(core::LLVMGetCalledValue(self.0))))
    }

    /// Of a call.
    pub fn set_callee(self, callee: Self) {
        self.set_operand(self.arguments().len(), callee);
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

    /// The name of the intrinsic that this calls, without `llvm.`.
    pub fn intrinsic(self) -> Option<String> {
        Some(self.called_function()?.name().strip_prefix("llvm.")?.to_owned())
    }

    /// `None` unless this compares integers or pointers.
    pub fn predicate(self) -> Option<Predicate> {
        self.is(Opcode::LLVMICmp).then(|| llvm!(core::LLVMGetICmpPredicate(self.0)))
    }

    /// `None` unless this compares floats.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        self.is(Opcode::LLVMFCmp).then(|| llvm!(core::LLVMGetFCmpPredicate(self.0)))
    }

    /// Of an `or`: whether its operands share no bit, which makes it an addition.
    pub fn is_disjoint(self) -> bool {
        llvm!(core::LLVMGetIsDisjoint(self.0)) != 0
    }

    /// Of a `zext`: whether its operand is known not to be negative.
    pub fn is_non_negative(self) -> bool {
        llvm!(core::LLVMGetNNeg(self.0)) != 0
    }

    /// Of arithmetic.
    pub fn has_no_unsigned_wrap(self) -> bool {
        llvm!(core::LLVMGetNUW(self.0)) != 0
    }

    /// Of arithmetic.
    pub fn has_no_signed_wrap(self) -> bool {
        llvm!(core::LLVMGetNSW(self.0)) != 0
    }

    /// Of arithmetic: promises no signed overflow, and perhaps no unsigned one either.
    pub fn set_no_wrap(self, also_unsigned: bool) {
        llvm!(core::LLVMSetNSW(self.0, 1));
        llvm!(core::LLVMSetNUW(self.0, also_unsigned.into()));
    }

    /// Of arithmetic: drops its `nsw`.
    pub fn allow_signed_wrap(self) {
        llvm!(core::LLVMSetNSW(self.0, 0));
    }

    /// Of arithmetic: drops its `nsw` and its `nuw`.
    pub fn allow_wrap(self) {
        self.allow_signed_wrap();
        llvm!(core::LLVMSetNUW(self.0, 0));
    }

    /// Of an address computation: drops its `inbounds` and no-wrap promises.
    pub fn drop_in_bounds(self) {
        llvm!(core::LLVMGEPSetNoWrapFlags(self.0, 0));
    }

    /// Of an address that is worked out from a base.
    pub fn has_constant_offset(self) -> bool {
        self.operands()[1..].iter().all(|index| index.is_constant())
    }

    /// Of a conditional branch.
    pub fn set_condition(self, condition: Self) {
        llvm!(core::LLVMSetCondition(self.0, condition.0));
    }

    /// Of a conditional branch.
    pub fn swap_successors(self) {
        let [first, second] = [0, 1].map(|index| llvm!(core::LLVMGetSuccessor(self.0, index)));
        llvm!(core::LLVMSetSuccessor(self.0, 0, second));
        llvm!(core::LLVMSetSuccessor(self.0, 1, first));
    }

    pub fn replace_operand(self, old: Self, new: Self) {
        let places = self.operands().into_iter().enumerate().filter(|(_, operand)| *operand == old);
        places.for_each(|(index, _)| self.set_operand(index, new));
    }

    /// Of a phi.
    pub fn incoming(self) -> Vec<(Self, Block)> {
        let block = |index| Block(llvm!(core::LLVMGetIncomingBlock(self.0, index)));
        self.operands().into_iter().zip((0..).map(block)).collect()
    }

    /// Of a phi.
    pub fn incoming_from(self, block: Block) -> Option<Self> {
        self.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    /// The index and its stride in bytes, if this adds one index to a pointer.
    pub fn as_indexing(self, module: &Module) -> Option<(Self, u64)> {
        let [_, index] = self.is(Opcode::LLVMGetElementPtr).then(|| self.operands())?[..] else {
            return None;
        };
        Some((index, module.size_of(Type(llvm!(core::LLVMGetGEPSourceElementType(self.0))))))
    }

    /// Of a phi.
    pub fn add_incoming(self, mut value: Self, mut from: Block) {
        llvm!(core::LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// Of an `extractvalue`.
    pub fn field_index(self) -> u32 {
        // SAFETY: it has at least one index.
        unsafe { *llvm_sys::core::LLVMGetIndices(self.0) }
    }

    /// Of a memory access.
    pub fn is_volatile(self) -> bool {
        llvm!(core::LLVMGetVolatile(self.0)) != 0
    }

    pub fn set_volatile(self) {
        llvm!(core::LLVMSetVolatile(self.0, 1));
    }

    /// Lets this float operation fuse with its neighbour.
    pub fn allow_contraction(self) {
        let flags = llvm!(core::LLVMGetFastMathFlags(self.0));
        llvm!(core::LLVMSetFastMathFlags(self.0, flags | llvm_sys::LLVMFastMathAllowContract));
    }

    /// Of a load or a store: the type that it moves, and its address.
    pub fn as_access(self) -> Option<(Type, Self)> {
        match self.opcode()? {
            Opcode::LLVMLoad => Some((self.ty(), self.operand(0))),
            Opcode::LLVMStore => Some((self.operand(0).ty(), self.operand(1))),
            _ => None,
        }
    }

    /// Of a load or a store.
    pub fn set_address(self, address: Self) {
        self.set_operand(usize::from(self.is(Opcode::LLVMStore)), address);
    }

    /// Of a `memcpy` that is not volatile: its length, if that is a constant.
    pub fn copied_bytes(self) -> Option<u64> {
        self.intrinsic().filter(|name| name.starts_with("memcpy."))?;
        self.operand(2).as_u64().filter(|_| self.operand(3).as_u64() == Some(0))
    }

    /// Of a call: what it promises of a pointer that it passes.
    pub fn argument_alignment(self, index: usize) -> u64 {
        self.number_attribute(Place::Param(index), "align").unwrap_or(1)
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
