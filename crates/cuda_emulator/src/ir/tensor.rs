//! The operations of the tensor cores and of the copies that feed them.

use super::{Address, Operand, Role};
use crate::ptx::Type;

/// A warp's 16 rows of a product. Each four sums are a lane's part of 8 columns.
pub struct Product {
    pub element: Type,
    pub factors: Factors,
    /// A predicate: whether the addends count.
    pub accumulates: Operand,
    pub addends: Vec<Operand>,
    pub sums: Vec<Operand>,
}

/// The left factor, then the right one.
pub enum Factors {
    Registers([Vec<Operand>; 2]),
    Shared { descriptors: [Operand; 2], by_depth: [bool; 2], is_negated: bool },
}

/// A thread counts its groups of each kind of copy by themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Small,
    Bulk,
}

pub enum AsyncCopy {
    /// `size` bytes to shared memory, of which the first `read` come from global memory.
    Small {
        to: Address,
        from: Address,
        size: u32,
        read: Operand,
    },
    /// `bytes` receives the tile's size.
    LoadTile {
        tile: TileAccess,
        bytes: Operand,
    },
    StoreTile(TileAccess),
    Commit(Queue),
    /// For all groups but so many.
    Wait(Queue, u32),
}

pub struct TileAccess {
    pub shared: Address,
    /// The generic address of a tensor map.
    pub map: Operand,
    pub coordinates: Vec<Operand>,
}

type Visit<'a> = &'a mut dyn FnMut(&mut Operand, Role);

impl Product {
    pub fn visit_operands(&mut self, visit: Visit) {
        let factors: Vec<_> = match &mut self.factors {
            Factors::Registers(both) => both.iter_mut().flatten().collect(),
            Factors::Shared { descriptors, .. } => descriptors.iter_mut().collect(),
        };
        let read = factors.into_iter().chain([&mut self.accumulates]).chain(&mut self.addends);
        read.for_each(|operand| visit(operand, Role::Read));
        self.sums.iter_mut().for_each(|operand| visit(operand, Role::Written));
    }
}

impl AsyncCopy {
    pub fn visit_operands(&mut self, visit: Visit) {
        let read = match self {
            Self::Small { to, from, read, .. } => vec![&mut to.base, &mut from.base, read],
            Self::LoadTile { tile, .. } | Self::StoreTile(tile) => {
                [&mut tile.shared.base, &mut tile.map]
                    .into_iter()
                    .chain(&mut tile.coordinates)
                    .collect()
            }
            Self::Commit(_) | Self::Wait(..) => Vec::new(),
        };
        read.into_iter().for_each(|operand| visit(operand, Role::Read));
        if let Self::LoadTile { bytes, .. } = self {
            visit(bytes, Role::Written);
        }
    }
}
