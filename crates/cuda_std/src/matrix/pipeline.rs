//! Copies tiles to shared memory some steps before they are used.

use super::tile::{Page, publish};
use super::tiled::HAS_CP_ASYNC;
use super::{begin_region, end_region};
use crate::async_copy;
use crate::block::Block;
use crate::block::storage::{allocate, release};

const HAS_ASYNC_COPIES: bool = cfg!(target_feature = "compute_80");

/// The shared memory that stages may take. PTX for sm_80 and later also runs on GPUs that have only
/// 99 KiB. Without asynchronous copies a second stage gains nothing.
const MAX_PAGES: usize = if cfg!(target_feature = "compute_90a") {
    225
} else if HAS_CP_ASYNC {
    98
} else {
    0
};

/// What a [`pipeline`](Block::pipeline) reads: a [`Tiled`](super::Tiled) parameter, or a tuple of up
/// to four.
pub trait Sources: Copies<Self::Origins> {
    /// The index at which each tile starts.
    type Origins: Copy;
    /// A [`Tile`](super::Tile) of each.
    type Tiles<'s>;

    /// # Safety
    ///
    /// The stage must be filled and published, and nothing may write it during `'s`.
    #[doc(hidden)]
    unsafe fn tiles<'s>(stage: *const u8) -> Self::Tiles<'s>;
}

/// Filling a stage.
///
/// A copy needs origins that [`check`](Self::check) has passed, and a stage that nothing else uses.
pub trait Copies<Origins>: Copy {
    const PAGES: usize;
    /// Without the padding between tiles.
    const BYTES: usize;

    fn has_maps(self) -> bool;
    #[track_caller]
    fn check(self, origins: Origins);
    /// Each of the block's threads copies its part, perhaps by `cp.async`.
    unsafe fn copy<const THREADS: usize>(self, origins: Origins, stage: *mut u8);
    /// One thread copies all, if there are tensor maps.
    #[cfg(target_feature = "compute_90a")]
    unsafe fn copy_by_tma(self, origins: Origins, stage: *mut u8, barrier: u32);
}

/// Each source is listed with those before it.
macro_rules! tuples {
    ($(($($name:ident $index:tt [$($before:ident)*]),*))*) => {$(
        impl<$($name: Sources),*> Sources for ($($name,)*) {
            type Origins = ($($name::Origins,)*);
            type Tiles<'s> = ($($name::Tiles<'s>,)*);

            #[inline(always)]
            unsafe fn tiles<'s>(stage: *const u8) -> Self::Tiles<'s> {
                // SAFETY: the caller's promise, for each one's pages.
                unsafe { ($($name::tiles(stage.add(tuples!(@offset $($before)*))),)*) }
            }
        }

        impl<$($name: Sources),*> Copies<($($name::Origins,)*)> for ($($name,)*) {
            const PAGES: usize = 0 $(+ $name::PAGES)*;
            const BYTES: usize = 0 $(+ $name::BYTES)*;

            #[inline(always)]
            fn has_maps(self) -> bool {
                true $(& self.$index.has_maps())*
            }

            #[inline(always)]
            fn check(self, origins: ($($name::Origins,)*)) {
                $(self.$index.check(origins.$index);)*
            }

            #[inline(always)]
            unsafe fn copy<const THREADS: usize>(self, origins: ($($name::Origins,)*), stage: *mut u8) {
                // SAFETY: as above.
                $(unsafe { self.$index.copy::<THREADS>(origins.$index, stage.add(tuples!(@offset $($before)*))) };)*
            }

            #[cfg(target_feature = "compute_90a")]
            #[inline(always)]
            unsafe fn copy_by_tma(self, origins: ($($name::Origins,)*), stage: *mut u8, barrier: u32) {
                // SAFETY: as above.
                $(unsafe { self.$index.copy_by_tma(origins.$index, stage.add(tuples!(@offset $($before)*)), barrier) };)*
            }
        }
    )*};
    (@offset $($before:ident)*) => { const { (0 $(+ $before::PAGES)*) * size_of::<Page>() } };
}

tuples! {
    (A 0 [], B 1 [A])
    (A 0 [], B 1 [A], C 2 [A B])
    (A 0 [], B 1 [A], C 2 [A B], D 3 [A B C])
}

