//! What the emulator keeps in a `CUtensorMap`.

pub const MAX_RANK: usize = 5;

/// An array in global memory, and the size of its tiles. The first dimension is the fastest.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TensorMap {
    /// [`Self::MARK`], to tell a map from other bytes.
    pub mark: u64,
    pub start: u64,
    pub sizes: [u64; MAX_RANK],
    /// In bytes, so the first is the element's size.
    pub strides: [u64; MAX_RANK],
    pub tile: [u32; MAX_RANK],
    pub rank: u32,
    /// The bytes within which a tile's pieces of 16 are swizzled; 16 if they are not.
    pub swizzle: u64,
}

impl TensorMap {
    pub const MARK: u64 = u64::from_le_bytes(*b"tile map");
}

/// Where the byte that would be at a shared address is, in a swizzled tile.
pub fn swizzled(address: u64, swizzle: u64) -> u64 {
    address ^ (address >> 3 & (swizzle - 16))
}
