//! Reduce, scan, broadcast and votes over a whole warp.

use core::marker::PhantomData;
#[cfg(target_os = "cuda")]
use core::mem::MaybeUninit;
use core::ops::Add;

use cust_core::Plain;

use crate::collective;

/// This thread's warp of 32 lanes, from [`Block2::warp`](super::Block2::warp).
///
/// All lanes must make each call together, which the compiler proves. Different warps may take
/// different branches, depending on [`index`](Self::index) or on the result of a vote or a
/// reduction.
#[derive(Clone, Copy)]
pub struct Warp {
    thread: u32,
    not_send: PhantomData<*const ()>,
}

/// The compiler recognises a full-warp operation by the mask at the end of its assembly text.
macro_rules! shuffles {
    ($($name:ident $mode:literal $clamp:literal $source:expr;)*) => {$(
        #[collective]
        #[inline(always)]
        pub(super) fn $name<T: Plain>(self, value: T, lanes: usize) -> T {
            by_device! {
                gpu => {
                    map_words(value, |mine| {
                        let theirs: MaybeUninit<u32>;
                        // SAFETY: the compiler proves that the warp is converged.
                        unsafe {
                            asm!(
                                concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $clamp, ", 0xffffffff;"),
                                out(reg32) theirs, in(reg32) mine, in(reg32) lanes as u32, options(nomem, nostack),
                            );
                        }
                        theirs
                    })
                },
                cpu => crate::native::shuffle(value, $source(self.lane(), lanes)),
            }
        }
    )*};
}

impl Warp {
    #[inline(always)]
    pub(crate) fn of_thread(thread: usize) -> Self {
        Self { thread: thread as u32, not_send: PhantomData }
    }

    /// This thread's lane index, from 0 to 31.
    #[inline(always)]
    pub fn lane(self) -> usize {
        self.thread as usize % 32
    }

    /// The warp's index in its block.
    #[inline(always)]
    pub fn index(self) -> usize {
        by_device! {
            gpu => {
                unsafe extern "C" {
                    safe fn __warpsmith_same_in_warp(value: u32) -> u32;
                }
                __warpsmith_same_in_warp(self.thread / 32) as usize
            },
            cpu => self.thread as usize / 32,
        }
    }

    shuffles! {
        up "up" "0" usize::wrapping_sub;
        down "down" "31" usize::add;
        across "bfly" "31" core::ops::BitXor::bitxor;
        of_lane "idx" "31" |_, lane| lane;
    }

    /// The `value` of lane number `lane`, modulo 32. Each lane may name a different source lane.
    #[collective]
    #[inline(always)]
    pub fn shuffle<T: Plain>(self, value: T, lane: usize) -> T {
        self.of_lane(value, lane % 32)
    }

    /// The `value` of the lane `delta` below this one, or this lane's own if there is none.
    #[collective]
    #[inline(always)]
    pub fn shuffle_up<T: Plain>(self, value: T, delta: usize) -> T {
        self.up(value, within_warp(delta))
    }

    /// The `value` of the lane `delta` above this one, or this lane's own if there is none.
    #[collective]
    #[inline(always)]
    pub fn shuffle_down<T: Plain>(self, value: T, delta: usize) -> T {
        self.down(value, within_warp(delta))
    }

    /// The `value` of the lane whose number is this one's xor `mask`, or this lane's own if there
    /// is none.
    #[collective]
    #[inline(always)]
    pub fn shuffle_xor<T: Plain>(self, value: T, mask: usize) -> T {
        self.across(value, within_warp(mask))
    }

    /// Waits for all lanes, whose writes to cells then are visible to each other, as `__syncwarp`
    /// does.
    #[collective]
    #[inline(always)]
    pub fn sync(self) {
        by_device! {
            gpu => {
                // SAFETY: the compiler proves that the warp is converged.
                unsafe { asm!("bar.warp.sync 0xffffffff;", options(nostack)) }
            },
            cpu => _ = crate::native::ballot(false),
        }
    }

    /// The first lane's `value`.
    #[collective]
    #[inline(always)]
    pub fn broadcast<T: Plain>(self, value: T) -> T {
        self.of_lane(value, 0)
    }

    /// One bit for each lane, set if `condition` holds there.
    #[collective]
    #[inline(always)]
    pub fn ballot(self, condition: bool) -> u32 {
        by_device! {
            gpu => {
                let votes;
                // SAFETY: the compiler proves that the warp is converged.
                unsafe {
                    asm!(
                        "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, 0xffffffff; }}",
                        out(reg32) votes, in(reg32) u32::from(condition), options(nomem, nostack),
                    );
                }
                votes
            },
            cpu => crate::native::ballot(condition),
        }
    }

    /// Combines the values of all lanes in lane order, and returns the result to every lane.
    /// `combine` must be associative.
    #[collective]
    #[inline(always)]
    pub fn reduce<T: Plain>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        if size_of::<T>() != 4 {
            return self.broadcast(self.reduce_to_first(value, combine));
        }
        for step in 0..5 {
            let other = self.across(value, 1 << step);
            let is_first = self.lane() & 1 << step == 0;
            let (first, second) = if is_first { (value, other) } else { (other, value) };
            value = combine(first, second);
        }
        // The compiler drops this if the operation is one that gives every lane the same bits.
        self.broadcast(value)
    }

    /// The sum of the values of all lanes.
    #[collective]
    #[inline(always)]
    pub fn sum<T: Plain + Add<Output = T>>(self, value: T) -> T {
        self.reduce(value, T::add)
    }

    /// The inclusive scan over the lanes, up to and including this one. `combine` must be
    /// associative.
    #[collective]
    #[inline(always)]
    pub fn scan<T: Plain>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        for step in 0..5 {
            let before = self.up(value, 1 << step);
            if self.lane() >= 1 << step {
                value = combine(before, value);
            }
        }
        value
    }

    #[collective]
    #[inline(always)]
    pub(super) fn reduce_to_first<T: Plain>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        for step in 0..5 {
            let after = self.down(value, 1 << step);
            // Otherwise `combine` would see a value twice, and might overflow where the total does
            // not.
            if self.lane() + (1 << step) < 32 {
                value = combine(value, after);
            }
        }
        value
    }
}

/// A shuffle reads only five bits of its operand.
#[inline(always)]
fn within_warp(lanes: usize) -> usize {
    if lanes < 32 { lanes } else { 0 }
}

/// Applies `exchange` to each 32-bit word of `value`, padding included.
#[cfg(target_os = "cuda")]
#[inline(always)]
fn map_words<T: Plain>(value: T, exchange: impl Fn(MaybeUninit<u32>) -> MaybeUninit<u32>) -> T {
    use crate::convert::Words;

    let mut words = MaybeUninit::new(Words(value));
    let start = words.as_mut_ptr().cast::<MaybeUninit<u32>>();
    // SAFETY: the wrapper is a whole number of words, and ends up with another lane's valid value.
    unsafe {
        if size_of::<Words<T>>() == 4 {
            *start = exchange(*start);
        } else if size_of::<Words<T>>() == 8 {
            (*start, *start.add(1)) = (exchange(*start), exchange(*start.add(1)));
        } else {
            for word in 0..size_of::<Words<T>>() / 4 {
                *start.add(word) = exchange(*start.add(word));
            }
        }
        words.assume_init().0
    }
}
