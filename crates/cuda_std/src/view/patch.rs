//! Two-dimensional outputs, in which each thread has a patch.

use core::marker::PhantomData;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Fingerprint, Parameter, RawRows, Rule, Shape, Thread, kind};

use super::walk::{Inside, Slots, Walk, element, is_interior, output};

/// A thread's `H` by `W` elements of a plane.
#[derive(Clone, Copy)]
pub(super) struct Patch<const H: usize, const W: usize> {
    pub origin: [usize; 2],
    pub size: [usize; 2],
    pub is_interior: bool,
}

impl<const H: usize, const W: usize> Patch<H, W> {
    /// The patch of the thread at this row and column, and whether all of it is inside `size`.
    #[inline(always)]
    pub fn new([row, col]: [usize; 2], size: [usize; 2]) -> (Self, bool) {
        let origin = [row * H, col * W];
        let fits = (origin[0] + H <= size[0]) & (origin[1] + W <= size[1]);
        (Self { origin, size, is_interior: false }, fits)
    }
}

impl<const H: usize, const W: usize> Slots for Patch<H, W> {
    type Position = [usize; 2];
    type Key = [usize; 2];
    const IS_SORTED: bool = H == 1 || W == 1;

    #[inline(always)]
    fn position(self, slot: usize) -> Option<[usize; 2]> {
        let [row, col] = [self.origin[0] + slot / W, self.origin[1] + slot % W];
        (self.is_interior | (row < self.size[0]) & (col < self.size[1])).then_some([row, col])
    }

    #[inline(always)]
    fn slot([row, col]: [usize; 2]) -> Option<usize> {
        ((row < H) & (col < W)).then(|| row * W + col)
    }
}

/// This thread's `H` by `W` patch of an output, as `([row, col], &mut element)`.
///
/// Elements of the patch that are out of bounds are skipped.
///
/// ```
/// # use cuda_std::prelude::*;
/// #[kernel]
/// pub fn mirror(image: In2<u8>, mirrored: Out2<u8>) {
///     for ([row, col], pixel) in mirrored {
///         *pixel = image.at(row, image.cols() - 1 - col);
///     }
/// }
/// ```
pub struct Out2<'k, T, const H: usize = 1, const W: usize = 1> {
    start: *mut T,
    pitch: usize,
    walk: Inside<Patch<H, W>>,
    borrow: PhantomData<&'k mut [T]>,
}

output!(
    Out2<T, H, W> for [const H: usize, const W: usize],
    [usize; 2], [usize; 2], "its row and column in the patch"
);

impl<T: Plain, const H: usize, const W: usize> Out2<'_, T, H, W> {
    /// The rows and columns of the whole output.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        self.walk.slots.size
    }

    /// The row and column at which this thread's patch starts, perhaps outside the output.
    #[inline(always)]
    pub fn origin(&self) -> [usize; 2] {
        self.walk.slots.origin
    }

    #[inline(always)]
    unsafe fn locate(&self, [row, col]: [usize; 2]) -> ([usize; 2], *mut T) {
        // SAFETY: the walk gave it.
        ([row, col], unsafe { element(self.start, row * self.pitch + col) })
    }
}

impl<'k, T: Plain> Out2<'k, T> {
    /// This thread's element; `None` past an edge.
    #[inline(always)]
    pub fn mine(mut self) -> Option<&'k mut T> {
        self.next().map(|(_, element)| element)
    }
}

// SAFETY: as for one of several planes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain, const H: usize, const W: usize> Parameter for Out2<'_, T, H, W> {
    type Kind = kind::OutputRows<T>;
    type Raw = RawRows<T>;
    type During<'k> = Out2<'k, T, H, W>;
    const CLASS: ParamClass = ParamClass::Slice;
    const SHAPE: Shape = Shape::output(2);
    const LAYOUT: Fingerprint = <OutPlanes<T, 1, H, W> as Parameter>::LAYOUT;
    const COVERAGE: Coverage = Coverage::tiled(Rule::Patches, [1, H, W]);

    #[inline(always)]
    fn is_inside(raw: &Self::Raw, thread: Thread) -> bool {
        OutPlanes::<T, 1, H, W>::is_inside(raw, thread)
    }

    #[inline(always)]
    unsafe fn enter(raw: &Self::Raw, thread: Thread) -> Self::During<'_> {
        // SAFETY: the caller's promise.
        unsafe { OutPlanes::<T, 1, H, W>::enter(raw, thread) }.first
    }
}

