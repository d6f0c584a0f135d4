//! Softmax and norms of rows, in two passes: one for the row's statistics, and one to apply them.
//!
//! A thread keeps its first elements in registers, so only a long row is read twice. It moves
//! them as a type `V` that holds `N` of them: a `u128` if the rows allow that, or else one element.

use core::f32::consts::LOG2_E;

use cuda_std::convert::cast;
use cuda_std::float::fast::{self, exp2_ftz};
use cuda_std::prelude::*;
use cuda_std::vector;

use super::gemm::Element;
use crate::kernels::plan::Lanes;

pub const THREADS: usize = 512;
/// The elements that a thread takes at a time.
pub const ITEMS: usize = 16;

/// The fewest lanes that share a row, which they read in vectors of `width` elements. It is also the
/// stride of a thread's vectors, which must be a constant, or their addresses would fill the registers.
pub const fn stride(width: usize) -> usize {
    if width == 1 { 16 } else { 8 }
}

/// A thread's vectors in one chunk of a row.
#[derive(Clone, Copy)]
struct Share<const N: usize> {
    first: usize,
}

impl<const N: usize> Share<N> {
    #[inline(always)]
    fn load<T: Element<Sum = f32>, V: Plain>(self, row: &[V], fill: f32) -> [f32; ITEMS] {
        let mut vectors = [[cast([T::narrow(fill); N])]; ITEMS];
        vector::load(row, self.first, stride(N), &mut vectors[..ITEMS / N]);
        core::array::from_fn(|i| cast::<V, [T; N]>(vectors[i / N][0])[i % N].widen())
    }

    #[inline(always)]
    fn store<T: Element<Sum = f32>, V: Plain>(self, row: &[Cell<V>], values: [f32; ITEMS]) {
        let pack = |i: usize| {
            cast::<[T; N], V>(core::array::from_fn(|j| T::narrow(values[(N * i + j) % ITEMS])))
        };
        let vectors: [_; ITEMS] = core::array::from_fn(|i| [pack(i)]);
        vector::store(row, self.first, stride(N), &vectors[..ITEMS / N]);
    }

    /// How many of them lie inside a row of `len` vectors.
    #[inline(always)]
    fn count(self, len: usize) -> u32 {
        (len.saturating_sub(self.first).min(ITEMS / N * stride(N)) as u32)
            .div_ceil(stride(N) as u32)
    }
}

/// `measure` gives the statistics of a chunk's values, whose missing ones are `fill`, and `apply`
/// gives its results.
#[unroll_hints]
#[inline(always)]
fn in_two_passes<T: Element<Sum = f32>, V: Plain, S: Plain, const N: usize>(
    (block, lanes): (Block<THREADS>, Lanes),
    (input, output, fill): (In2<V>, Cells2<V>, f32),
    measure: impl Fn([f32; ITEMS], u32) -> S,
    merge: impl Fn(S, S) -> S,
    apply: impl Fn([f32; ITEMS], S, Share<N>) -> [f32; ITEMS],
) {
    let (row, rank) = lanes.place(block.index() * THREADS + block.thread());
    let (from, to) = match row < input.rows().min(output.rows()) {
        true => (input.row(row), output.row(row)),
        false => (&[][..], &[][..]),
    };
    let (chunk, head) = (
        ITEMS / N * lanes.count(),
        Share::<N> {
            first: rank % THREADS / stride(N) * stride(N) * (ITEMS / N) + rank % stride(N),
        },
    );
    let mut values = head.load::<T, V>(from, fill);
    let (mut statistics, mut share) = (measure(values, head.count(from.len())), head);
    #[unroll(1)]
    while share.first + chunk < from.len() {
        share.first += chunk;
        values = share.load::<T, V>(from, fill);
        statistics = merge(statistics, measure(values, share.count(from.len())));
    }
    let statistics = lanes.reduce(block, statistics, false, merge);
    // Backwards, since the cache is most likely to have the last chunks.
    #[unroll(1)]
    loop {
        share.store::<T, V>(to, apply(values, statistics, share));
        if share.first < chunk {
            break;
        }
        share.first -= chunk;
        values = share.load::<T, V>(from, fill);
    }
}

