//! A pass of `FIRST * SECOND` points, a power of two from 16 to 1,024.
//!
//! `SECOND` threads share a column. Each transforms `FIRST` points in its registers, they exchange
//! the results through shared memory, and each transforms again.
//!
//! The kernel is `unsafe` because it has no register to spare for the checks of its strided accesses,
//! and because a safe kernel would first have to fill its shared memory.

use cuda_std::prelude::*;
use cuda_std::shared_array;

use super::butterfly::{transform, twiddle};
use super::real::across_lanes;
use super::{Complex, Pass, source_of};

pub const THREADS: usize = 256;
/// The size of the largest exchange, in floats. The real parts go first, then the imaginary ones.
const EXCHANGE: usize = 9 << 10;

/// `IS_WHOLE` says that each column is a whole transform of contiguous points. `IS_REAL` says that, besides,
/// these are pairs of samples, and that the other side has half spectra of one more point.
#[kernel(typed, min_blocks(2))]
pub unsafe fn transform_in_registers<
    const FIRST: usize,
    const SECOND: usize,
    const IS_WHOLE: bool,
    const IS_REAL: bool,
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
        if IS_REAL && pass.sign < 0.0 {
            let from = input.as_ptr().add(read_column.min(pass.columns - 1) * (len + 1));
            #[unroll]
            for index in 0..FIRST {
                points[index] = from.add(part + index * SECOND).read();
            }
            points[0].im = if part == 0 { 0.0 } else { points[0].im };
            let middle = Complex { re: (*from.add(len)).re, im: 0.0 };
            points = across_lanes::<FIRST, SECOND>(block.warp(), points, middle, -1.0);
            #[unroll]
            for point in &mut points {
                *point = point.signed(-1.0);
            }
        } else if read_column < pass.columns {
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

        if IS_REAL && pass.sign > 0.0 {
            #[unroll]
            for group in 0..FIRST / SECOND {
                let results = transform(&turned.as_chunks::<SECOND>().0[group]);
                #[unroll]
                for index in 0..SECOND {
                    points[group + index * (FIRST / SECOND)] = results[index].scaled(0.5);
                }
            }
            let spectrum = across_lanes::<FIRST, SECOND>(block.warp(), points, points[0], 1.0);
            if written_column < pass.columns {
                let to = output.cast::<Complex>().add(written_column * (len + 1) + part);
                #[unroll]
                for index in 0..FIRST {
                    to.add(index * SECOND).write(spectrum[index]);
                }
                if part == 0 {
                    to.add(len).write(Complex { re: 2.0 * (points[0].re - points[0].im), im: 0.0 });
                }
            }
        } else if written_column < pass.columns {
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
        cuda_std::instances!(
            transform_in_registers<$first, $second, false, false>,
            transform_in_registers<$first, $second, true, false>,
            transform_in_registers<$first, $second, true, true>,
        );
    )*};
}

sizes!(8 8, 16 8, 16 16, 32 16, 32 32);
cuda_std::instances!(
    transform_in_registers<4, 4, true, false>,
    transform_in_registers<8, 4, true, false>,
    transform_in_registers<8, 4, true, true>,
);
