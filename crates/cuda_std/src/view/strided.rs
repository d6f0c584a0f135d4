//! Views of two to four axes that all threads share: of values to read, of cells, or of atomics.

use core::marker::PhantomData;
use core::ops::Index;

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Element, Fingerprint, Parameter, RawRows, RawView, Thread};

use crate::cell::Cell;
use crate::convert::{CastTo, count_as, start_as};

/// A read-only 2D view: a matrix, an image, or a tile in shared memory.
pub type In2<'k, T> = View<'k, T, 2>;
/// A read-only view of planes, rows and columns.
pub type In3<'k, T> = View<'k, T, 3>;
/// A read-only view of volumes, planes, rows and columns.
pub type In4<'k, T> = View<'k, T, 4>;
/// Rows and columns of [`Cell`]s.
pub type Cells2<'k, T> = View<'k, Cell<T>, 2>;
/// Planes, rows and columns of [`Cell`]s.
pub type Cells3<'k, T> = View<'k, Cell<T>, 3>;
/// Volumes, planes, rows and columns of [`Cell`]s.
pub type Cells4<'k, T> = View<'k, Cell<T>, 4>;

/// What `&[E]` is for one axis, for `N` axes. The elements of a row are adjacent, and each other
/// axis has a stride.
///
/// `E` is a `Plain` type, a [`Cell`] or an atomic. `view[[row, col]]` gives any of them.
pub struct View<'k, E, const N: usize> {
    start: *const E,
    size: [usize; N],
    /// In elements. The last is not used.
    strides: [usize; N],
    borrow: PhantomData<&'k [E]>,
}

impl<E, const N: usize> Clone for View<'_, E, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E, const N: usize> Copy for View<'_, E, N> {}

impl<'k, E, const N: usize> View<'k, E, N> {
    /// # Safety
    ///
    /// Each row must be valid as a `&'k [E]`.
    #[inline(always)]
    pub(crate) unsafe fn new<const OUTER: usize>(
        start: *const E,
        size: [usize; N],
        outer_strides: &[usize; OUTER],
    ) -> Self {
        let mut strides = [1; N];
        *strides.first_chunk_mut().expect("fewer than `N`") = *outer_strides;
        Self { start, size, strides, borrow: PhantomData }
    }

    /// The first element and the strides.
    #[inline(always)]
    pub(crate) fn raw_parts(self) -> (*const E, [usize; N]) {
        (self.start, self.strides)
    }

    /// The length of each axis. The last is the number of columns.
    #[inline(always)]
    pub fn size(self) -> [usize; N] {
        self.size
    }

    /// The same bytes as elements of another type, as for [`cast_slice`](crate::convert::cast_slice).
    /// Only the number of columns changes. Panics unless each row and each stride can be cast.
    #[inline(always)]
    #[track_caller]
    pub fn cast<U>(self) -> View<'k, U, N>
    where
        E: CastTo<U>,
    {
        let (mut size, mut strides) = (self.size, self.strides);
        size[N - 1] = count_as::<E, U>(size[N - 1]);
        for stride in &mut strides[..N - 1] {
            *stride = count_as::<E, U>(*stride);
        }
        let is_empty = (size[0] == 0) | (size[1] == 0) | (size[N - 2] == 0) | (size[N - 1] == 0);
        let start = if is_empty { core::ptr::dangling() } else { start_as(self.start) };
        View { start, size, strides, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// `index` must be below the length of the first axis, and `M` must be `N - 1`.
    #[inline(always)]
    unsafe fn inner<const M: usize>(self, index: usize) -> View<'k, E, M> {
        let tail = |all: [usize; N]| *all.last_chunk().expect("fewer than `N`");
        // SAFETY: the caller's promise. An empty view's strides are zero.
        let start = unsafe { self.start.add(index * self.strides[0]) };
        View { start, size: tail(self.size), strides: tail(self.strides), borrow: PhantomData }
    }
}

impl<'k, E> View<'k, E, 2> {
    /// The number of rows.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.size[0]
    }

    /// The number of elements in a row.
    #[inline(always)]
    pub fn cols(self) -> usize {
        self.size[1]
    }

    /// One row. Panics if there is no such row.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, row: usize) -> &'k [E] {
        let [rows, cols] = self.size;
        assert!(row < rows, "row {} is out of bounds: there are {} rows", { row }, { rows });
        // SAFETY: the row exists.
        unsafe { core::slice::from_raw_parts(self.start.add(row * self.strides[0]), cols) }
    }
}

impl<'k, E> View<'k, E, 3> {
    /// One plane. Panics if there is no such plane.
    #[inline(always)]
    #[track_caller]
    pub fn plane(self, plane: usize) -> View<'k, E, 2> {
        let planes = self.size[0];
        assert!(plane < planes, "plane {} is out of bounds: there are {} planes", { plane }, {
            planes
        });
        // SAFETY: the plane exists.
        unsafe { self.inner(plane) }
    }

    /// One row. Panics if there is no such row.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, plane: usize, row: usize) -> &'k [E] {
        self.plane(plane).row(row)
    }
}

