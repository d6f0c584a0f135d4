//! Making new instructions.

use llvm_sys::LLVMInlineAsmDialect;
use llvm_sys::prelude::LLVMBuilderRef;

use super::{
    AtomicOp, Block, FloatPredicate, Module, Opcode, Ordering, Place, Predicate, Type, Value,
    context,
};

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

pub struct Builder(LLVMBuilderRef);

impl Builder {
    /// Inserts in front of `instruction`, with its source location.
    pub fn before(instruction: Value) -> Self {
        let builder = Self(llvm!(core::LLVMCreateBuilderInContext(context())));
        llvm!(core::LLVMPositionBuilderBefore(builder.0, instruction.0));
        builder.located_like(instruction)
    }

    /// Inserts behind `instruction`, and behind any phis that follow it.
    pub fn after(instruction: Value) -> Self {
        let mut following = std::iter::successors(instruction.next(), |it| it.next());
        Self::before(
            following.find(|it| !it.is(Opcode::LLVMPHI)).expect("a block has a terminator"),
        )
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self(llvm!(core::LLVMCreateBuilderInContext(context())));
        llvm!(core::LLVMPositionBuilderAtEnd(builder.0, block.0));
        builder
    }

    pub fn located_like(self, instruction: Value) -> Self {
        let location = llvm!(debuginfo::LLVMInstructionGetDebugLoc(instruction.0));
        llvm!(core::LLVMSetCurrentDebugLocation2(self.0, location));
        self
    }

    /// Tells the optimiser that `pointer` is a multiple of `bytes` from here on.
    pub fn assume_aligned(&self, pointer: Value, bytes: u64, module: &Module) {
        let signature = Type::function(Type::void(), &[Type::int(1)]);
        let (assume, mut truth) =
            (module.declare("llvm.assume", signature), Type::int(1).constant(1).0);
        let mut operands = [pointer.0, Type::int(64).constant(bytes).0];
        let mut bundle =
            llvm!(core::LLVMCreateOperandBundle(c"align".as_ptr(), 5, operands.as_mut_ptr(), 2));
        llvm!(core::LLVMBuildCallWithOperandBundles(
            self.0,
            signature.0,
            assume.0,
            &mut truth,
            1,
            &mut bundle,
            1,
            UNNAMED
        ));
        llvm!(core::LLVMDisposeOperandBundle(bundle));
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call_as(function.value_type(), function, arguments);
        let convention = llvm!(core::LLVMGetFunctionCallConv(function.0));
        llvm!(core::LLVMSetInstructionCallConv(call.0, convention));
        call
    }

    /// Calls the function `name`, and declares it from `arguments` if `module` lacks it.
    pub fn call_named(
        &self,
        name: &str,
        result: Type,
        arguments: &[Value],
        module: &Module,
    ) -> Value {
        let params: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(module.declare(name, Type::function(result, &params)), arguments)
    }

