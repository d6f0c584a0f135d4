//! The kernel's side of a parameter.

use super::{Cover, Coverage, Fingerprint, Kind, Rule, Shape, Size, Thread};
use crate::Plain;
use crate::abi::{ParamClass, ParamDescriptor, Str};

/// What the host must pass. Rustc shows these names when an argument does not fit.
pub mod kind {
    use core::marker::PhantomData;

    pub struct Value<T>(PhantomData<T>);
    pub struct Input<T>(PhantomData<T>);
    pub struct Output<T>(PhantomData<T>);
    pub struct InputRows<T>(PhantomData<T>);
    pub struct OutputRows<T>(PhantomData<T>);
    pub struct InputView<T, const N: usize>(PhantomData<T>);
    pub struct OutputView<T, const N: usize>(PhantomData<T>);
    pub struct OutputAndCount<T>(PhantomData<T>);
    pub struct Texture<T>(PhantomData<T>);
    pub struct Surface<T>(PhantomData<T>);
    pub struct InputTiles<T, const H: usize, const W: usize>(PhantomData<T>);
    pub struct OutputTiles<T, const H: usize, const W: usize>(PhantomData<T>);
    pub struct InputTiled<T, const H: usize, const W: usize, const N: usize>(PhantomData<T>);
    pub struct Count;
    pub struct Counts<const N: usize>;
    pub struct Nothing;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawSlice<T> {
    pub start: *mut T,
    pub len: usize,
}

/// `pitch` counts elements. In an output of several rows it is at least `cols`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawRows<T> {
    pub start: *mut T,
    pub rows: usize,
    pub cols: usize,
    pub pitch: usize,
}

/// `N` axes. The strides count elements, and the last axis has none, so `OUTER` is `N - 1`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawView<T, const N: usize, const OUTER: usize> {
    pub start: *mut T,
    pub size: [usize; N],
    pub strides: [usize; OUTER],
}

/// The driver's description of rows for TMA, a `CUtensorMap`.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct TensorMap(pub [u64; 16]);

impl TensorMap {
    /// Tiles whose rows have this many bytes are swizzled in shared memory.
    pub const SWIZZLED_ROW: usize = 128;
}

/// A view that is read in tiles. Axes that it lacks have length 1, and the strides count elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawTiled {
    /// Its box is one panel of a tile, swizzled over the panel's width.
    pub map: TensorMap,
    pub start: u64,
    pub size: Size,
    pub strides: [usize; 3],
    /// Zero if TMA cannot read the view, and `map` then means nothing.
    pub has_map: u64,
}

impl RawTiled {
    /// No axis of a map is longer, so that a coordinate can be clamped to this.
    pub const MAX_LEN: usize = 1 << 30;

    /// The width of the panels into which a tile's rows of this many bytes are cut.
    pub const fn panel_bytes(row_bytes: usize) -> usize {
        1 << (row_bytes | 128).trailing_zeros()
    }
}

/// # Safety
///
/// `Raw` must be what arguments of `Kind` pass, and `enter` must give no two threads conflicting
/// access to it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a safe kernel",
    label = "not a value, an input or an output",
    note = "an input is a `Plain` value, or `&[T]` or `In2<T>` of them: numbers, arrays, the types of `cuda_std::glam`, and structs with `#[derive(Plain)]`",
    note = "for a `char`, an enum or a slice of `bool`, use integers",
    note = "for an output take `Out<T>`, `Out2<T>`, `Append<T>`, or a slice of `Cell<T>` or of `cuda_std::atomic`'s types"
)]
pub unsafe trait Parameter {
    type Kind: Kind;
    type Raw: 'static;
    /// The type itself, borrowing for one launch only.
    type During<'k>;
    const CLASS: ParamClass;
    const LAYOUT: Fingerprint;
    const SHAPE: Shape = Shape::ANY;
    const POINTEE_ALIGN: usize = 1;
    /// Whether a thread can wait for another through it.
    const HAS_ATOMICS: bool = false;
    const COVERAGE: Coverage = Coverage::new(Rule::Nothing);
    const RAW_LAYOUT: core::alloc::Layout = core::alloc::Layout::new::<Self::Raw>();
    const DESCRIPTOR: ParamDescriptor = ParamDescriptor {
        name: Str::new(""),
        rust_type: Str::new(""),
        size: size_of::<Self::Raw>(),
        align: align_of::<Self::Raw>(),
        class: Self::CLASS,
        pointee_align: Self::POINTEE_ALIGN,
        form: Self::Kind::FORM,
        coverage: Self::COVERAGE,
    };

