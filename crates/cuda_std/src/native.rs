//! The host's versions of the hardware's basic operations, which the rest of the safe API builds on.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::panic::Location;

pub use cust_core::native::{Pause, with};
use cust_core::native::{Request, try_with};
use cust_core::typed::Thread;

/// # Safety
///
/// The pointer with this index must point to a `T`.
#[inline(always)]
pub unsafe fn argument<T>(arguments: *const *const (), index: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { arguments.add(index).read().cast::<T>().read() }
}

/// Runs `count` threads of a row, from `first` on. `is_inside` is as `Parameter::is_inside`.
#[inline(always)]
pub fn run_threads(
    first: Thread,
    count: usize,
    is_inside: impl Fn(Thread) -> bool,
    body: impl Fn(Thread),
) {
    let (width, row) = (first.threads[1], first.local[0]);
    let (start, end) = (first.global()[1], first.global()[1] + count);
    let at = |col, is_inside| Thread {
        local: [row, col % width],
        block: [first.block[0], col / width],
        is_inside,
        ..first
    };
    let (mut inside, mut outside) = (start, end);
    let mut probe = end - 1;
    while count > 1 && inside < outside {
        if is_inside(at(probe, false)) {
            inside = probe + 1
        } else {
            outside = probe
        }
        probe = inside.midpoint(outside);
    }
    with(
        #[inline(always)]
        |context, _| {
            let origin = context.block.get()[0].wrapping_mul(width as u32);
            // Called from one place, the body has its own callees inlined. LLVM then makes a copy of the
            // loop with no test of the edge, which it can vectorise across threads.
            let mut part = (start, inside, true);
            loop {
                for col in part.0..part.1 {
                    context.thread[0].set((col as u32).wrapping_sub(origin));
                    body(at(col, part.2));
                }
                if !part.2 {
                    return;
                }
                part = (inside, end, false);
            }
        },
    );
}

/// Pauses now and then, so that the next threads find the rest of these cache lines still there.
#[inline(always)]
pub fn taking_turns(
    indices: impl Iterator<Item = usize> + Clone,
) -> impl Iterator<Item = usize> + Clone {
    indices.enumerate().map(|(count, index)| {
        if count % 32 == 31 {
            pause(Pause::Turn);
        }
        index
    })
}

pub fn bytes_of<T>(value: *const T) -> *const [u8] {
    core::ptr::slice_from_raw_parts(value.cast(), size_of::<T>())
}

#[inline(always)]
#[track_caller]
pub fn special_register(name: &str) -> u32 {
    let axis = usize::from(name.as_bytes()[name.len() - 1].wrapping_sub(b'x'));
    with(
        #[inline(always)]
        |at, _| match name.as_bytes() {
            [b't', ..] => at.indices()[0][axis],
            [b'c', ..] => at.indices()[1][axis],
            [b'n', b't', ..] => at.threads.get(axis).map_or(1, |&it| it),
            [b'n', ..] => at.blocks[axis],
            _ => (at.thread[1].get() * at.threads[0] + at.indices()[0][0]) % 32,
        },
    )
}

#[cold]
fn pause(cause: Pause) {
    // SAFETY: it is no shuffle.
    try_with(|context, device| unsafe { context.wait(device, Request::Pause(cause)) });
}

/// Pauses after every 256 atomic operations, since the thread may be waiting for another.
#[inline(always)]
pub fn count_atomic(cause: Pause) {
    let count =
        try_with(|context, _| context.atomics.replace(context.atomics.get().wrapping_add(1)));
    if count == Some(u8::MAX) {
        pause(cause);
    }
}

/// # Safety
///
/// As for `Context::wait`.
#[inline(always)]
#[track_caller]
unsafe fn wait(request: Request) -> u32 {
    with(
        #[inline(always)]
        // SAFETY: the caller's promise.
        |context, device| unsafe { context.wait(device, request) },
    )
}

/// The number of threads whose `vote` is true.
#[inline(always)]
#[track_caller]
pub fn barrier(vote: bool) -> u32 {
    // SAFETY: it is no shuffle.
    unsafe { wait(Request::Barrier { site: Location::caller(), vote }) }
}

#[inline(always)]
#[track_caller]
pub fn ballot(vote: bool) -> u32 {
    // SAFETY: it is no shuffle.
    unsafe { wait(Request::Ballot { site: Location::caller(), vote }) }
}

/// The `value` of `lane`, or this lane's own if there is no such lane.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Copy>(value: T, lane: usize) -> T {
    let (site, mut theirs) = (Location::caller(), value);
    let lane = if lane < 32 { lane } else { special_register("laneid") as usize };
    let (from, to) = ((&raw const value).cast(), (&raw mut theirs).cast());
    // SAFETY: both hold a `T`.
    unsafe { wait(Request::Shuffle { site, from, to, size: size_of::<T>(), lane }) };
    theirs
}

#[inline(always)]
#[track_caller]
pub fn allocate<T>(rows: usize, cols: usize) -> *mut T {
    let (site, bytes) =
        (Location::caller(), rows.saturating_mul(cols).saturating_mul(size_of::<T>()));
    with(
        #[inline(always)]
        |context, device| {
            let tile = match context.tile.get() {
                Some(tile) if tile.before == context.uniform.get() && tile.bytes == bytes => tile,
                _ => device.allocate(bytes, Layout::new::<T>(), site),
            };
            context.uniform.set(tile.after);
            tile.start.cast()
        },
    )
}

#[inline(always)]
pub fn release() {
    with(|context, _| context.uniform.update(|it| it.without_tile()));
}

/// The next collective fails unless all its threads have given the same values.
#[inline(always)]
pub fn assert_uniform(value: usize) {
    with(|context, _| context.uniform.update(|it| it.and(value)));
}

/// Copies a value to or from a cell, in volatile pieces of up to 8 bytes, which may race.
///
/// # Safety
///
/// Both pointers must be valid and aligned.
#[inline(always)]
pub unsafe fn copy_cell<T, const TO_CELL: bool>(to: *mut T, from: *const T) {
    macro_rules! in_pieces {
        ($piece:ty) => {
            for index in 0..size_of::<T>() / size_of::<$piece>() {
                let (to, from) =
                    (to.cast::<MaybeUninit<$piece>>(), from.cast::<MaybeUninit<$piece>>());
                // SAFETY: the caller's promise; a size is a multiple of its alignment.
                unsafe {
                    match TO_CELL {
                        true => to.add(index).write_volatile(from.add(index).read()),
                        false => to.add(index).write(from.add(index).read_volatile()),
                    }
                }
            }
        };
    }
    match align_of::<T>() {
        1 => in_pieces!(u8),
        2 => in_pieces!(u16),
        4 => in_pieces!(u32),
        _ => in_pieces!(u64),
    }
}
