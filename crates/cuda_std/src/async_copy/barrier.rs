//! A barrier at which arriving and waiting are separate.

use core::cell::UnsafeCell;

use crate::gpu_only;
#[cfg(target_os = "cuda")]
use crate::shared::address;

/// An `mbarrier`: a counter in shared memory that goes through phases, numbered from 0.
///
/// A phase ends when its arrivals have come, and the bytes that they announced. What a thread wrote
/// before arriving is visible to those that have waited for that phase.
#[repr(C, align(8))]
pub struct Barrier(UnsafeCell<u64>);

impl Barrier {
    /// Makes a barrier whose phases each take `arrivals`, from 1 to 2^20 - 1.
    ///
    /// # Safety
    ///
    /// `place` must be in shared memory. One thread calls this, and a barrier of the block must
    /// follow before a reference to it is used.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn init(place: *mut Self, arrivals: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("mbarrier.init.shared.b64 [{}], {};", in(reg32) address(place), in(reg32) arrivals)
        };
        #[cfg(target_feature = "compute_90")]
        super::publish_writes();
    }

    /// Arrives, and goes on.
    ///
    /// # Safety
    ///
    /// The current phase must still lack an arrival.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn arrive(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("{{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [{}]; }}", in(reg32) address(self));
        }
    }

    /// Arrives, and makes the phase also wait for `bytes` from [`InTiles::load`](super::InTiles::load).
    /// From sm_90.
    ///
    /// # Safety
    ///
    /// As for [`arrive`](Self::arrive), and a phase's bytes must stay below 2^20.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn arrive_expecting(&self, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("mbarrier.arrive.expect_tx.shared.b64 _, [{}], {};", in(reg32) address(self), in(reg32) bytes as u32);
        }
    }

    /// Waits until `phase` has ended. Only its lowest bit counts, so it must be the current phase
    /// or the one before. At first, phase `u32::MAX` counts as ended.
    #[gpu_only]
    #[inline(always)]
    pub fn wait(&self, phase: u32) {
        macro_rules! has_ended {
            ($test:literal) => {{
                let answer: u32;
                // SAFETY: reads the barrier, which `init` has made.
                unsafe {
                    asm!(
                        concat!("{{ .reg .pred p; mbarrier.", $test, ".parity.shared.b64 p, [{}], {}; selp.u32 {}, 1, 0, p; }}"),
                        in(reg32) address(self), in(reg32) phase & 1, out(reg32) answer,
                    );
                }
                answer != 0
            }};
        }
        #[cfg(target_feature = "compute_90")]
        while !has_ended!("try_wait") {}
        #[cfg(not(target_feature = "compute_90"))]
        while !has_ended!("test_wait") {}
    }
}
