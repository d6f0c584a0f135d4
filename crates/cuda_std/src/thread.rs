//! Thread and block indices, barriers and fences.

use glam::{UVec2, UVec3};

use crate::{collective, gpu_only};

macro_rules! coordinates {
    ($($(#[$doc:meta])* $all:ident = $x:ident $tx:literal, $y:ident $ty:literal, $z:ident $tz:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $all() -> UVec3 {
            UVec3::new($x(), $y(), $z())
        }
        coordinates!(@axis $all $x $tx);
        coordinates!(@axis $all $y $ty);
        coordinates!(@axis $all $z $tz);
    )*};
    (@axis $all:ident $name:ident $register:literal) => {
        #[doc = concat!("One axis of [`", stringify!($all), "`].")]
        #[inline(always)]
        pub fn $name() -> u32 {
            special_register!($register)
        }
    };
}

coordinates! {
    /// This thread's index in its block, `threadIdx`.
    thread_idx = thread_idx_x "tid.x", thread_idx_y "tid.y", thread_idx_z "tid.z";
    /// This block's index in the grid, `blockIdx`.
    block_idx = block_idx_x "ctaid.x", block_idx_y "ctaid.y", block_idx_z "ctaid.z";
    /// The size of a block, in threads.
    block_dim = block_dim_x "ntid.x", block_dim_y "ntid.y", block_dim_z "ntid.z";
    /// The size of the grid, in blocks.
    grid_dim = grid_dim_x "nctaid.x", grid_dim_y "nctaid.y", grid_dim_z "nctaid.z";
}

/// The number of lanes in a warp.
#[inline(always)]
pub fn warp_size() -> u32 {
    32
}

/// Panics unless every thread of `blocks` blocks of `threads` threads has a 32-bit index.
#[inline(always)]
#[track_caller]
fn check_fits_u32(blocks: u64, threads: u32) {
    assert!(
        blocks.saturating_mul(threads.into()) <= 1 << 32,
        "this launch has more than 2^32 threads, so a `u32` index would wrap; use a grid-stride loop"
    );
}

/// This thread's global index along x. Threads that differ only in y or z have the same one; see
/// [`index`].
///
/// # Panics
///
/// If the grid is more than 2^32 threads wide.
#[inline(always)]
#[track_caller]
pub fn index_1d() -> u32 {
    check_fits_u32(grid_dim_x().into(), block_dim_x());
    block_idx_x() * block_dim_x() + thread_idx_x()
}

/// This thread's global index along x and y. Panics as [`index_1d`] does.
#[inline(always)]
#[track_caller]
pub fn index_2d() -> UVec2 {
    UVec2::new(index_1d(), block_idx_y() * block_dim_y() + thread_idx_y())
}

/// This thread's global index along x, y and z. Panics as [`index_1d`] does.
#[inline(always)]
#[track_caller]
pub fn index_3d() -> UVec3 {
    index_2d().extend(block_idx_z() * block_dim_z() + thread_idx_z())
}

/// This thread's linear index, unique in the launch. It counts block by block, with x varying
/// fastest.
///
/// # Panics
///
/// If the launch has more than 2^32 threads.
#[inline(always)]
#[track_caller]
pub fn index() -> u32 {
    let flat = |at: UVec3, size: UVec3| (at.z * size.y + at.y) * size.x + at.x;
    let threads = block_dim().element_product();
    check_fits_u32(grid_dim().as_u64vec3().element_product(), threads);
    flat(block_idx(), grid_dim()) * threads + flat(thread_idx(), block_dim())
}

/// Whether this is the first thread of the first block.
#[inline(always)]
pub fn first() -> bool {
    (block_idx() | thread_idx()) == UVec3::ZERO
}

/// Waits until every thread of the block has reached this call. Their earlier writes are then
/// visible to the whole block.
///
/// All threads of the block must reach the same call.
#[collective]
#[inline(always)]
pub fn sync_threads() {
    by_device! {
        gpu => {
            unsafe extern "C" {
                #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
                safe fn barrier(number: u32);
            }
            barrier(0);
        },
        cpu => _ = crate::native::barrier(false),
    }
}

