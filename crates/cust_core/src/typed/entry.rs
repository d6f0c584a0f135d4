//! A safe kernel's entry point on the host, for the CPU device.

use core::alloc::Layout;
use core::marker::PhantomData;

use super::{Arguments, Sink};

/// A kernel as native code.
#[derive(Clone, Copy)]
pub struct NativeEntry {
    /// Runs this many threads of one row of the grid, from the current one on. It takes a pointer to
    /// each parameter's raw form.
    pub run: unsafe fn(*const *const (), usize),
    pub parameters: &'static [Layout],
    pub has_atomics: bool,
    /// False if it has no `Block`, or only asks it for coordinates.
    pub may_cooperate: bool,
}

/// Leads from a launcher to its kernel's code, which is in a scope of its own. `Scope` is a type
/// from there, and is inferred.
///
/// # Safety
///
/// Only `#[kernel]` implements this.
pub unsafe trait Native<Scope> {
    const ENTRY: NativeEntry;
}

/// Names a kernel that has no generic parameters, by a hash of its source and its place.
pub struct KernelId<const HASH: u64>;

/// The arguments `A` of the kernel `K`. Only a program that can run it on the CPU links its code.
pub struct WithEntry<K, Scope, A>(PhantomData<fn(K, Scope)>, A);

impl<K: Native<Scope>, Scope, A> WithEntry<K, Scope, A> {
    /// # Safety
    ///
    /// `arguments` must be those of `K`.
    #[inline(always)]
    pub unsafe fn new(arguments: A) -> Self {
        Self(PhantomData, arguments)
    }
}

impl<K: Native<Scope>, Scope, A: Arguments> Arguments for WithEntry<K, Scope, A> {
    #[inline]
    fn pass_all(&self, sink: &mut dyn Sink) {
        self.1.pass_all(sink);
    }

    fn describe(&self, each: &mut dyn FnMut(&'static str, usize)) {
        self.1.describe(each);
    }

    fn native_entry() -> Option<NativeEntry> {
        Some(K::ENTRY)
    }
}
