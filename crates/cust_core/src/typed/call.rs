//! The host's side of a parameter, and the call that holds them all.

use core::any::Any;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::{Cover, Fingerprint, Parameter, Shape, Size, kind};
use crate::Plain;
use crate::abi::{KernelDescriptor, ParamClass};

/// What both builds of a kernel must agree on.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub name: &'static str,
    /// A hash of its module's path and its tokens.
    pub source: Fingerprint,
    /// A hash of its parameters' layouts and its constant arguments.
    pub layout: Fingerprint,
    pub shape: Shape,
}

/// Collects one launch.
pub trait Sink {
    /// One launch argument.
    fn bytes(&mut self, bytes: &[MaybeUninit<u8>]);
    /// Memory that the launch uses; `cust` knows the type.
    fn uses(&mut self, memory: &dyn Any, writes: bool);
    fn cover(&mut self, parameter: &'static str, cover: Cover);

    /// Like `cover`, with the argument's size.
    #[inline]
    fn cover_sized(&mut self, parameter: &'static str, cover: Cover, _size: Size) {
        self.cover(parameter, cover);
    }
}

impl dyn Sink + '_ {
    #[inline]
    pub fn value<T: Copy>(&mut self, value: &T) {
        let start = core::ptr::from_ref(value).cast();
        // SAFETY: any value can be viewed as bytes that may be uninitialised.
        self.bytes(unsafe { core::slice::from_raw_parts(start, size_of::<T>()) });
    }
}

/// What the host can pass for a parameter of kind `Kind`.
///
/// # Safety
///
/// `pass` must give the raw form of that kind, and name all the memory behind it.
pub unsafe trait Argument<Kind> {
    #[doc(hidden)]
    fn pass(&self, sink: &mut dyn Sink) -> Size;
}

// SAFETY: the raw form is the value.
unsafe impl<T: Copy> Argument<kind::Value<T>> for T {
    #[inline]
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        sink.value(self);
        [1; 4]
    }
}

// SAFETY: the raw form is the count.
unsafe impl Argument<kind::Count> for usize {
    #[inline]
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        sink.value(self);
        [1, 1, 1, *self]
    }
}

// SAFETY: the raw form is the counts.
unsafe impl<const N: usize> Argument<kind::Counts<N>> for [usize; N] {
    #[inline]
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        sink.value(self);
        super::size_of_axes(*self)
    }
}

// SAFETY: two pointers with their lengths, each borrowed exclusively.
unsafe impl<T, Values, Count> Argument<kind::OutputAndCount<T>> for (Values, Count)
where
    Values: Argument<kind::Output<T>>,
    Count: Argument<kind::Output<u32>>,
{
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        let ([.., room], [.., counts]) = (self.0.pass(sink), self.1.pass(sink));
        super::size_of_axes([counts, room])
    }
}

// SAFETY: there is no raw form.
unsafe impl Argument<kind::Nothing> for () {
    #[inline]
    fn pass(&self, _: &mut dyn Sink) -> Size {
        [0; 4]
    }
}

/// An [`Argument`] for the parameter type `P`. Unlike that bound, this one is well formed for any `P`,
/// so a kernel with a wrong type gets no error from its launcher.
///
/// # Safety
///
/// Only the blanket implementation may exist.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit this parameter of the kernel",
    label = "the kernel takes `{P}` here",
    note = "pass `&buffer` for an input, `&mut buffer` for an output, `buffer.rows(width)` or `rows_mut` for rows, `buffer.view(size)` or `view_mut` for more axes, and `(&mut values, &mut count)` for an `Append`",
    note = "a parameter whose type is named `Block`, `Block2` or `Grid` takes no argument; give a type of your own with such a name an alias"
)]
pub unsafe trait ArgumentFor<P> {
    fn pass_as(&self, name: &'static str, sink: &mut dyn Sink);
    fn describe(name: &'static str, each: &mut dyn FnMut(&'static str, usize));
}

// SAFETY: this is that implementation.
#[diagnostic::do_not_recommend]
unsafe impl<P: Parameter, A: Argument<P::Kind>> ArgumentFor<P> for A {
    #[inline]
    fn pass_as(&self, name: &'static str, sink: &mut dyn Sink) {
        let size = self.pass(sink);
        sink.cover_sized(name, P::cover(size), size);
    }

    fn describe(name: &'static str, each: &mut dyn FnMut(&'static str, usize)) {
        match (P::CLASS, size_of::<P::Raw>()) {
            (ParamClass::Slice | ParamClass::FrozenSlice | ParamClass::TwoSlices, size) => {
                (0..size / 8).for_each(|_| each(name, 8))
            }
            (_, 0) => {}
            (_, size) => each(name, size),
        }
    }
}