#[kernel(min_blocks(if size_of::<V>() == 2 { 2 } else { 3 }))]
pub fn softmax<T: Element<Sum = f32>, V: Plain, const N: usize>(
    block: Block<THREADS>,
    lanes: Lanes,
    input: In2<V>,
    output: Cells2<V>,
) {
    let exp = |x: f32, max: f32| exp2_ftz((x - max) * LOG2_E);
    in_two_passes::<T, V, [f32; 2], N>(
        (block, lanes),
        (input, output, f32::NEG_INFINITY),
        |values, _| {
            let max = values.into_iter().fold(f32::MIN, f32::max);
            [max, values.into_iter().map(|x| exp(x, max)).sum()]
        },
        |[a, of_a], [b, of_b]| [a.max(b), of_a * exp(a, a.max(b)) + of_b * exp(b, a.max(b))],
        |values, [max, sum], _| values.map(|x| exp(x, max) * fast::recip(sum)),
    );
}

#[kernel(min_blocks(2))]
pub fn rms_norm<T: Element<Sum = f32>, V: Plain, const N: usize>(
    block: Block<THREADS>,
    lanes: Lanes,
    input: In2<V>,
    weight: &[V],
    epsilon: f32,
    output: Cells2<V>,
) {
    in_two_passes::<T, V, f32, N>(
        (block, lanes),
        (input, output, 0.0),
        |values, _| values.into_iter().map(|x| x * x).sum(),
        |a, b| a + b,
        |values, squares, share| {
            let scale = fast::rsqrt(squares * fast::recip((N * input.cols()) as f32) + epsilon);
            let weight = share.load::<T, V>(weight, 0.0);
            core::array::from_fn(|i| values[i] * scale * weight[i])
        },
    );
}

#[kernel(min_blocks(2))]
pub fn layer_norm<T: Element<Sum = f32>, V: Plain, const N: usize>(
    block: Block<THREADS>,
    lanes: Lanes,
    input: In2<V>,
    weight: &[V],
    bias: &[V],
    epsilon: f32,
    output: Cells2<V>,
) {
    // The count, the mean and the sum of squared deviations, merged as Chan et al. do.
    in_two_passes::<T, V, [f32; 3], N>(
        (block, lanes),
        (input, output, 0.0),
        |values, vectors| {
            let count = (vectors * N as u32) as f32;
            let mean = values.into_iter().sum::<f32>() * fast::recip(count.max(1.0));
            let deviation =
                |i: usize| if ((i / N) as u32) < vectors { values[i] - mean } else { 0.0 };
            [count, mean, (0..ITEMS).map(|i| deviation(i) * deviation(i)).sum()]
        },
        |[m, a, of_a], [n, b, of_b]| {
            let shift = (b - a) * n * fast::recip((m + n).max(1.0));
            [m + n, a + shift, of_a + of_b + (b - a) * m * shift]
        },
        |values, [count, mean, squares], share| {
            let scale = fast::rsqrt(squares * fast::recip(count) + epsilon);
            let (weight, bias) = (share.load::<T, V>(weight, 0.0), share.load::<T, V>(bias, 0.0));
            core::array::from_fn(|i| (values[i] - mean) * scale * weight[i] + bias[i])
        },
    );
}

macro_rules! vectors {
    ($($type:ident $vector:ident $n:literal),*) => {$(
        cuda_std::instances!(softmax<$type, $vector, $n>, layer_norm<$type, $vector, $n>, rms_norm<$type, $vector, $n>);
    )*};
}

vectors!(f32 f32 1, f32 u128 4, f16 f16 1, f16 u128 8, bf16 bf16 1, bf16 u128 8);
