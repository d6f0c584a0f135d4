//! Types and address spaces.

use std::fmt;

use llvm_sys::LLVMTypeKind;
use llvm_sys::prelude::LLVMTypeRef;

use super::{Module, Value, context, take_message};

/// NVPTX's address spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    pub fn void() -> Self {
        Self(llvm!(core::LLVMVoidTypeInContext(context())))
    }

    pub fn int(bits: u32) -> Self {
        Self(llvm!(core::LLVMIntTypeInContext(context(), bits)))
    }

    pub fn f16() -> Self {
        Self(llvm!(core::LLVMHalfTypeInContext(context())))
    }

    pub fn bf16() -> Self {
        Self(llvm!(core::LLVMBFloatTypeInContext(context())))
    }

    pub fn f32() -> Self {
        Self(llvm!(core::LLVMFloatTypeInContext(context())))
    }

    pub fn f64() -> Self {
        Self(llvm!(core::LLVMDoubleTypeInContext(context())))
    }

    pub fn pointer() -> Self {
        Self::pointer_in(Space::Generic)
    }

    pub fn pointer_in(space: Space) -> Self {
        Self(llvm!(core::LLVMPointerTypeInContext(context(), space as u32)))
    }

    pub fn bytes(len: u64) -> Self {
        Self(llvm!(core::LLVMArrayType2(Self::int(8).0, len)))
    }

    pub fn function(result: Self, params: &[Self]) -> Self {
        Self::signature(result, params, false)
    }

    pub fn variadic_function(result: Self, params: &[Self]) -> Self {
        Self::signature(result, params, true)
    }

    fn signature(result: Self, params: &[Self], variadic: bool) -> Self {
        let (start, count) = (params.as_ptr().cast_mut().cast(), params.len() as u32);
        Self(llvm!(core::LLVMFunctionType(result.0, start, count, variadic.into())))
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        Self(llvm!(core::LLVMGetReturnType(self.0)))
    }

    /// Of a function type.
    pub fn params(self) -> Vec<Self> {
        let mut params = vec![self; llvm!(core::LLVMCountParamTypes(self.0)) as usize];
        llvm!(core::LLVMGetParamTypes(self.0, params.as_mut_ptr().cast()));
        params
    }

    pub(super) fn kind(self) -> LLVMTypeKind {
        llvm!(core::LLVMGetTypeKind(self.0))
    }

    /// The width, if this is an integer type.
    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMIntegerTypeKind)
            .then(|| llvm!(core::LLVMGetIntTypeWidth(self.0)))
    }

    /// The number of fields, if this is a struct.
    pub fn field_count(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMStructTypeKind)
            .then(|| llvm!(core::LLVMCountStructElementTypes(self.0)))
    }

    /// The element type of a vector, or else the type itself.
    pub fn lane(self) -> Self {
        match llvm!(core::LLVMGetTypeKind(self.0)) {
            LLVMTypeKind::LLVMVectorTypeKind => Self(llvm!(core::LLVMGetElementType(self.0))),
            _ => self,
        }
    }

    /// The width of an integer type, or of a vector's integers.
    pub fn lane_bits(self) -> u32 {
        self.lane().int_bits().expect("an integer type")
    }

    /// Of an integer type or a vector of one: `value` in each lane.
    pub fn splat(self, value: u64) -> Value {
        let lane = self.lane().constant(value);
        self.lanes().map_or(lane, |lanes| {
            Value(llvm!(core::LLVMConstVector(vec![lane.0; lanes].as_mut_ptr(), lanes as u32)))
        })
    }

    /// Of floats of at most 64 bits, or a vector of them: the number with this sign and these other bits.
    pub fn float_from_bits(self, is_negative: bool, magnitude: u64, module: &Module) -> Value {
        let lane = Self::int(8 * module.size_of(self.lane()) as u32);
        let sign = u64::from(is_negative) << (lane.lane_bits() - 1);
        let bits = self.lanes().map_or(lane, |lanes| lane.vector(lanes)).splat(sign | magnitude);
        Value(llvm!(core::LLVMConstBitCast(bits.0, self.0)))
    }

    /// `None` unless this is a vector.
    pub fn lanes(self) -> Option<usize> {
        (self.lane() != self).then(|| llvm!(core::LLVMGetVectorSize(self.0)) as usize)
    }

    pub fn vector(self, lanes: usize) -> Self {
        Self(llvm!(core::LLVMVectorType(self.0, lanes as u32)))
    }

    pub fn is_f128(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMFP128TypeKind
    }

    /// The address space, if this is a pointer type.
    pub fn space(self) -> Option<Space> {
        if self.kind() != LLVMTypeKind::LLVMPointerTypeKind {
            return None;
        }
        let number = llvm!(core::LLVMGetPointerAddressSpace(self.0));
        [Space::Generic, Space::Global, Space::Shared, Space::Constant, Space::Local]
            .into_iter()
            .find(|&space| space as u32 == number)
    }

    /// Of an integer type.
    pub fn constant(self, value: u64) -> Value {
        Value(llvm!(core::LLVMConstInt(self.0, value, 0)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(core::LLVMConstNull(self.0)))
    }

    pub fn undefined(self) -> Value {
        Value(llvm!(core::LLVMGetUndef(self.0)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(llvm!(core::LLVMPrintTypeToString(self.0))))
    }
}
