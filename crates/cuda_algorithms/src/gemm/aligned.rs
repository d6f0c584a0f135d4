//! Copies operands whose rows are not aligned, since the kernels read aligned ones much faster.

use cuda_algorithms_kernels::precompiled::gemm::align_rows;
use cust::Gpu;
use cust::gpu::library::{cast, parts, slice_address};
use cust::gpu::{Plain, Result, Slice, SliceMut, View};

use crate::launch::launch;
use crate::scratch::{padded_size, with_scratch};

/// A larger operand is left as it is.
const MAX_BYTES: usize = 1 << 30;

/// Calls `work` with the operands, or with aligned copies if those are `wanted`, and with scratch memory
/// for that many partial `sums`.
pub fn with_aligned<T: Plain, Sum: Plain>(
    gpu: &Gpu,
    (operands, wanted): ([View<T, 3>; 2], bool),
    sums: usize,
    work: impl FnOnce([View<T, 3>; 2], SliceMut<Sum>) -> Result,
) -> Result {
    let lengths = operands.map(|view| {
        let ([planes, rows, cols], (span, [stride, pitch, _])) = (view.size(), parts(view));
        let starts = slice_address(&span) | (size_of::<T>() * (stride | pitch)) as u64;
        let len = planes * rows * (size_of::<T>() * cols).div_ceil(16);
        if wanted && !starts.is_multiple_of(16) && len <= MAX_BYTES / 16 { len } else { 0 }
    });
    let sizes = |[left, right]: [usize; 2]| {
        [padded_size::<u128>(left), padded_size::<u128>(right), padded_size::<Sum>(sums)]
    };
    // The copies are only for speed, so it does without them if the device has no room.
    let has_room = lengths == [0, 0] || with_scratch(gpu, &sizes(lengths), |_| Ok(())).is_ok();
    let lengths = if has_room { lengths } else { [0, 0] };
    with_scratch(gpu, &sizes(lengths), |mut scratch| {
        let [mut left, mut right] = lengths.map(|len| scratch.take(len));
        if lengths != [0, 0] {
            let [a, b] = operands.map(View::cast);
            launch(gpu, align_rows(a, b, left.reborrow(), right.reborrow()))?;
        }
        let operands = [(operands[0], left), (operands[1], right)].map(|(view, copy)| {
            let (size @ [_, rows, cols], copy) = (view.size(), cast::<_, T, _>(Slice::from(copy)));
            let pitch = cols.next_multiple_of(16 / size_of::<T>());
            if copy.is_empty() { view } else { copy.strided(size, [rows * pitch, pitch, 1]) }
        });
        work(operands, scratch.take(sums))
    })
}
