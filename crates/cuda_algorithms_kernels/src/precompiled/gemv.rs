//! A matrix times a vector. Both kernels read the matrix along its rows, as a type `V` that holds `N`
//! elements: a `u128` if the rows allow that, or else one element. Lengths along a row count those.
//!
//! To fill the device, the terms of each sum can be split into parts. Their sums then go to the rows
//! of `partials`, for `add_parts`.

use cuda_std::convert::cast;
use cuda_std::prelude::*;
use cuda_std::vector;

use super::gemm::{Element, Scale};
use crate::kernels::plan::Lanes;

pub const THREADS: usize = 256;
/// The loads that a thread has in flight.
pub const fn loads(width: usize) -> usize {
    if width == 1 { MAX_LOADS } else { 4 }
}
const MAX_LOADS: usize = 8;

/// The fewest lanes that share a row, unless one has it alone. It is the stride of a lane's loads, which
/// overlap only if that is a constant.
pub const fn stride(width: usize) -> usize {
    if width == 1 { 16 } else { 8 }
}

#[inline(always)]
fn load<T: Element, V: Plain, const N: usize>(
    values: &[V],
    (first, stride): (usize, usize),
    count: usize,
) -> [[T; N]; MAX_LOADS] {
    let mut vectors = [[cast([T::ZERO; N])]; MAX_LOADS];
    vector::load(values, first, stride, &mut vectors[..count]);
    vectors.map(|[it]| cast::<V, _>(it))
}

#[inline(always)]
fn write<T: Element>(
    (output, partials): (&[Cell<T>], Cells2<T::Sum>),
    [part, index]: [usize; 2],
    (scale, sum): (Scale<T::Sum>, T::Sum),
) {
    match output.get(index) {
        Some(cell) => cell.set(scale.apply(sum, || cell.get())),
        None => partials.set(part, index, sum),
    }
}

/// A group of lanes takes `part_len` vectors of a row. A row of blocks takes one part.
#[kernel(min_blocks(4))]
#[allow(clippy::too_many_arguments)]
pub fn by_rows<T: Element, V: Plain, const N: usize>(
    block: Block<THREADS>,
    lanes: Lanes,
    [part_len, blocks]: [usize; 2],
    scale: Scale<T::Sum>,
    matrix: In2<V>,
    vector: &[V],
    output: &[Cell<T>],
    partials: Cells2<T::Sum>,
) {
    let (part, index) = divide(block.index(), blocks);
    let (row, rank) = lanes.place(index * THREADS + block.thread());
    let end = matrix.cols().min((part + 1) * part_len);
    let terms = if row < matrix.rows() { &matrix.row(row)[..end] } else { &[] };
    let vector = &vector[..end.min(vector.len())];
    let dot = |stride: usize| {
        let mut first = part * part_len + rank / stride * stride * loads(N) + rank % stride;
        let mut sum = T::ZERO.widen();
        #[unroll(1)]
        while first < terms.len() {
            let [a, b] = [terms, vector].map(|it| load::<T, V, N>(it, (first, stride), loads(N)));
            let mut of_chunk = T::ZERO.widen();
            #[unroll]
            for slot in 0..loads(N) * N {
                of_chunk = a[slot / N][slot % N].widen() * b[slot / N][slot % N].widen() + of_chunk;
            }
            (sum, first) = (sum + of_chunk, first + loads(N) * lanes.count());
        }
        sum
    };
    let sum = if lanes.count() == 1 { dot(1) } else { dot(stride(N)) };
    let sum = lanes.reduce(block, sum, false, |a, b| a + b);
    if rank == 0 && row < matrix.rows() {
        write((output, partials), [part, row], (scale, sum));
    }
}

/// The transposed product. A block takes a vector for each of its `lanes`, and `part_len` rows, which
/// its groups of lanes share. `span` runs from the matrix's first element to its last.
#[kernel(min_blocks(4))]
#[allow(clippy::too_many_arguments)]
pub fn by_columns<T: Element, V: Plain, const N: usize>(
    block: Block<THREADS>,
    lanes: Lanes,
    [part_len, blocks, cols, pitch]: [usize; 4],
    scale: Scale<T::Sum>,
    span: &[V],
    vector: &[T],
    output: &[Cell<T>],
    partials: Cells2<T::Sum>,
) {
    let ((part, index), (group, rank)) =
        (divide(block.index(), blocks), lanes.place(block.thread()));
    let (left, groups) = (index * lanes.count(), lanes.place(THREADS).0);
    let end = vector.len().min((part + 1) * part_len);
    let (span, vector) = (&span[..span.len().min(end * pitch)], &vector[..end]);
    let (mut row, mut sums) = (part * part_len + loads(N) * group, [T::ZERO.widen(); N]);
    #[unroll(1)]
    while row < end && left + rank < cols {
        let a = load::<T, V, N>(span, (row * pitch + left + rank, pitch), loads(N));
        let b = load::<T, T, 1>(vector, (row, 1), loads(N));
        #[unroll]
        for slot in 0..loads(N) * N {
            sums[slot % N] =
                a[slot / N][slot % N].widen() * b[slot / N][0].widen() + sums[slot % N];
        }
        row += loads(N) * groups;
    }
    // Narrow blocks have many groups, whose sums several threads then share.
    let width = lanes.count() * N;
    let adders = Lanes::new(THREADS >> width.trailing_zeros(), THREADS);
    let (first, adder) = adders.place(block.thread());
    block.share(sums, |all| {
        #[unroll(1)]
        for col in (0..width.div_ceil(THREADS)).map(|turn| turn * THREADS + first) {
            let mut sum = T::ZERO.widen();
            #[unroll]
            for group in (0..N).map(|turn| turn * adders.count() + adder) {
                if group < groups {
                    sum = sum + all.as_flattened()[(group * width + col) % (THREADS * N)];
                }
            }
            let sum = adders.reduce(block, sum, false, |a, b| a + b);
            if adder == 0 && N * left + col < N * cols {
                write((output, partials), [part, N * left + col], (scale, sum));
            }
        }
    });
}

/// A grid has fewer than 2^32 blocks in a row.
#[inline(always)]
fn divide(block: usize, blocks: usize) -> (usize, usize) {
    let (block, blocks) = (block as u32, (blocks as u32).max(1));
    ((block / blocks) as usize, (block % blocks) as usize)
}

macro_rules! types {
    ($($type:ident $wide:literal),*) => {$(
        cuda_std::instances!(by_rows<$type, $type, 1>, by_rows<$type, u128, $wide>, by_columns<$type, $type, 1>, by_columns<$type, u128, $wide>);
    )*};
}

types!(f32 4, f64 2, f16 8, bf16 8);
