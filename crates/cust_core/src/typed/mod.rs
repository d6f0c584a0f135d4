//! How a safe kernel's signature becomes a typed call.
//!
//! Each parameter type is a [`Parameter`], which says what the kernel sees and names a [`kind`].
//! `cust` implements [`Argument`] of that kind for its buffers. `#[kernel]` pairs the two in a
//! [`Call`], so a kernel crate needs no `cust`.

mod call;
mod constant;
mod entry;
mod fingerprint;
mod geometry;
mod interface;
mod parameter;
mod sum;

pub use call::{
    Argument, ArgumentFor, Arguments, Bind, Call, Generic, Listed, NotGeneric, Reduction,
    Signature, Sink,
};
pub use constant::Constant;
pub use entry::{KernelId, Native, NativeEntry, WithEntry};
pub use fingerprint::Fingerprint;
pub use geometry::{Cover, Shape, Size, Thread, size_of_axes};
pub use interface::{Coverage, Form, Kind, Role, Rule, Scalar};
pub use parameter::{Element, Parameter, RawRows, RawSlice, RawTiled, RawView, TensorMap, kind};
pub use sum::{ByParts, Sum, Summand};