    fn call_as(&self, signature: Type, callee: Value, arguments: &[Value]) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value(llvm!(core::LLVMBuildCall2(self.0, signature.0, callee.0, start, count, UNNAMED)))
    }

    /// Inline PTX with side effects.
    pub fn asm(&self, result: Type, text: &str, constraints: &str, arguments: &[Value]) -> Value {
        self.inline_asm(result, text, constraints, arguments, true)
    }

    /// Inline PTX whose result depends on its arguments alone.
    pub fn pure_asm(
        &self,
        result: Type,
        text: &str,
        constraints: &str,
        arguments: &[Value],
    ) -> Value {
        let call = self.inline_asm(result, text, constraints, arguments, false);
        call.add_number_attribute(Place::Function, "memory", 0);
        call.add_attribute(Place::Function, "nounwind");
        call.add_attribute(Place::Function, "willreturn");
        call
    }

    fn inline_asm(
        &self,
        result: Type,
        text: &str,
        constraints: &str,
        arguments: &[Value],
        has_side_effects: bool,
    ) -> Value {
        let params: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let signature = Type::function(result, &params);
        let asm = llvm!(core::LLVMGetInlineAsm(
            signature.0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            has_side_effects.into(),
            0,
            LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        ));
        self.call_as(signature, Value(asm), arguments)
    }

    pub fn alloca(&self, ty: Type, alignment: u32) -> Value {
        let slot = Value(llvm!(core::LLVMBuildAlloca(self.0, ty.0, UNNAMED)));
        slot.set_alignment(alignment);
        slot
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(llvm!(core::LLVMBuildLoad2(self.0, ty.0, pointer.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(llvm!(core::LLVMBuildStore(self.0, value.0, pointer.0)))
    }

    /// `pointer` plus a number of bytes.
    pub fn offset(&self, pointer: Value, mut bytes: Value) -> Value {
        let byte = Type::int(8).0;
        Value(llvm!(core::LLVMBuildGEP2(self.0, byte, pointer.0, &mut bytes.0, 1, UNNAMED)))
    }

    pub fn field(&self, pointer: Value, bytes: u64) -> Value {
        self.offset(pointer, Type::int(64).constant(bytes))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(core::LLVMBuildCast(self.0, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn lane(&self, vector: Value, index: usize) -> Value {
        let index = Type::int(32).constant(index as u64);
        Value(llvm!(core::LLVMBuildExtractElement(self.0, vector.0, index.0, UNNAMED)))
    }

    pub fn with_lane(&self, vector: Value, index: usize, value: Value) -> Value {
        let index = Type::int(32).constant(index as u64);
        Value(llvm!(core::LLVMBuildInsertElement(self.0, vector.0, value.0, index.0, UNNAMED)))
    }

    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        Value(llvm!(core::LLVMBuildExtractValue(self.0, aggregate.0, index, UNNAMED)))
    }

    pub fn insert_value(&self, aggregate: Value, index: u32, value: Value) -> Value {
        Value(llvm!(core::LLVMBuildInsertValue(self.0, aggregate.0, value.0, index, UNNAMED)))
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        Value(llvm!(core::LLVMBuildSelect(self.0, condition.0, if_true.0, if_false.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(core::LLVMBuildFreeze(self.0, value.0, UNNAMED)))
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(core::LLVMBuildBinOp(self.0, opcode, left.0, right.0, UNNAMED)))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        Value(llvm!(core::LLVMBuildICmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        Value(llvm!(core::LLVMBuildFCmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn is_nan(&self, float: Value) -> Value {
        self.compare_floats(FloatPredicate::LLVMRealUNO, float, float)
    }

    /// Inserts a copy of `instruction`, with the same operands.
    pub fn copy(&self, instruction: Value) -> Value {
        let copy = llvm!(core::LLVMInstructionClone(instruction.0));
        llvm!(core::LLVMInsertIntoBuilder(self.0, copy));
        Value(copy)
    }

    /// Moves `instruction` here.
    pub fn take(&self, instruction: Value) {
        llvm!(core::LLVMInstructionRemoveFromParent(instruction.0));
        llvm!(core::LLVMInsertIntoBuilder(self.0, instruction.0));
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(core::LLVMBuildPhi(self.0, ty.0, UNNAMED)))
    }

    pub fn atomic_update(
        &self,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
    ) -> Value {
        Value(llvm!(core::LLVMBuildAtomicRMW(self.0, op, pointer.0, value.0, ordering, 0)))
    }

    pub fn compare_and_swap(
        &self,
        pointer: Value,
        [expected, new]: [Value; 2],
        [success, failure]: [Ordering; 2],
    ) -> Value {
        let (pointer, expected, new) = (pointer.0, expected.0, new.0);
        Value(llvm!(core::LLVMBuildAtomicCmpXchg(
            self.0, pointer, expected, new, success, failure, 0
        )))
    }

    pub fn jump(&self, to: Block) {
        llvm!(core::LLVMBuildBr(self.0, to.0));
    }

    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) -> Value {
        Value(llvm!(core::LLVMBuildCondBr(self.0, condition.0, if_true.0, if_false.0)))
    }

    /// Returns `value`, or nothing if its type is void.
    pub fn return_value(&self, value: Value) {
        if value.ty() == Type::void() {
            llvm!(core::LLVMBuildRetVoid(self.0));
        } else {
            llvm!(core::LLVMBuildRet(self.0, value.0));
        }
    }

    pub fn unreachable(&self) {
        llvm!(core::LLVMBuildUnreachable(self.0));
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(core::LLVMDisposeBuilder(self.0));
    }
}