impl<'k, E> View<'k, E, 4> {
    /// One volume. Panics if there is no such volume.
    #[inline(always)]
    #[track_caller]
    pub fn volume(self, volume: usize) -> View<'k, E, 3> {
        let volumes = self.size[0];
        assert!(
            volume < volumes,
            "volume {} is out of bounds: there are {} volumes",
            { volume },
            { volumes }
        );
        // SAFETY: the volume exists.
        unsafe { self.inner(volume) }
    }

    /// One row. Panics if there is no such row.
    #[inline(always)]
    #[track_caller]
    pub fn row(self, volume: usize, plane: usize, row: usize) -> &'k [E] {
        self.volume(volume).row(plane, row)
    }
}

/// The methods that name an element. Each outer axis is listed with its position.
macro_rules! elements {
    ($n:literal: $($outer:ident $axis:literal),*) => {
        impl<E> Index<[usize; $n]> for View<'_, E, $n> {
            type Output = E;

            #[inline(always)]
            #[track_caller]
            fn index(&self, [$($outer,)* col]: [usize; $n]) -> &E {
                &self.row($($outer),*)[col]
            }
        }

        elements!(@read $n, T, |element| *element, $($outer $axis),*);
        elements!(@read $n, Cell<T>, |cell| cell.get(), $($outer $axis),*);

        impl<T: Plain> View<'_, Cell<T>, $n> {
            /// Writes one element. Panics if it is out of bounds.
            #[inline(always)]
            #[track_caller]
            pub fn set(self, $($outer: usize,)* col: usize, value: T) {
                self.row($($outer),*)[col].set(value);
            }
        }
    };
    (@read $n:literal, $element:ty, |$name:ident| $read:expr, $($outer:ident $axis:literal),*) => {
        impl<T: Plain> View<'_, $element, $n> {
            /// One element. Panics if it is out of bounds.
            #[inline(always)]
            #[track_caller]
            pub fn at(self, $($outer: usize,)* col: usize) -> T {
                let $name = &self.row($($outer),*)[col];
                $read
            }

            /// One element, or `None` if it is out of bounds.
            #[inline(always)]
            pub fn get(self, $($outer: usize,)* col: usize) -> Option<T> {
                if $(($outer < self.size[$axis]) &)* (col < self.size[$n - 1]) {
                    // SAFETY: the element exists.
                    let $name = unsafe { &*self.start.add($($outer * self.strides[$axis] +)* col) };
                    Some($read)
                } else {
                    None
                }
            }

            /// The nearest element: each coordinate is clamped to the edges. Panics if the view is
            /// empty.
            #[inline(always)]
            #[track_caller]
            pub fn nearest(self, $($outer: isize,)* col: isize) -> T {
                let cols = self.size[$n - 1];
                assert!($(self.size[$axis] != 0 &&)* cols != 0, "there is no nearest element among none");
                $(let $outer = ($outer.max(0) as usize).min(self.size[$axis] - 1);)*
                let col = (col.max(0) as usize).min(cols - 1);
                // SAFETY: the element exists.
                let $name = unsafe { &*self.start.add($($outer * self.strides[$axis] +)* col) };
                $read
            }
        }
    };
}

elements!(2: row 0);
elements!(3: plane 0, row 1);
elements!(4: volume 0, plane 1, row 2);

macro_rules! parameter {
    ($n:literal, $name:literal, $kind:ty, $raw:ty, |$from:pat_param| $parts:expr) => {
        // SAFETY: all threads can use the elements at once.
        #[diagnostic::do_not_recommend]
        unsafe impl<E: Element> Parameter for View<'_, E, $n> {
            type Kind = $kind;
            type Raw = $raw;
            type During<'k> = View<'k, E, $n>;
            const CLASS: ParamClass = E::SLICE_CLASS;
            const POINTEE_ALIGN: usize = align_of::<E>();
            const HAS_ATOMICS: bool = E::IS_ATOMIC;
            const LAYOUT: Fingerprint = match E::SLICE_CLASS {
                ParamClass::FrozenSlice => <E::Stored as Plain>::LAYOUT.text($name),
                _ => <E::Stored as Plain>::LAYOUT.text($name).text("written"),
            };

            #[inline(always)]
            unsafe fn enter(&$from: &Self::Raw, _: Thread) -> View<'_, E, $n> {
                let (start, size, strides) = $parts;
                // SAFETY: the host keeps the elements for the launch.
                unsafe { View::new(start.cast(), size, &strides) }
            }
        }
    };
}

parameter!(2, "In2", E::RowsKind, RawRows<E::Stored>, |raw| (
    raw.start,
    [raw.rows, raw.cols],
    [raw.pitch]
));
parameter!(3, "In3", E::ViewKind<3>, RawView<E::Stored, 3, 2>, |raw| (raw.start, raw.size, raw.strides));
parameter!(4, "In4", E::ViewKind<4>, RawView<E::Stored, 4, 3>, |raw| (raw.start, raw.size, raw.strides));
