//! A sparse matrix times a vector. Each block gets about the same number of values, however long
//! the rows are.

use core::ops::{Add, Mul};

use cuda_std::prelude::*;
use cuda_std::vector;

use crate::Real;

pub const THREADS: usize = 256;
const ROUNDS: usize = 8;
/// The most values, and the most rows, of a tile.
pub const TILE: usize = THREADS * ROUNDS;
/// A longer row is added up by a whole warp.
const SHORT_ROW: u32 = 48;

/// A block's work: some whole rows or, if `rows` is 0, one piece of a long row.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Tile {
    pub first_value: usize,
    /// Its first row, or its index among the pieces.
    pub target: usize,
    pub values: u32,
    pub rows: u32,
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct LongRow {
    pub row: usize,
    pub first_piece: usize,
    pub pieces: usize,
}

pub trait Value: Real + Default + Add<Output = Self> + Mul<Output = Self> {}

impl Value for f32 {}
impl Value for f64 {}

/// `ends` has where each row ends within its tile.
#[kernel(min_blocks(5))]
#[allow(clippy::too_many_arguments)]
pub fn multiply_tiles<T: Value>(
    block: Block<THREADS>,
    tiles: &[Tile],
    ends: &[u16],
    columns: &[u32],
    values: &[T],
    vector: &[T],
    output: &[Cell<T>],
    pieces: &[Cell<T>],
) {
    let (warp, thread, tile) = (block.warp(), block.thread(), tiles[block.index()]);
    let (first, end) = (tile.first_value + thread, tile.first_value + tile.values as usize);
    let (mut mine, mut terms) = ([[0]; ROUNDS], [[T::default()]; ROUNDS]);
    vector::load_streaming(&columns[..end.min(columns.len())], first, THREADS, &mut mine);
    vector::load_streaming(&values[..end.min(values.len())], first, THREADS, &mut terms);
    let ends = &ends[tile.target.min(ends.len())..];
    let ends = &ends[..ends.len().min(tile.rows as usize)];
    let span_of = |row: usize| {
        let mut span = [[0]; 2];
        vector::load(ends, row as isize - 1, 1, &mut span);
        span
    };
    let (mut first_row, mut span) = (32 * warp.index(), span_of(thread));
    let factors: [_; ROUNDS] = core::array::from_fn(|round| match mine[round][0] as usize {
        column if (thread + THREADS * round < tile.values as usize) & (column < vector.len()) => {
            vector[column]
        }
        _ => T::default(),
    });
    let product = |round: usize| terms[round][0] * factors[round];
    if tile.rows == 0 {
        let total = block.sum((0..ROUNDS).map(product).fold(T::default(), T::add));
        if thread == 0 {
            pieces[tile.target].set(total);
        }
        return;
    }
    // Padded, or rows of 32 values would all start in the same bank.
    block.padded_tile(
        [TILE / 32, 32],
        |y, _| product(y / (THREADS / 32)),
        |products| {
            let product = |index: u32| products.at(index as usize % TILE / 32, index as usize % 32);
            #[unroll(1)]
            while first_row < ends.len() {
                let (row, [[start], [end]], mut sum) =
                    (first_row + warp.lane(), span, T::default());
                let [start, end] = [start, end.max(start)].map(u32::from);
                span = span_of(row + THREADS);
                let mut long_rows = warp.ballot(end - start > SHORT_ROW);
                #[unroll(1)]
                for index in start..if end - start > SHORT_ROW { start } else { end } {
                    sum = sum + product(index);
                }
                while long_rows != 0 {
                    let owner = long_rows.trailing_zeros() as usize;
                    let (mut index, end) =
                        (warp.shuffle(start, owner) + warp.lane() as u32, warp.shuffle(end, owner));
                    let mut part = T::default();
                    while index < end {
                        (part, index) = (part + product(index), index + 32);
                    }
                    let total = warp.sum(part);
                    sum = if warp.lane() == owner { total } else { sum };
                    long_rows &= long_rows - 1;
                }
                if let Some(cell) = output.get(tile.target + row).filter(|_| row < ends.len()) {
                    cell.set(sum);
                }
                first_row += THREADS;
            }
        },
    );
}

/// Sums the pieces of the long rows, with one warp for each row.
#[kernel]
pub fn join_pieces<T: Value>(block: Block<32>, rows: &[LongRow], pieces: &[T], output: &[Cell<T>]) {
    let row = rows[block.index()];
    let mine = block.indices(row.pieces).map(|piece| pieces[row.first_piece + piece]);
    let total = block.warp().sum(mine.fold(T::default(), T::add));
    if block.thread() == 0 {
        output[row.row].set(total);
    }
}

cuda_std::instances!(multiply_tiles<f32>, multiply_tiles<f64>, join_pieces<f32>, join_pieces<f64>);