/// This thread's `H` by `W` patch in each of `C` planes, as `([row, col], [&mut element; C])`.
///
/// The host passes the rows of all planes, one plane after the other. Elements of the patch that
/// are out of bounds are skipped.
pub struct OutPlanes<'k, T, const C: usize, const H: usize = 1, const W: usize = 1> {
    first: Out2<'k, T, H, W>,
}

impl<T: Plain, const C: usize, const H: usize, const W: usize> OutPlanes<'_, T, C, H, W> {
    #[inline(always)]
    fn patch(raw: &RawRows<T>, thread: Thread) -> (Patch<H, W>, bool) {
        // Every thread does this division, which is far slower in 64 bits.
        let rows = if C == 1 { raw.rows } else { (raw.rows as u32 / C as u32) as usize };
        Patch::new(thread.flattened().global(), [rows, raw.cols])
    }

    /// The rows and columns of one whole plane.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        self.first.size()
    }

    /// The row and column at which this thread's patch starts, perhaps outside the plane.
    #[inline(always)]
    pub fn origin(&self) -> [usize; 2] {
        self.first.origin()
    }

    /// Changes this thread's elements, and leaves them to be walked again.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> OutPlanes<'_, T, C, H, W> {
        OutPlanes { first: self.first.iter_mut() }
    }

    /// This thread's elements at a row and column of its patch. `None` past an edge, or if the
    /// iterator has taken them.
    #[inline(always)]
    pub fn get_mut(&mut self, key: [usize; 2]) -> Option<[&mut T; C]> {
        // SAFETY: they are still in the walk, which is borrowed exclusively.
        self.first.walk.at(key).map(|position| unsafe { self.borrow(position) }.1)
    }

    /// # Safety
    ///
    /// The walk must have given the position, and nothing else may use its elements for `'a`.
    #[inline(always)]
    unsafe fn borrow<'a>(&self, [row, col]: [usize; 2]) -> ([usize; 2], [&'a mut T; C]) {
        let (&Out2 { start, pitch, .. }, [rows, _]) = (&self.first, self.size());
        // SAFETY: the caller's promise.
        let element = |plane| unsafe { &mut *element(start, (plane * rows + row) * pitch + col) };
        ([row, col], core::array::from_fn(element))
    }
}

impl<'k, T: Plain, const C: usize, const H: usize, const W: usize> Iterator
    for OutPlanes<'k, T, C, H, W>
{
    type Item = ([usize; 2], [&'k mut T; C]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let position = self.first.walk.next()?;
        // SAFETY: it has now left the walk.
        Some(unsafe { self.borrow(position) })
    }
}

impl<T: Plain, const C: usize, const H: usize, const W: usize> DoubleEndedIterator
    for OutPlanes<'_, T, C, H, W>
{
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let position = self.first.walk.next_back()?;
        // SAFETY: it has now left the walk.
        Some(unsafe { self.borrow(position) })
    }
}

// SAFETY: no two threads have the same row and column, so their patches do not overlap.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain, const C: usize, const H: usize, const W: usize> Parameter
    for OutPlanes<'_, T, C, H, W>
{
    type Kind = kind::OutputRows<T>;
    type Raw = RawRows<T>;
    type During<'k> = OutPlanes<'k, T, C, H, W>;
    const CLASS: ParamClass = ParamClass::Slice;
    const SHAPE: Shape = Shape::output(2);
    const LAYOUT: Fingerprint = {
        assert!(
            C * H * W >= 1 && C * H * W <= 1 << 16,
            "a thread has 1 to 65,536 elements of an output"
        );
        T::LAYOUT.text("OutPlanes").number(C as u64).number(H as u64).number(W as u64)
    };
    const COVERAGE: Coverage = Coverage::tiled(Rule::Patches, [C, H, W]);

    #[inline(always)]
    fn is_inside(raw: &Self::Raw, thread: Thread) -> bool {
        Self::patch(raw, thread).1
    }

    #[inline(always)]
    unsafe fn enter(raw: &Self::Raw, thread: Thread) -> Self::During<'_> {
        let (patch, fits) = Self::patch(raw, thread);
        let is_interior = thread.is_inside || is_interior(H * W, fits);
        let walk = Inside::new(Patch { is_interior, ..patch }, H * W);
        OutPlanes { first: Out2 { start: raw.start, pitch: raw.pitch, walk, borrow: PhantomData } }
    }
}
