//! Factors a transform's length into the lengths of its passes.

use cuda_algorithms_kernels::precompiled::fft::Pass;

use super::radices::Radices;

const PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];
/// The longest column that the kernel for powers of two takes.
const IN_REGISTERS: usize = 1024;

/// The transforms along one axis of the data.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// The stride between consecutive points of a transform.
    pub inner: usize,
    /// The points of all transforms.
    pub total: usize,
    pub sign: f32,
    pub is_in_place: bool,
    /// The largest block of the mixed-radix kernel that the device has shared memory for.
    pub threads: usize,
}

impl Axis {
    pub fn is_smooth(&self) -> bool {
        let without = |mut rest: usize, prime| {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
            rest
        };
        PRIMES.into_iter().fold(self.len, without) == 1
    }

    /// The pass of `len` points, after passes whose lengths multiply to `done`.
    pub fn pass(&self, len: usize, done: usize) -> Pass {
        let Self { inner, total, sign, .. } = *self;
        let (stride, unit) = (self.len / len * inner, 1.0 / (done * len) as f32);
        Pass { columns: total / len, len, stride, done: done * inner, inner, unit, sign }
    }

    /// The lengths of as few passes as possible, all about equal.
    pub fn pass_lengths(&self) -> Vec<usize> {
        // With fewer than four columns, a block's accesses would use at most half a cache sector.
        let fits = |len, columns| {
            Radices::of(len, self.threads).is_some_and(|it| it.columns(self.threads) >= columns)
        };
        if self.inner == 1 && fits(self.len, 1) {
            return vec![self.len];
        }
        let is_short = |&len: &usize| {
            if self.len.is_power_of_two() && len < self.len {
                len <= IN_REGISTERS
            } else {
                fits(len, 4)
            }
        };
        let spread = |passes: usize| {
            let (mut lengths, mut rest) = (vec![1; passes], self.len);
            for prime in PRIMES {
                while rest.is_multiple_of(prime) {
                    *lengths.iter_mut().min()? *= prime;
                    rest /= prime;
                }
            }
            lengths.iter().all(is_short).then_some(lengths)
        };
        (1..).find_map(spread).expect("at worst each prime has a pass")
    }
}