impl<const N: usize> Block<N> {
    /// Calls `work(step, tiles)` for each step from 0 to `steps - 1`, with the tiles of `sources`
    /// that start at `origins(step)`. Elements past an edge of a source are zero.
    ///
    /// The tiles of up to `stages` steps are in shared memory or on their way there, so that
    /// copying overlaps the work. It uses fewer stages where that many might not fit.
    ///
    /// All threads must call it together, with the same numbers and origins, which the compiler
    /// proves. `origins` may be called for a step before the work of earlier ones.
    ///
    /// # Panics
    ///
    /// If an origin's column is not a multiple of 16 bytes. From sm_80 on, a kernel that can panic
    /// during a pipeline ends the context when it does, since copies may be in flight.
    #[inline(always)]
    #[track_caller]
    pub fn pipeline<S: Sources>(
        self,
        stages: usize,
        sources: S,
        steps: usize,
        origins: impl Fn(usize) -> S::Origins,
        mut work: impl FnMut(usize, S::Tiles<'_>),
    ) {
        const { assert!(N.is_multiple_of(32), "a pipeline needs a block of a multiple of 32 threads") };
        #[allow(clippy::manual_clamp, reason = "the upper limit may be zero")]
        let stages = stages.min(MAX_PAGES / S::PAGES).max(1);
        let first = allocate::<Page>(stages, S::PAGES);
        let stage = |index: usize| first.wrapping_add(index * S::PAGES).cast::<u8>();
        macro_rules! origins_of {
            ($step:expr) => {{
                let origins = origins($step);
                sources.check(origins);
                origins
            }};
        }
        // The CPU device needs a barrier while it has the stages, even with no steps.
        if HAS_ASYNC_COPIES || cfg!(not(target_os = "cuda")) {
            begin_region();
        }

        #[cfg(target_feature = "compute_90a")]
        let ring = super::tma::Ring::<N>::allocate(stages, steps);
        let by_tma = cfg!(target_feature = "compute_90a") && sources.has_maps();
        let is_ahead = HAS_CP_ASYNC && stages > 1;
        #[cfg(target_feature = "compute_90a")]
        if by_tma {
            let mut step = 0;
            while step < stages.min(steps) {
                crate::__private::unroll::<1>();
                // SAFETY: each stage is new.
                unsafe { ring.start(step, sources, origins_of!(step), stage(step)) };
                step += 1;
            }
            self.sync();
        }
        if is_ahead {
            let mut step = 0;
            while step < stages - 1 {
                crate::__private::unroll::<1>();
                if step < steps {
                    // SAFETY: each stage is new.
                    unsafe { sources.copy::<N>(origins_of!(step), stage(step)) };
                }
                async_copy::commit();
                step += 1;
            }
        }

        let (mut step, mut current, mut phase) = (0, 0u32, 0u32);
        while step < steps {
            crate::__private::unroll::<1>();
            let index = current as usize;
            if by_tma {
                #[cfg(target_feature = "compute_90a")]
                ring.wait(index, phase);
            } else if is_ahead {
                wait_for_copies(stages - 2);
                self.sync();
                if steps - step > stages - 1 {
                    let previous = if index == 0 { stages - 1 } else { index - 1 };
                    // SAFETY: all threads have finished the step that used that stage.
                    unsafe { sources.copy::<N>(origins_of!(step + stages - 1), stage(previous)) };
                }
                async_copy::commit();
            } else {
                self.sync();
                // SAFETY: all threads have finished all earlier steps.
                unsafe { sources.copy::<N>(origins_of!(step), stage(index)) };
                if HAS_CP_ASYNC {
                    async_copy::commit();
                    wait_for_copies(0);
                }
                publish();
            }

            // SAFETY: the stage has arrived, and is filled again only after all threads leave it.
            work(step, unsafe { S::tiles(stage(index)) });

            #[cfg(target_feature = "compute_90a")]
            if by_tma && steps - step > stages {
                // SAFETY: this thread is done with the stage.
                unsafe {
                    ring.refill(index, phase, sources, origins_of!(step + stages), stage(index))
                };
            }
            (step, current) = (step + 1, current + 1);
            if current as usize == stages {
                (current, phase) = (0, phase ^ 1);
            }
        }
        #[cfg(target_feature = "compute_90a")]
        if by_tma {
            // SAFETY: this thread has waited for all steps.
            unsafe { ring.finish(current as usize, phase) };
        }
        if HAS_ASYNC_COPIES {
            end_region();
        }
        release();
    }
}

/// Waits until at most `pending` groups are in flight. The instruction needs a constant.
#[inline(always)]
fn wait_for_copies(pending: usize) {
    match pending {
        0 => async_copy::wait::<0>(),
        1 => async_copy::wait::<1>(),
        2 => async_copy::wait::<2>(),
        3 => async_copy::wait::<3>(),
        _ => async_copy::wait::<4>(),
    }
}
