//! A pass of `FIRST * SECOND` points, a power of two from 64 to 1,024.
//!
//! `SECOND` threads share a column. Each transforms `FIRST` points in its registers, they exchange
//! the results through shared memory, and each transforms again.
//!
//! The kernel is `unsafe` because it has no register to spare for the checks of its strided accesses,
//! and because a safe kernel would first have to fill its shared memory.

use cuda_std::prelude::*;
use cuda_std::shared_array;

use super::butterfly::{transform, twiddle};
use super::{Complex, Pass, source_of};

pub const THREADS: usize = 256;
/// The size of the largest exchange, in floats. The real parts go first, then the imaginary ones.
const EXCHANGE: usize = 9 << 10;

/// `IS_WHOLE` says that each column is a whole transform of contiguous points.
#[kernel(typed, min_blocks(2))]
pub unsafe fn transform_in_registers<
    const FIRST: usize,
    const SECOND: usize,
    const IS_WHOLE: bool,
>(
    block: Block<THREADS>,
    pass: Pass,
    input: &[Complex],
    output: *mut [Complex],
) {
    let (len, columns, thread) = (FIRST * SECOND, THREADS / SECOND, block.thread());
    let pass = if IS_WHOLE {
        Pass { len, stride: 1, done: 1, inner: 1, ..pass }
    } else {
        Pass { len, ..pass }
    };
    // Consecutive lanes go along a column or across columns, whichever is contiguous in memory.
    let role = |along: bool| {
        if along {
            (thread / SECOND, thread % SECOND)
        } else {
            (thread % columns, thread / columns)
        }
    };
    // With this padding, neither the writes nor the reads have bank conflicts.
    let pitch = (FIRST * (SECOND + 1)).next_multiple_of(32)
        + if IS_WHOLE { SECOND % 32 } else { 32 / columns };
    let ((reads, part), (writes, later_part)) = (role(IS_WHOLE), role(pass.done == 1));
    let (read_column, written_column) =
        (block.index() * columns + reads, block.index() * columns + writes);
    let (mut points, mut turned) = ([Complex::ZERO; FIRST], [Complex::ZERO; FIRST]);

    // SAFETY: the host has checked the sizes. Each column belongs to one block, or to one warp if
    // it is whole, and barriers separate each exchange's writes from its reads.
    unsafe {
        if read_column < pass.columns {
            let from = source_of(input, output).add(pass.source(read_column) + part * pass.stride);
            #[unroll]
            for index in 0..FIRST {
                points[index] = from.add(index * SECOND * pass.stride).read().signed(pass.sign);
            }
        }
        if pass.has_twiddles() {
            let angle = pass.angle(read_column);
            twiddle(&mut points, Some(angle * part as f32), angle * SECOND as f32);
        }
        points = transform(&points);
        twiddle(&mut points, None, part as f32 / len as f32);

        let exchange = shared_array![f32; EXCHANGE];
        let (to, from) = (
            exchange.add(reads * pitch + part),
            exchange.add(writes * pitch + later_part * (SECOND + 1)),
        );
        let sync = || if IS_WHOLE { block.warp().sync() } else { block.sync() };
        #[unroll]
        for is_imaginary in [false, true] {
            if is_imaginary {
                sync();
            }
            #[unroll]
            for index in 0..FIRST {
                to.add(index * (SECOND + 1)).write(if is_imaginary {
                    points[index].im
                } else {
                    points[index].re
                });
            }
            sync();
            #[unroll]
            for index in 0..FIRST {
                let value =
                    from.add(index / SECOND * SECOND * (SECOND + 1) + index % SECOND).read();
                *(if is_imaginary { &mut turned[index].im } else { &mut turned[index].re }) = value;
            }
        }

        if written_column < pass.columns {
            let to =
                output.cast::<Complex>().add(pass.target(written_column) + later_part * pass.done);
            #[unroll]
            for group in 0..FIRST / SECOND {
                let points = transform(&turned.as_chunks::<SECOND>().0[group]);
                #[unroll]
                for index in 0..SECOND {
                    to.add((group * SECOND + index * FIRST) * pass.done)
                        .write(points[index].signed(pass.sign));
                }
            }
        }
    }
}

macro_rules! sizes {
    ($($first:literal $second:literal),*) => {$(
        cuda_std::instances!(transform_in_registers<$first, $second, false>, transform_in_registers<$first, $second, true>);
    )*};
}

sizes!(8 8, 16 8, 16 16, 32 16, 32 32);
