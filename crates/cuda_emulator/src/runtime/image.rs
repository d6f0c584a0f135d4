//! Arrays, and the texture and surface objects that view them.

use std::sync::Arc;

use super::handles::Object;
use crate::error::{Result, ensure, error};
use crate::memory::Allocation;
use crate::ptx::Type;

/// A grid of texels in some allocation.
#[derive(Clone)]
pub struct Image {
    pub memory: Arc<Allocation>,
    pub offset: u64,
    pub format: Format,
    /// In texels, and at least 1. If the image is layered, the last is the number of layers.
    pub extent: [u64; 3],
    pub row_pitch: u64,
    pub layered: bool,
}

#[derive(Clone, Copy)]
pub struct Format {
    pub channel: Type,
    pub channels: u32,
}

impl Format {
    /// From a `CUarray_format` and a number of channels.
    pub fn new(code: u32, channels: u32) -> Result<Self> {
        ensure!(
            matches!(channels, 1 | 2 | 4),
            InvalidValue,
            "a texel has 1, 2 or 4 channels, not {channels}"
        );
        let channel = match code {
            0x01 => Type::U8,
            0x02 => Type::U16,
            0x03 => Type::U32,
            0x08 => Type::S8,
            0x09 => Type::S16,
            0x0a => Type::S32,
            0x10 => Type::F16,
            0x20 => Type::F32,
            _ => {
                return Err(error!(
                    InvalidValue,
                    "the emulator does not know the texel format {code:#x}"
                ));
            }
        };
        Ok(Self { channel, channels })
    }

    pub fn size(self) -> u64 {
        (self.channel.size() * self.channels).into()
    }
}

impl Image {
    /// The offset in the allocation of byte `x` in row `y` of slice `z`.
    pub fn offset_of(&self, [x, y, z]: [u64; 3]) -> u64 {
        self.offset + x + (y + z * self.extent[1]) * self.row_pitch
    }

    /// The extent with the width in bytes.
    pub fn byte_extent(&self) -> [u64; 3] {
        [self.extent[0] * self.format.size(), self.extent[1], self.extent[2]]
    }
}

pub struct Array {
    pub image: Image,
    pub allows_surfaces: bool,
}

impl Object for Array {
    const NOUN: &str = "array";
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

pub struct Texture {
    pub image: Image,
    pub addressing: [Addressing; 3],
    pub interpolates: bool,
    pub normalized_coordinates: bool,
    /// Whether integer texels are read as floats from 0, or -1, to 1.
    pub normalized_values: bool,
    pub border: [u32; 4],
}

impl Object for Texture {
    const NOUN: &str = "texture object";
}

pub struct Surface(pub Image);

impl Object for Surface {
    const NOUN: &str = "surface object";
}
