//! Transposes through a tile in shared memory, so that both the loads and the stores are coalesced.

use cuda_std::prelude::*;

/// A block writes `H` rows of `W` elements. With a `HALO`, each of those rows starts up to that much
/// earlier, at the start of a cache sector, so that no two blocks write the same sector.
#[kernel(min_blocks(4))]
pub fn transpose<P: Plain + Default, const H: usize, const W: usize, const HALO: usize>(
    block: Block<256>,
    input: In2<P>,
    output: Cells2<P>,
) {
    let across = ((output.cols() + HALO).div_ceil(W) as u32).max(1);
    let (top, left) = (
        (block.index() as u32 / across) as usize * H,
        (block.index() as u32 % across) as usize * W,
    );
    let load = |y: usize, x| input.get((left + y).wrapping_sub(HALO), top + x).unwrap_or_default();
    block.padded_tile([HALO + W, H], load, |tile| {
        #[unroll]
        for turn in 0..H * W / 256 {
            let (y, x) = ((256 * turn + block.thread()) / W, (256 * turn + block.thread()) % W);
            if top + y < output.rows() {
                let row = output.row(top + y);
                let early = row.as_ptr().addr() / size_of::<P>() % HALO.max(1);
                let (col, value) = ((left + x).wrapping_sub(early), tile.at(HALO + x - early, y));
                if col < row.len() {
                    row[col].set(value);
                }
            }
        }
    });
}

/// For elements of several `pieces`, which are then long enough to be read apart.
#[kernel]
pub fn transpose_pieces<P: Plain>(input: In2<P>, pieces: usize, output: Out2<P>) {
    for ([row, col], out) in output {
        *out = input.at(col / pieces, row * pieces + col % pieces);
    }
}

macro_rules! types {
    ($($type:ident $halo:literal),*) => {$(
        cuda_std::instances!(
            transpose<$type, 32, 32, 0>, transpose<$type, 64, 64, 0>, transpose<$type, 64, 64, $halo>,
            transpose<$type, 16, 256, 0>, transpose<$type, 256, 16, 0>, transpose_pieces<$type>,
        );
    )*};
}

types!(u8 32, u16 16, u32 8, u64 4);
