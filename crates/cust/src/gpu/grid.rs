//! Works out a grid that covers what a kernel's arguments ask for.

use cust_core::typed::Cover;

use super::kernels::Kernel;
use crate::core::function::GridSize;

const MAX_COLUMNS: usize = i32::MAX as usize;
/// The limit of the grid's y and z. In a 2D grid, rows past the limit of y continue in z.
const MAX_ROWS: usize = u16::MAX as usize;
/// Keeps a thread's index, times the elements that it owns, within 64 bits.
const MAX_BLOCKS: usize = 1 << 37;

#[derive(Default)]
pub struct GridRequirements {
    has_size: bool,
    accepts_any_size: bool,
    threads: usize,
    blocks: usize,
    /// Planes, rows and columns of threads.
    volume: [usize; 3],
    /// Rows and columns of blocks, and of warps.
    block_tiles: [usize; 2],
    warp_tiles: [usize; 2],
    /// A block's tile follows from these counts, so all such outputs must have the same.
    fragments: Option<[usize; 3]>,
    bad_argument: Option<String>,
    /// The elements of the largest argument, or of one of its planes.
    pub longest: usize,
}

/// Grows `all` to hold `size`, unless that is empty.
fn include<const N: usize>(all: &mut [usize; N], size: [usize; N]) {
    if !size.contains(&0) {
        *all = std::array::from_fn(|axis| all[axis].max(size[axis]));
    }
}

impl GridRequirements {
    pub fn add(&mut self, parameter: &str, cover: Cover) {
        self.has_size |= !matches!(cover, Cover::Nothing | Cover::Any | Cover::Invalid(_));
        match cover {
            Cover::Nothing => {}
            Cover::Any => self.accepts_any_size = true,
            Cover::Threads(threads) => self.threads = self.threads.max(threads),
            Cover::Threads2([rows, cols]) => include(&mut self.volume, [1, rows, cols]),
            Cover::Threads3(size) => include(&mut self.volume, size),
            Cover::Blocks(blocks) => self.blocks = self.blocks.max(blocks),
            Cover::Blocks2(size) => include(&mut self.block_tiles, size),
            Cover::Warps2(size) => include(&mut self.warp_tiles, size),
            Cover::Fragments(tiles) => {
                let (count, first) = (
                    tiles.into_iter().fold(1, usize::saturating_mul),
                    *self.fragments.get_or_insert(tiles),
                );
                self.blocks = self.blocks.max(count);
                if count > MAX_COLUMNS {
                    self.add(parameter, Cover::Invalid("have fewer than 2^31 tiles"));
                } else if tiles != first {
                    self.bad_argument = Some(format!(
                        "the argument for `{parameter}` has {tiles:?} planes, rows and columns of tiles, and an \
                         earlier output has {first:?}; give them the same, or write one of them as cells"
                    ));
                }
            }
            Cover::Invalid(rule) => {
                self.bad_argument = Some(format!("the argument for `{parameter}` must {rule}"))
            }
        }
    }

    /// `None` if there is nothing to do.
    pub fn grid(self, kernel: &Kernel) -> Result<Option<GridSize>, String> {
        let (height, width) = (kernel.entry.block.y as usize, kernel.entry.block.x as usize);
        let blocks = match self.bad_argument {
            Some(message) => return Err(message),
            _ if self.has_size => self
                .blocks
                .max(self.threads.div_ceil(height * width))
                .max(self.accepts_any_size.into()),
            // A CPU runs one thread after another, which suits the cache only if each has few elements.
            // An odd number of blocks keeps those elements out of each other's cache sets.
            _ if self.accepts_any_size && kernel.prefers_short_threads => {
                self.longest.div_ceil(4 * height * width).clamp(kernel.resident_blocks, 1 << 24) | 1
            }
            _ if self.accepts_any_size => kernel.resident_blocks,
            _ => {
                return Err(
                    "no output says how large its grid must be; call `.threads(count)` on \
                            it, or give it a `Grid` parameter if any size will do"
                        .into(),
                );
            }
        };
        let ([planes, rows, columns], warps) = (self.volume, (height * width).div_ceil(32));
        let mut plane = self.block_tiles;
        include(&mut plane, [rows.div_ceil(height), columns.div_ceil(width)]);
        include(&mut plane, [self.warp_tiles[0], self.warp_tiles[1].div_ceil(warps)]);
        let (planes, rows, columns) = match (kernel.rank, plane) {
            (1, [0, _]) => (1, 1, blocks),
            (1, _) => {
                return Err("a grid with rows needs a kernel with a 2D output or a `Block2`".into());
            }
            (_, [rows, columns]) => {
                let (planes, columns) = (planes.max(1), columns.max(1));
                (planes, rows.max(blocks.div_ceil(columns).div_ceil(planes)), columns)
            }
        };
        let count = planes.saturating_mul(rows).saturating_mul(columns);
        if kernel.rank == 3
            && (planes.max(rows) > MAX_ROWS || columns > MAX_COLUMNS || count > MAX_BLOCKS)
        {
            return Err(format!(
                "it needs {planes} by {rows} by {columns} blocks, and a 3D grid has at most {MAX_ROWS} \
                 planes and rows; launch it for one `window` at a time"
            ));
        }
        let layers = rows.div_ceil(MAX_ROWS);
        if columns > MAX_COLUMNS || layers > MAX_ROWS || count > MAX_BLOCKS {
            return Err(format!(
                "it needs {rows} by {columns} blocks, more than a grid has; give each thread more \
                 work, as with `OutStrided` or a `Grid`"
            ));
        }
        let grid = || {
            GridSize::xyz(columns as u32, rows.div_ceil(layers) as u32, (planes * layers) as u32)
        };
        Ok((count > 0).then(grid))
    }
}
