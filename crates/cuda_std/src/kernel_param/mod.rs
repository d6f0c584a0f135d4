//! What `#[kernel]` needs to know about a parameter's type.

// A file of its own, so that the host's compiler never parses its unstable syntax.
#[cfg(target_os = "cuda")]
pub mod device;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel parameter",
    label = "every thread would get this same value",
    note = "parameters must be `Copy`; for an output, take `*mut T` and write each element from one thread"
)]
pub trait KernelParam {}

#[diagnostic::do_not_recommend]
impl<T: Copy> KernelParam for T {}

pub const fn check_param<T: KernelParam>() {}