/// The arguments of one [`Call`].
pub trait Arguments {
    #[doc(hidden)]
    fn pass_all(&self, sink: &mut dyn Sink);
    /// Gives each launch argument's parameter name and size, as the manifest lists them.
    #[doc(hidden)]
    fn describe(&self, each: &mut dyn FnMut(&'static str, usize));
    /// `None` for an `unsafe` kernel.
    #[doc(hidden)]
    fn native_entry() -> Option<super::NativeEntry>
    where
        Self: Sized,
    {
        None
    }
}

/// The argument `A` of the parameter `P`, followed by the rest.
pub struct Bind<P, A, Rest>(pub PhantomData<fn(P)>, pub &'static str, pub A, pub Rest);

impl Arguments for () {
    fn pass_all(&self, _: &mut dyn Sink) {}

    fn describe(&self, _: &mut dyn FnMut(&'static str, usize)) {}
}

impl<P, A: ArgumentFor<P>, Rest: Arguments> Arguments for Bind<P, A, Rest> {
    #[inline]
    fn pass_all(&self, sink: &mut dyn Sink) {
        let Self(_, name, argument, rest) = self;
        argument.pass_as(name, sink);
        rest.pass_all(sink);
    }

    fn describe(&self, each: &mut dyn FnMut(&'static str, usize)) {
        let Self(_, name, _, rest) = self;
        A::describe(name, each);
        rest.describe(each);
    }
}

/// A generic kernel with its generic arguments.
///
/// # Safety
///
/// Only `#[kernel]` implements this.
pub unsafe trait Generic {
    const DESCRIPTOR: KernelDescriptor;
}

/// A kernel that is in some kernel crate's PTX: one that is not generic, or an instance that
/// `cuda_std::instances!` lists.
///
/// `Crate` is a marker for the crate that lists it, and is always inferred. Without it, the orphan
/// rule would stop a crate from listing instances of another crate's kernel.
///
/// A function that launches a generic kernel for its own type parameters repeats this bound.
///
/// # Safety
///
/// Only `cuda_std::instances!` implements this.
#[diagnostic::on_unimplemented(
    message = "no kernel crate lists the instance `{Self}`",
    label = "this instance is not in the PTX",
    note = "add to the kernel crate: `cuda_std::instances!({Self});`"
)]
pub unsafe trait Listed<Crate> {
    #[doc(hidden)]
    const INSTANCE: Fingerprint;
}

/// Stands for every kernel that has no generic parameters.
pub struct NotGeneric;

// SAFETY: such a kernel describes itself.
unsafe impl Listed<()> for NotGeneric {
    const INSTANCE: Fingerprint = Fingerprint::EMPTY;
}

/// A kernel with its arguments, as its function returns it on the host. `Gpu::launch` runs it.
///
/// The grid covers all of the kernel's outputs. A kernel with none, but with a `Grid`, gets as
/// many blocks as the device runs at once.
#[must_use = "nothing runs until this is given to `Gpu::launch`"]
pub struct Call<K, A> {
    kernel: PhantomData<fn(K)>,
    signature: Signature,
    arguments: A,
    asked: Cover,
}

impl<K, A: Arguments> Call<K, A> {
    /// Makes the grid have at least `count` threads, whatever the outputs need.
    pub fn threads(self, count: usize) -> Self {
        Self { asked: Cover::Threads(count), ..self }
    }

    /// Makes the grid have at least `count` blocks, whatever the outputs need.
    pub fn blocks(self, count: usize) -> Self {
        Self { asked: Cover::Blocks(count), ..self }
    }

    /// Makes the grid of a 2D kernel have at least this many rows and columns of blocks.
    pub fn blocks_2d(self, rows: usize, cols: usize) -> Self {
        Self { asked: Cover::Blocks2([rows, cols]), ..self }
    }

    /// Makes the grid of a 2D kernel have at least this many rows and columns of threads.
    pub fn threads_2d(self, rows: usize, cols: usize) -> Self {
        Self { asked: Cover::Threads2([rows, cols]), ..self }
    }

    /// # Safety
    ///
    /// `arguments` must be those of the kernel with this signature.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __new(signature: Signature, arguments: A) -> Self {
        Self { kernel: PhantomData, signature, arguments, asked: Cover::Nothing }
    }

    #[doc(hidden)]
    #[inline]
    pub fn __parts(&self) -> (Signature, &dyn Arguments, Cover) {
        (self.signature, &self.arguments, self.asked)
    }
}

/// A reduction with its arguments, as its function returns it on the host. `Gpu::reduce` runs it.
#[must_use = "nothing runs until this is given to `Gpu::reduce`"]
pub struct Reduction<K, A, T> {
    call: Call<K, A>,
    count: usize,
    identity: T,
    combine: fn(T, T) -> T,
}

#[doc(hidden)]
impl<K, A, T: Plain> Reduction<K, A, T> {
    /// # Safety
    ///
    /// `call` must lack just its last two arguments: an input of `T`, and an `Out<T>`.
    pub unsafe fn __new(
        call: Call<K, A>,
        count: usize,
        identity: T,
        combine: fn(T, T) -> T,
    ) -> Self {
        Self { call, count, identity, combine }
    }

    /// # Safety
    ///
    /// The call must not be launched without its last two arguments.
    pub unsafe fn __call(&self) -> (&Call<K, A>, usize) {
        (&self.call, self.count)
    }

    pub fn __finish(&self, partials: &[T]) -> T {
        partials.iter().copied().fold(self.identity, self.combine)
    }
}
