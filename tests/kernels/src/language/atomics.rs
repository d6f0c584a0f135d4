//! Every atomic operation, width, ordering and scope.

use core::sync::atomic::Ordering::{self, *};
use core::sync::atomic::{self as rust, compiler_fence, fence};

use cuda_std::atomic::{self as scoped, intrinsics, mid};
use cuda_std::prelude::*;
use cuda_std::shared_array;

use crate::me;

pub const ORDERINGS: [Ordering; 5] = [Relaxed, Acquire, Release, AcqRel, SeqCst];
/// Add, subtract, and, or, xor, minimum, maximum, a compare-and-swap loop that adds, and swap.
pub const CELLS: usize = 9;

macro_rules! apply_all {
    ($cells:expr, $value:expr, $ordering:expr, $add:expr) => {{
        let (cells, value, ordering) = ($cells, $value, $ordering);
        cells[0].fetch_add(value, ordering);
        cells[1].fetch_sub(value, ordering);
        cells[2].fetch_and(value, ordering);
        cells[3].fetch_or(value, ordering);
        cells[4].fetch_xor(value, ordering);
        cells[5].fetch_min(value, ordering);
        cells[6].fetch_max(value, ordering);
        let mut old = cells[7].load(Acquire);
        while let Err(newer) =
            cells[7].compare_exchange_weak(old, $add(old, value), ordering, Relaxed)
        {
            old = newer;
        }
        cells[8].swap(value, ordering);
    }};
}

/// All threads apply their value to the same cells. The ordering is a run-time value, so the code
/// for each one is there.
macro_rules! contended {
    ($($name:ident $atomic:ty, $type:ty, $add:expr;)*) => {$(
        #[kernel]
        pub unsafe fn $name(values: &[$type], ordering: usize, cells: &[$atomic; CELLS]) {
            apply_all!(cells, values[me()], ORDERINGS[ordering], $add);
        }
    )*};
}

contended! {
    core_u8 rust::AtomicU8, u8, u8::wrapping_add;
    core_i16 rust::AtomicI16, i16, i16::wrapping_add;
    core_u32 rust::AtomicU32, u32, u32::wrapping_add;
    core_i64 rust::AtomicI64, i64, i64::wrapping_add;
    block_i32 scoped::BlockAtomicI32, i32, i32::wrapping_add;
    device_u64 scoped::AtomicU64, u64, u64::wrapping_add;
    block_f64 scoped::BlockAtomicF64, f64, core::ops::Add::add;
    device_f32 scoped::AtomicF32, f32, core::ops::Add::add;
}

#[cfg(target_feature = "compute_70")]
contended! {
    system_u32 scoped::SystemAtomicU32, u32, u32::wrapping_add;
    system_f64 scoped::SystemAtomicF64, f64, core::ops::Add::add;
}

#[inline(never)]
fn bump(word: &rust::AtomicU32, byte: &rust::AtomicU8, by: u32) {
    word.fetch_add(by, AcqRel);
    byte.fetch_xor(by as u8, SeqCst);
    word.store(word.load(SeqCst) * 2, Release);
}

/// One function updates the stack, shared memory and global memory.
#[kernel]
pub unsafe fn atomics_in_each_space(by: u32, out: *mut [u32; 8]) {
    let known = rust::AtomicU32::new(5);
    known.fetch_add(by, SeqCst);
    compiler_fence(SeqCst);
    let mut on_stack = [5, 1];
    let in_shared = shared_array![[u32; 2]; 32].add(me());
    let in_global = out.add(me()).cast::<[u32; 2]>();
    (*in_shared, *in_global) = (on_stack, on_stack);
    for pair in [&raw mut on_stack, in_shared, in_global] {
        bump(&*pair.cast(), &*pair.cast::<u32>().add(1).cast(), by);
    }
    let ([a, b], [c, d], [e, f]) = (*in_global, *in_shared, on_stack);
    *out.add(me()) = [a, b, c, d, e, f, known.load(Acquire), 0];
}

/// The last block to finish adds up what the others published.
#[kernel]
pub unsafe fn last_block_sums(values: &[u32], partial: *mut u32, arrived: *mut u32, out: *mut u32) {
    let (block, blocks) = (thread::block_idx_x() as usize, thread::grid_dim_x());
    *partial.add(block) = values[block];
    match block % 3 {
        0 => fence(Release),
        1 => thread::device_fence(),
        _ => mid::system_thread_fence(SeqCst),
    }
    if intrinsics::atomic_fetch_add_acquire_u32_device(arrived, 1) == blocks - 1 {
        *out = (0..blocks as usize).fold(0, |sum, index| (*partial.add(index)).wrapping_add(sum));
        mid::atomic_store_32_system(arrived, Release, 0);
    }
}
