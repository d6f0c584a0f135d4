//! What the entry point of a safe kernel runs before the kernel's own code.

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Fingerprint, Parameter, Rule, Shape, Thread, kind};

use crate::thread;
use crate::view::Out;

/// This thread's coordinates. It reads only the special registers that `shape` does not fix.
///
/// # Safety
///
/// `shape` must be that of the running kernel.
#[inline(always)]
pub unsafe fn this_thread(shape: Shape) -> Thread {
    let threads = shape.block();
    let (mut block_row, mut block_rows, mut plane, mut planes) = (0, 1, 0, 1);
    if shape.rank == 2 {
        // A grid has at most 65,535 rows, so a taller one continues in z.
        let rows = thread::grid_dim_y();
        block_row = thread::block_idx_z().wrapping_mul(rows).wrapping_add(thread::block_idx_y());
        block_rows = thread::grid_dim_z().wrapping_mul(rows);
    } else if shape.rank == 3 {
        (block_row, block_rows) = (thread::block_idx_y(), thread::grid_dim_y());
        (plane, planes) = (thread::block_idx_z() as usize, thread::grid_dim_z() as usize);
    }
    let y = if threads[0] > 1 { thread::thread_idx_y() } else { 0 };
    let local = [y as usize, thread::thread_idx_x() as usize];
    // SAFETY: the entry point declares this block shape, and the driver rejects any other.
    unsafe {
        core::hint::assert_unchecked(local[0] < threads[0]);
        core::hint::assert_unchecked(local[1] < threads[1]);
    }
    let block = [block_row as usize, thread::block_idx_x() as usize];
    let blocks = [block_rows as usize, thread::grid_dim_x() as usize];
    Thread { local, threads, block, blocks, plane, planes, is_inside: false }
}

/// # Safety
///
/// The pointer must point to a value that outlives it.
#[inline(always)]
pub unsafe fn borrow<T>(pointer: &*const T) -> &T {
    // SAFETY: the caller's promise.
    unsafe { &**pointer }
}

/// The indices of a parallel loop.
pub struct Count {
    count: usize,
    index: usize,
    is_inside: bool,
}

impl Count {
    #[inline(always)]
    pub fn mine(self) -> Option<usize> {
        (self.is_inside || self.index < self.count).then_some(self.index)
    }
}

/// One pass of a reduction: each of `partials` combines an equal part of the `earlier` pass's
/// results or, if there are none, of the values of all indices.
#[inline(always)]
pub fn reduce<T: Plain>(
    count: usize,
    earlier: &[T],
    partials: Out<T>,
    identity: T,
    combine: impl Fn(T, T) -> T,
    value: impl Fn(usize) -> T,
) {
    let parts = partials.size();
    for (part, partial) in partials {
        *partial = if earlier.is_empty() {
            share(part, parts, count).map(&value).fold(identity, &combine)
        } else {
            share(part, parts, earlier.len()).map(|index| earlier[index]).fold(identity, &combine)
        };
    }
}

/// One of `parts` of `0..count`. A GPU's threads read together, and a CPU's one after another.
#[inline(always)]
fn share(part: usize, parts: usize, count: usize) -> impl Iterator<Item = usize> {
    by_device! {
        gpu => crate::block::steps(part, parts, count),
        cpu => {
            let start = |part: usize| part * (count / parts) + part.min(count % parts);
            start(part)..start(part + 1)
        },
    }
}

// SAFETY: gives access to no memory.
unsafe impl Parameter for Count {
    type Kind = kind::Count;
    type Raw = usize;
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Integer;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.text("Count");
    const SHAPE: Shape = Shape::output(1);
    const COVERAGE: Coverage = Coverage::new(Rule::Elements);

    #[inline(always)]
    fn is_inside(&count: &usize, thread: Thread) -> bool {
        thread.index() < count
    }

    #[inline(always)]
    unsafe fn enter(&count: &usize, thread: Thread) -> Self {
        Self { count, index: thread.index(), is_inside: thread.is_inside }
    }
}

/// The indices of a parallel loop over two or three axes.
pub struct Counts<const N: usize>(Option<[usize; N]>);

impl<const N: usize> Counts<N> {
    #[inline(always)]
    pub fn mine(self) -> Option<[usize; N]> {
        self.0
    }
}

// SAFETY: gives access to no memory.
unsafe impl<const N: usize> Parameter for Counts<N> {
    type Kind = kind::Counts<N>;
    type Raw = [usize; N];
    type During<'k> = Self;
    const CLASS: ParamClass = ParamClass::Bytes;
    const LAYOUT: Fingerprint = Fingerprint::EMPTY.text("Counts").number(N as u64);
    const SHAPE: Shape = Shape::output(N);
    const COVERAGE: Coverage = Coverage::new(if N == 2 { Rule::Patches } else { Rule::Boxes });

    #[inline(always)]
    fn is_inside(counts: &[usize; N], thread: Thread) -> bool {
        // SAFETY: it gives access to no memory.
        unsafe { Self::enter(counts, thread) }.0.is_some()
    }

    #[inline(always)]
    unsafe fn enter(counts: &[usize; N], thread: Thread) -> Self {
        let [row, col] = if N == 2 { thread.flattened().global() } else { thread.global() };
        let mut index = [thread.plane; N];
        (index[N - 2], index[N - 1]) = (row, col);
        let exists = (index[0] < counts[0]) & (row < counts[N - 2]) & (col < counts[N - 1]);
        Self((thread.is_inside || exists).then_some(index))
    }
}
