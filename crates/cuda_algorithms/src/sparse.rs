//! Sparse matrices in compressed sparse row (CSR) format.

use std::fmt;

use cuda_algorithms_kernels::precompiled::sparse::{
    LongRow, TILE, Tile, join_pieces, multiply_tiles,
};
use cust::Gpu;
use cust::gpu::library::invalid;
use cust::gpu::{Buffer, Listed, Result, Slice, SliceMut};

use crate::Float;
use crate::launch::{check_len, launch};
use crate::scratch::{padded_size, with_scratch};

/// A sparse matrix on the device, validated once and divided into tiles of about equal work.
pub struct Csr<T> {
    size: [usize; 2],
    columns: Buffer<u32>,
    values: Buffer<T>,
    /// Where each row ends within its tile.
    ends: Buffer<u16>,
    tiles: Buffer<Tile>,
    long_rows: Buffer<LongRow>,
    pieces: usize,
}

#[derive(Default)]
struct Tiling {
    ends: Vec<u16>,
    tiles: Vec<Tile>,
    long_rows: Vec<LongRow>,
    pieces: usize,
}

impl Tiling {
    fn add_row(&mut self, first_value: usize, len: usize) {
        let row = self.ends.len();
        if len > TILE {
            self.long_rows.push(LongRow {
                row,
                first_piece: self.pieces,
                pieces: len.div_ceil(TILE),
            });
            for skipped in (0..len).step_by(TILE) {
                let values = (len - skipped).min(TILE) as u32;
                self.tiles.push(Tile {
                    first_value: first_value + skipped,
                    target: self.pieces,
                    values,
                    rows: 0,
                });
                self.pieces += 1;
            }
            return self.ends.push(0);
        }
        let has_room = |tile: &Tile| {
            (1..TILE as u32).contains(&tile.rows) && tile.values as usize + len <= TILE
        };
        let open = self.tiles.pop_if(|tile| has_room(tile));
        let tile = open.unwrap_or(Tile { first_value, target: row, values: 0, rows: 0 });
        self.tiles.push(Tile { values: tile.values + len as u32, rows: tile.rows + 1, ..tile });
        self.ends.push((tile.values as usize + len) as u16);
    }
}

fn find_error(cols: usize, offsets: &[usize], columns: &[u32], values: usize) -> Option<String> {
    if columns.len() != values {
        return Some(format!("there are {} columns for {values} values", columns.len()));
    }
    if (offsets.first(), offsets.last()) != (Some(&0), Some(&values)) {
        return Some(format!("the offsets must go from 0 to the number of values, {values}"));
    }
    if let Some(row) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        return Some(format!("row {row} ends before it starts"));
    }
    let index = columns.iter().position(|&column| column as usize >= cols)?;
    Some(format!("value {index} is in column {}, and there are {cols}", columns[index]))
}

impl<T: Float> Csr<T> {
    /// Uploads a matrix of `cols` columns. Row `r` has the `columns` and `values` from `offsets[r]`
    /// up to `offsets[r + 1]`, in any order; values in the same column add up.
    pub fn new(
        gpu: &Gpu,
        cols: usize,
        offsets: &[usize],
        columns: &[u32],
        values: &[T],
    ) -> Result<Self> {
        if let Some(error) = find_error(cols, offsets, columns, values.len()) {
            return Err(invalid("making a sparse matrix", error));
        }
        let mut tiling = Tiling::default();
        offsets.windows(2).for_each(|row| tiling.add_row(row[0], row[1] - row[0]));
        Ok(Self {
            size: [tiling.ends.len(), cols],
            columns: gpu.upload(columns)?,
            values: gpu.upload(values)?,
            ends: gpu.upload(&tiling.ends)?,
            tiles: gpu.upload(&tiling.tiles)?,
            long_rows: gpu.upload(&tiling.long_rows)?,
            pieces: tiling.pieces,
        })
    }

    /// The number of rows and of columns.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The values, in the order that they were given in, for updating on the device.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.values.slice_mut(..)
    }

    /// Sets `output` to this matrix times `vector`. The result is bit-identical in every run.
    pub fn multiply<'a>(
        &self,
        gpu: &Gpu,
        vector: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
    ) -> Result {
        T::multiply(gpu, self, vector.into(), output.into())
    }
}

pub fn multiply<T: Float, First, Second>(
    gpu: &Gpu,
    matrix: &Csr<T>,
    vector: Slice<T>,
    mut output: SliceMut<T>,
) -> Result
where
    multiply_tiles<T>: Listed<First>,
    join_pieces<T>: Listed<Second>,
{
    let Csr { size: [rows, cols], columns, values, ends, tiles, long_rows, pieces } = matrix;
    check_len("`Csr::multiply`", "the vector", vector.len(), *cols)?;
    check_len("`Csr::multiply`", "the output", output.len(), *rows)?;
    with_scratch(gpu, &[padded_size::<T>(*pieces)], |mut scratch| {
        let mut pieces = scratch.take(*pieces);
        let call = multiply_tiles::<T>(
            tiles,
            ends,
            columns,
            values,
            vector,
            output.reborrow(),
            pieces.reborrow(),
        );
        launch(gpu, call.blocks(tiles.len()))?;
        if long_rows.is_empty() {
            return Ok(());
        }
        launch(
            gpu,
            join_pieces::<T>(long_rows, Slice::from(pieces), output).blocks(long_rows.len()),
        )
    })
}

impl<T: Float> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Csr")
            .field("size", &self.size)
            .field("values", &self.values.len())
            .finish_non_exhaustive()
    }
}