macro_rules! voting_barriers {
    ($($(#[$doc:meta])* $name:ident $instructions:literal $of_count:expr;)*) => {$(
        $(#[$doc])*
        #[collective]
        #[inline(always)]
        pub fn $name(predicate: u32) -> u32 {
            by_device! {
                gpu => {
                    let result;
                    // SAFETY: a barrier touches no memory itself.
                    unsafe {
                        asm!(
                            concat!("{{ .reg .pred p; setp.ne.u32 p, {0}, 0; ", $instructions, " }}"),
                            in(reg32) predicate,
                            out(reg32) result,
                        );
                    }
                    result
                },
                cpu => $of_count(crate::native::barrier(predicate != 0)),
            }
        }
    )*};
}

voting_barriers! {
    /// [`sync_threads`] that also counts the threads whose `predicate` is not 0.
    sync_threads_count "bar.red.popc.u32 {1}, 0, p;" u32::from;
    /// [`sync_threads`] that returns 1 if no thread's `predicate` is 0, else 0.
    sync_threads_and "bar.red.and.pred p, 0, p; selp.u32 {1}, 1, 0, p;"
        |count| u32::from(count == block_dim().element_product());
    /// [`sync_threads`] that returns 1 if some thread's `predicate` is not 0, else 0.
    sync_threads_or "bar.red.or.pred p, 0, p; selp.u32 {1}, 1, 0, p;" |count| u32::from(count != 0);
}

/// Waits until every thread of the grid has reached this call. Their earlier writes are then
/// visible to the whole grid.
///
/// It needs a driver of CUDA 11 or later. On JetPack 4, `cust` refuses the launch.
///
/// # Panics
///
/// Unless the kernel was started by a cooperative launch, which keeps all its blocks resident.
#[gpu_only]
#[inline(always)]
#[track_caller]
pub fn sync_grid() {
    use crate::atomic::{AtomicU32, Ordering};

    // The driver gives each cooperative launch two words: a size, and a counter. The counter's top
    // bit flips when all blocks have arrived, which leaves its other bits at 0 again.
    const PHASE_BIT: u32 = 1 << 31;
    let workspace =
        u64::from(special_register!("envreg1")) << 32 | u64::from(special_register!("envreg2"));
    assert!(workspace != 0, "`sync_grid` needs a cooperative launch; use `launch_cooperative!`");
    sync_threads();
    if thread_idx() == UVec3::ZERO {
        // SAFETY: the driver keeps the workspace alive for the launch.
        let counter = unsafe { AtomicU32::from_ptr((workspace as *mut u32).add(1)) };
        let others = grid_dim().element_product() - 1;
        let share = if block_idx() == UVec3::ZERO { PHASE_BIT - others } else { 1 };
        let before = counter.fetch_add(share, Ordering::Release);
        while (counter.load(Ordering::Relaxed) ^ before) & PHASE_BIT == 0 {}
        device_fence();
    }
    sync_threads();
}

macro_rules! fences {
    ($($name:ident $level:literal $observers:literal;)*) => {$(
        #[doc = concat!("Makes ", $observers, " see this thread's earlier accesses before its later ones.")]
        #[inline(always)]
        pub fn $name() {
            by_device! {
                gpu => {
                    // SAFETY: only orders accesses.
                    unsafe { asm!(concat!("membar.", $level, ";")) };
                },
                cpu => core::sync::atomic::fence(core::sync::atomic::Ordering::SeqCst),
            }
        }
    )*};
}

fences! {
    block_fence "cta" "the block";
    grid_fence "gl" "the grid";
    device_fence "gl" "the device";
    system_fence "sys" "the host and all devices";
}

/// Sleeps for between 0 and twice `nanoseconds`. Before sm_70 that is always 0.
#[inline(always)]
#[cfg_attr(not(target_feature = "compute_70"), allow(unused_variables))]
pub fn nanosleep(nanoseconds: u32) {
    #[cfg(target_feature = "compute_70")]
    // SAFETY: touches no memory.
    unsafe {
        asm!("nanosleep.u32 {};", in(reg32) nanoseconds, options(nomem, nostack));
    }
}