    #[inline]
    fn cover(size: Size) -> Cover {
        Self::COVERAGE.of(size)
    }

    /// Whether none of this thread's elements lies past an edge. It must then hold for the threads to
    /// its left in the grid too, since the CPU device runs them without that test.
    #[inline(always)]
    fn is_inside(_raw: &Self::Raw, _thread: Thread) -> bool {
        true
    }

    /// # Safety
    ///
    /// Each thread of a typed launch may call this once, with its own position.
    unsafe fn enter(raw: &Self::Raw, thread: Thread) -> Self::During<'_>;
}

// SAFETY: each thread gets a copy.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Parameter for T {
    type Kind = kind::Value<T>;
    type Raw = T;
    type During<'k> = T;
    const CLASS: ParamClass = T::CLASS;
    const LAYOUT: Fingerprint = T::LAYOUT;

    #[inline(always)]
    unsafe fn enter(raw: &T, _: Thread) -> T {
        *raw
    }
}

// SAFETY: each thread gets a copy of a valid value.
unsafe impl Parameter for bool {
    type Kind = kind::Value<bool>;
    type Raw = bool;
    type During<'k> = bool;
    const CLASS: ParamClass = ParamClass::Integer;
    const LAYOUT: Fingerprint = Fingerprint::of_type::<bool>("bool");

    #[inline(always)]
    unsafe fn enter(raw: &bool, _: Thread) -> bool {
        *raw
    }
}

/// What a slice or a view can hold: plain data to read, cells or atomics.
///
/// # Safety
///
/// The type must have the layout of `Stored`, and all threads must be able to use it at once. The
/// kinds must be outputs if it can be written.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a slice of `{Self}`",
    note = "elements must be `Plain` (numbers, arrays, and structs with `#[derive(Plain)]`), or `cuda_std`'s cells or atomics"
)]
pub unsafe trait Element: 'static {
    type Kind: Kind;
    type RowsKind: Kind;
    type ViewKind<const N: usize>: Kind;
    type Stored: Plain;
    const SLICE_CLASS: ParamClass;
    const IS_ATOMIC: bool = false;
}

// SAFETY: cannot be written through a shared reference.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> Element for T {
    type Kind = kind::Input<T>;
    type RowsKind = kind::InputRows<T>;
    type ViewKind<const N: usize> = kind::InputView<T, N>;
    type Stored = T;
    const SLICE_CLASS: ParamClass = ParamClass::FrozenSlice;
}

// SAFETY: all threads can use the elements at once.
#[diagnostic::do_not_recommend]
unsafe impl<T: Element> Parameter for &[T] {
    type Kind = T::Kind;
    type Raw = RawSlice<T::Stored>;
    type During<'k> = &'k [T];
    const CLASS: ParamClass = T::SLICE_CLASS;
    const POINTEE_ALIGN: usize = align_of::<T>();
    const HAS_ATOMICS: bool = T::IS_ATOMIC;
    const LAYOUT: Fingerprint = <T::Stored as Plain>::LAYOUT.number(T::SLICE_CLASS as u64);

    #[inline(always)]
    unsafe fn enter(raw: &Self::Raw, _: Thread) -> &[T] {
        // SAFETY: the host keeps these elements for the launch.
        unsafe { core::slice::from_raw_parts(raw.start.cast(), raw.len) }
    }
}

// SAFETY: a raw pointer gives no access by itself.
unsafe impl<T: Plain> Parameter for *mut [T] {
    type Kind = kind::Output<T>;
    type Raw = RawSlice<T>;
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Slice;
    const LAYOUT: Fingerprint = T::LAYOUT.text("*mut");

    #[inline(always)]
    unsafe fn enter(raw: &Self::Raw, _: Thread) -> Self {
        core::ptr::slice_from_raw_parts_mut(raw.start, raw.len)
    }
}
