//! Gives each row or segment a group of threads, whose size the host chooses for its length.

use cuda_std::prelude::*;

/// Groups of `2^bits` consecutive threads, from one thread to a whole block.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Lanes {
    bits: u32,
}

impl Lanes {
    /// At least `wanted` threads, unless a block has fewer.
    #[inline(always)]
    pub fn new(wanted: usize, block: usize) -> Self {
        Self { bits: wanted.max(1).min(block).next_power_of_two().trailing_zeros() }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        1 << (self.bits % 16)
    }

    /// The index of a thread's group, and its rank there.
    #[inline(always)]
    pub fn place(self, thread: usize) -> (usize, usize) {
        (thread >> (self.bits % 16), thread & (self.count() - 1))
    }

    /// Combines the values of each group, and returns the result to all its threads. `combine` gets
    /// them in thread order only if `is_ordered`.
    #[unroll_hints]
    #[inline(always)]
    pub fn reduce<const N: usize, T: Plain>(
        self,
        block: Block<N>,
        value: T,
        is_ordered: bool,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let in_warp = |mut value, bits: u32| {
            #[unroll]
            for bit in 0..5 {
                if bit >= bits {
                    break;
                }
                let other = block.warp().shuffle_xor(value, 1 << bit);
                let is_second = is_ordered && block.thread() & 1 << bit != 0;
                let (first, second) = if is_second { (other, value) } else { (value, other) };
                value = combine(first, second);
            }
            value
        };
        let value = in_warp(value, self.bits);
        if self.bits <= 5 {
            return value;
        }
        let warps = self.count() / 32 - 1;
        let warp = (block.thread() / 32) & !warps | block.thread() & warps;
        in_warp(of_warp(block, value, warp), self.bits - 5)
    }
}

/// The `value` that all lanes of warp number `warp` have.
#[inline(always)]
pub fn of_warp<const N: usize, T: Plain>(block: Block<N>, value: T, warp: usize) -> T {
    // A slot for each thread saves a barrier, but large values would not fit.
    if const { size_of::<T>() <= 16 } {
        return block.share(value, |all| all[33 * (warp % (N / 32))]);
    }
    block.cells(
        [1, N / 32],
        |_, _| value,
        |all| {
            if block.warp().lane() == 0 {
                all.set(0, block.thread() / 32, value);
            }
            block.sync();
            all.at(0, warp % (N / 32))
        },
    )
}
