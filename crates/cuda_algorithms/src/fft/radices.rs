//! Plans a pass of the mixed-radix kernel.

use cuda_algorithms_kernels::precompiled::fft::Pass;
use cuda_algorithms_kernels::precompiled::fft::mixed::{POINTS, Plan, form, room};

const MAX_STEPS: usize = 6;

/// The radices of a length, largest first.
pub struct Radices {
    len: usize,
    list: Vec<usize>,
}

/// The points that a thread holds in a step of this radix.
fn points(radix: usize) -> usize {
    POINTS / radix * radix
}

/// Extends `list` by `steps` radices of at most `largest` whose product is `rest`.
fn factor(
    rest: usize,
    steps: usize,
    largest: usize,
    fits: &impl Fn(usize) -> bool,
    list: &mut Vec<usize>,
) -> bool {
    let Some(later) = steps.checked_sub(1) else { return rest == 1 };
    let radices = (2..=largest).skip_while(|radix| radix.pow(steps as u32) < rest);
    radices.filter(|&radix| rest.is_multiple_of(radix) && fits(radix)).any(|radix| {
        list.push(radix);
        factor(rest / radix, later, radix, fits, list) || list.pop().is_none()
    })
}

impl Radices {
    /// As few as possible and about equal, but two if it can, so that lanes share cache sectors.
    /// `None` if a block of `threads` cannot transform this length.
    pub fn of(len: usize, threads: usize) -> Option<Self> {
        let (fits, mut list) = (|radix| len <= threads * points(radix), Vec::new());
        [2, 1]
            .into_iter()
            .chain(3..=MAX_STEPS)
            .any(|steps| factor(len, steps, POINTS, &fits, &mut list))
            .then_some(Self { len, list })
    }

    pub fn steps(&self) -> usize {
        self.list.len()
    }

    /// How many columns a block of `threads` has room for.
    pub fn columns(&self, threads: usize) -> usize {
        let points = self.list.iter().map(|&radix| points(radix)).min().unwrap_or(POINTS);
        (threads * points / self.len).min(room(threads) / (self.len + self.len / 4 + 1))
    }

    /// The plan for blocks of at most `most` columns, and the number of those blocks.
    pub fn plan(&self, pass: Pass, most: usize) -> (Plan, usize) {
        let group = [pass.inner, pass.done, pass.stride]
            .into_iter()
            .find(|&it| it > 1)
            .unwrap_or(pass.columns);
        // Four points make a cache sector.
        let count = if pass.stride > 1 && most > 4 { most / 4 * 4 } else { most }.min(group);
        let radices =
            self.list.iter().rev().fold(0, |later, &radix| later << 4 | (radix as u32 - 1));
        let blocks = group.div_ceil(count);
        let [blocks_in_group, count, len] = [blocks, count, self.len].map(|it| it as u32);
        (
            Plan { group, radices, blocks_in_group, count, len, form: form::COMPLEX },
            pass.columns / group * blocks,
        )
    }
}
