//! A matrix times a vector.

use cuda_algorithms_kernels::kernels::plan::Lanes;
use cuda_algorithms_kernels::precompiled::gemm::{Element, Scale};
use cuda_algorithms_kernels::precompiled::gemv::{THREADS, by_columns, by_rows, loads, stride};
use cust::Gpu;
use cust::gpu::library::{pitch, slice_address, span};
use cust::gpu::{Listed, Plain, Result, Slice, SliceMut};

use super::{Operand, Scalar};
use crate::launch::{check_len, has_whole_vectors, launch, processors};
use crate::scratch::{padded_size, with_scratch};

/// A product whose shapes agree, and whose output is not empty.
pub struct Product<'a, T: Element> {
    matrix: Operand<'a, T>,
    vector: Slice<'a, T>,
    scale: Scale<T::Sum>,
    output: SliceMut<'a, T>,
}

/// Sets `output` to `alpha * matrix * vector + beta * output`. If `beta` is zero, `output` is not read.
/// The result is the same in every run.
pub fn gemv<'a, T: Scalar>(
    gpu: &Gpu,
    alpha: T::Scale,
    matrix: impl Into<Operand<'a, T>>,
    vector: impl Into<Slice<'a, T>>,
    beta: T::Scale,
    output: impl Into<SliceMut<'a, T>>,
) -> Result {
    let (matrix, vector, output) = (matrix.into(), vector.into(), output.into());
    let [rows, cols] = matrix.rows.size();
    let [rows, cols] = if matrix.is_transposed { [cols, rows] } else { [rows, cols] };
    check_len("`gemv`", "the vector", vector.len(), cols)?;
    check_len("`gemv`", "the output", output.len(), rows)?;
    if rows == 0 {
        return Ok(());
    }
    T::run_gemv(gpu, Product { matrix, vector, scale: Scale { alpha, beta }, output })
}

impl<T: Scalar> Product<'_, T> {
    pub(super) fn has_whole_vectors(&self) -> bool {
        has_whole_vectors(&self.matrix.rows)
            && (self.matrix.is_transposed || slice_address(&self.vector).is_multiple_of(16))
    }

    pub(super) fn run<V: Plain, const N: usize, First, Second>(self, gpu: &Gpu) -> Result
    where
        by_rows<T, V, N>: Listed<First>,
        by_columns<T, V, N>: Listed<Second>,
    {
        let Self { matrix: Operand { rows: matrix, is_transposed }, vector, scale, mut output } =
            self;
        let matrix = matrix.cast::<V>();
        let (len, depth, enough) = (output.len(), vector.len(), 8 * processors(gpu)?);
        // A step is the terms of one sum that a block has in flight.
        let (lanes, blocks, step) = if is_transposed {
            // Few rows need few groups. A small matrix gets narrow blocks, and so more of them.
            let (least, most) = if N == 1 { (8, 64) } else { (2, 32) };
            let width =
                if len * depth > 1 << 22 { most } else { (len / N / 128).clamp(least, most) };
            let width = width.max(THREADS / depth.div_ceil(loads(N)).max(1).next_power_of_two());
            let lanes = Lanes::new(width.min(len.div_ceil(N)), THREADS);
            (lanes, len.div_ceil(N * lanes.count()), THREADS / lanes.count() * loads(N))
        } else {
            let wanted = depth.div_ceil(N * loads(N)).min((enough * THREADS / len).max(32));
            let lanes = Lanes::new(if depth <= 32 { 1 } else { wanted.max(stride(N)) }, THREADS);
            (lanes, (len * lanes.count()).div_ceil(THREADS), lanes.count() * N * loads(N))
        };
        let parts =
            (enough / blocks).min(if depth <= 4 * step { 1 } else { depth / (2 * step) }).max(1);
        let part_len = depth.div_ceil(parts).next_multiple_of(step).max(1);
        let parts = depth.div_ceil(part_len).max(1);
        let partial_len = if parts == 1 { 0 } else { parts * len };
        with_scratch(gpu, &[padded_size::<T::Sum>(partial_len)], |mut scratch| {
            let mut sums = scratch.take(partial_len);
            let (direct, partials) = (
                output.reborrow().slice(..if parts == 1 { len } else { 0 }),
                sums.reborrow().rows_mut(len),
            );
            if is_transposed {
                let shape = [part_len, blocks, len / N, pitch(&matrix)];
                let call = by_columns::<T, V, N>(
                    lanes,
                    shape,
                    scale,
                    span(matrix),
                    vector,
                    direct,
                    partials,
                );
                launch(gpu, call.blocks(parts * blocks))?;
            } else {
                let call = by_rows::<T, V, N>(
                    lanes,
                    [part_len / N, blocks],
                    scale,
                    matrix,
                    vector.cast::<V>(),
                    direct,
                    partials,
                );
                launch(gpu, call.blocks(parts * blocks))?;
            }
            if parts == 1 {
                Ok(())
            } else {
                T::add_parts(gpu, scale, sums.into(), output.view([1, 1, len]))
            }
        })
    }
}
