//! Swapping rows and columns.

use cuda_algorithms_kernels::precompiled::transpose as kernels;
use cust::Gpu;
use cust::gpu::library::{address, cast, invalid, pitch, span};
use cust::gpu::{Plain, Result, Rows, RowsMut};

use crate::launch::launch;

/// Writes the transpose of `input` to `output`. It is precompiled for every element type.
pub fn transpose<T: Plain>(gpu: &Gpu, input: Rows<T>, output: RowsMut<T>) -> Result {
    let ([rows, cols], [output_rows, output_cols]) = (input.size(), output.size());
    if rows * cols * size_of::<T>() == 0 && output_rows * output_cols * size_of::<T>() == 0 {
        return Ok(());
    }
    if [output_rows, output_cols] != [cols, rows] {
        let detail =
            format!("the output must be {cols} by {rows}, and is {output_rows} by {output_cols}");
        return Err(invalid("`transpose`", detail));
    }
    let piece =
        1 << (address(&input) | address(&output) | size_of::<T>() as u64 | 8).trailing_zeros();
    let pieces = size_of::<T>() / piece;
    let (from, to) = ([pitch(&input) * pieces, 1], [pitch(&output) * pieces, 1]);
    let has_whole_sectors = (address(&output) | (to[0] * piece) as u64).is_multiple_of(32);
    let is_small = rows * cols < 1 << 20;
    macro_rules! in_pieces {
        ($piece:ty, $halo:literal) => {{
            let input = cast::<_, $piece, _>(span(input)).strided([rows, cols * pieces], from);
            let output = cast::<_, $piece, _>(span(output)).strided([cols, rows * pieces], to);
            macro_rules! in_tiles {
                ($height:literal, $width:literal, $early:literal) => {{
                    let blocks = cols.div_ceil($height) * (rows + $early).div_ceil($width);
                    launch(
                        gpu,
                        kernels::transpose::<$piece, $height, $width, $early>(input, output)
                            .blocks(blocks),
                    )
                }};
            }
            match (cols, rows) {
                _ if pieces > 1 => {
                    launch(gpu, kernels::transpose_pieces::<$piece>(input, pieces, output))
                }
                _ if is_small => in_tiles!(32, 32, 0),
                (..=16, _) => in_tiles!(16, 256, 0),
                (_, ..=32) => in_tiles!(256, 16, 0),
                (_, 512..) if !has_whole_sectors => {
                    in_tiles!(64, 64, $halo)
                }
                _ => in_tiles!(64, 64, 0),
            }
        }};
    }
    match piece {
        1 => in_pieces!(u8, 32),
        2 => in_pieces!(u16, 16),
        4 => in_pieces!(u32, 8),
        _ => in_pieces!(u64, 4),
    }
}
