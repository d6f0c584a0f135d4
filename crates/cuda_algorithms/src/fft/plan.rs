//! Cutting a transform's length into those of its passes.

use cuda_algorithms_kernels::ready::fft::mixed::{POINTS, RADICES};

/// The longest column that the kernel for powers of two takes.
const IN_REGISTERS: usize = 1024;
/// Longer columns would leave a block fewer than four, whose points make half a sector.
const MIXED_COLUMN: usize = POINTS / 4;

/// The transforms along one axis of the data.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// From one point of a transform to the next.
    pub inner: usize,
    /// The points of all transforms.
    pub total: usize,
    pub sign: f32,
    pub is_in_place: bool,
}

/// The radices of `len`, as far as it has ours.
pub fn radices(mut len: usize) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        RADICES.into_iter().find(|&it| len.is_multiple_of(it)).inspect(|radix| len /= radix)
    })
}

impl Axis {
    pub fn is_smooth(&self) -> bool {
        radices(self.len).product::<usize>() == self.len
    }

    /// As few as fit, and about equal.
    pub fn pass_lengths(&self) -> Vec<usize> {
        if self.inner == 1 && self.len <= POINTS {
            return vec![self.len];
        }
        let longest = if self.len.is_power_of_two() { IN_REGISTERS } else { MIXED_COLUMN };
        let spread = |passes: usize| {
            let (mut lengths, mut rest) = (vec![1; passes], self.len);
            for prime in [7, 5, 3, 2] {
                while rest.is_multiple_of(prime) {
                    *lengths.iter_mut().min()? *= prime;
                    rest /= prime;
                }
            }
            lengths.iter().all(|&len| len <= longest).then_some(lengths)
        };
        (1..).find_map(spread).expect("at worst each prime has a pass")
    }
}
