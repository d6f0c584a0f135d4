//! Vectors, words and cache hints.

use cuda_std::prelude::*;
use cuda_std::{convert, vector};

use super::cells::Record;

/// Reads three vectors into `loaded`, and writes `loaded`'s former values at the same indices.
#[kernel(for_each)]
pub fn exchange<T: Plain, const N: usize>(
    _i: usize,
    first: isize,
    stride: usize,
    input: &[T],
    output: &[Cell<T>],
    loaded: &mut [[T; N]; 3],
) {
    vector::store(output, first, stride, loaded);
    if stride.is_multiple_of(3) {
        vector::load_streaming(input, first, stride, loaded);
    } else {
        vector::load(input, first, stride, loaded);
    }
}

cuda_std::instances!(exchange<u8, 16>, exchange<u16, 2>, exchange<u32, 1>, exchange<u32, 4>, exchange<[u8; 3], 4>, exchange<Record, 2>);

/// Copies by way of words, from global memory and from shared memory.
#[kernel]
pub fn through_words(block: Block<32>, input: &[Record], output: Out<[Record; 2]>) {
    let (mut mine, mut words) = ([[input[0]]; 2], [0; size_of::<Record>() / 4]);
    vector::prefetch(input, 2 * block.thread());
    vector::load_streaming(input, block.thread(), 1, &mut mine[..1]);
    convert::to_words(mine[0][0], |index, word| words[index] = word);
    block.share(mine[0][0], |all| {
        vector::prefetch(all, 0);
        vector::load_streaming(all, 31 - block.thread(), 1, &mut mine[1..]);
    });
    output.for_each(|(_, out)| *out = [convert::from_words(|index| words[index]), mine[1][0]]);
}
