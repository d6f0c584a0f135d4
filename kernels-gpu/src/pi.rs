//! Random points in a square.

use cuda_algorithms_kernels::Philox;
use cuda_std::prelude::*;

/// How many of the points from `first` on lie in the quarter of a circle.
#[kernel(sum)]
pub fn hits(i: usize, seed: u64, first: u64) -> u64 {
    let mut random = Philox::new(seed, first + i as u64);
    let [x, y] = [(); 2].map(|()| u64::from(random.next_u32()));
    (x * x).checked_add(y * y).is_some().into()
}
