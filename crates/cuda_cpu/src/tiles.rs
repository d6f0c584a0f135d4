//! A block's shared memory.
//!
//! The tiles at one depth of nesting take turns in two buffers. A barrier lies between any two, so no
//! thread still reads the one that is written, and releasing a tile needs no barrier.

use std::alloc::Layout;

use cust_core::native::{Tile, Uniform};

use crate::lock;
use crate::memory::{Bytes, TILE, TILES};

const MAX_DEPTH: usize = 200;

struct Level {
    buffers: [Bytes; 2],
    /// Which of a thread's tiles is in the first.
    number: Option<u32>,
    /// With the tiles around it.
    all_bytes: usize,
}

#[derive(Default)]
pub struct Tiles(Vec<Level>);

impl Tiles {
    /// For a new block, whose threads count their tiles from the start.
    pub fn reset(&mut self) {
        self.0.iter_mut().for_each(|level| level.number = None);
    }

    pub fn allocate(
        &mut self,
        before: Uniform,
        bytes: usize,
        element: Layout,
    ) -> Result<Tile, String> {
        let (depth, after) = (before.depth(), before.with_tile(bytes));
        let around = depth.checked_sub(1).map_or(0, |outer| self.0[outer].all_bytes);
        let (all_bytes, most, align) = (bytes.saturating_add(around), TILE.size(), TILE.align());
        if all_bytes > most {
            return Err(format!(
                "it needs at least {all_bytes} bytes of shared memory, and this device allows a block \
                 {most}; use smaller tiles"
            ));
        } else if element.align() > align || depth == MAX_DEPTH {
            return Err(format!(
                "tiles may nest {MAX_DEPTH} deep, and be aligned to {align} bytes at most"
            ));
        }
        if self.0.len() == depth {
            self.0.push(Level {
                buffers: [(); 2].map(|()| Bytes::take_tile()),
                number: None,
                all_bytes,
            });
        }
        let level = &mut self.0[depth];
        if level.number != Some(after.tiles()) {
            (level.number, level.all_bytes) = (Some(after.tiles()), all_bytes);
            level.buffers.swap(0, 1);
        }
        Ok(Tile { before, bytes, after, start: level.buffers[0].start() })
    }
}

impl Drop for Tiles {
    fn drop(&mut self) {
        lock(&TILES).extend(self.0.drain(..).flat_map(|level| level.buffers));
    }
}
