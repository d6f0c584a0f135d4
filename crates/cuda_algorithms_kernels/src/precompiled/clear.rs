//! Zeroes counters. In a graph, the next kernel starts sooner after a kernel than after a memset.

use cuda_std::prelude::*;

#[kernel]
pub fn clear(words: Out<u64>) {
    words.for_each(|(_, word)| *word = 0);
}
