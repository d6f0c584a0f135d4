//! The structures that driver functions take, laid out as in `cuda.h`.

use std::ffi::c_void;

use crate::sys::{CUarray, CUdeviceptr};

/// One half of `CUDA_MEMCPY3D`: where a box of bytes comes from or goes to.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CopySide {
    pub x_bytes: usize,
    pub y: usize,
    pub z: usize,
    pub level_of_detail: usize,
    pub memory_type: u32,
    pub host: *const c_void,
    pub device: CUdeviceptr,
    pub array: CUarray,
    pub reserved: usize,
    pub pitch: usize,
    pub rows_per_layer: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Copy3D {
    pub from: CopySide,
    pub to: CopySide,
    pub row_bytes: usize,
    pub rows: usize,
    pub layers: usize,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub struct ArrayDescriptor {
    pub dims: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_RESOURCE_DESC`, for an array.
#[repr(C)]
pub struct ResourceDescriptor {
    resource_type: u32,
    array: CUarray,
    rest_of_union: [u32; 30],
    flags: u32,
}

impl ResourceDescriptor {
    pub fn of_array(array: CUarray) -> Self {
        Self { resource_type: 0, array, rest_of_union: [0; 30], flags: 0 }
    }
}

/// `CUDA_TEXTURE_DESC`.
#[repr(C)]
#[derive(Default)]
pub struct TextureDescriptor {
    pub address_modes: [u32; 3],
    pub filter_mode: u32,
    pub flags: u32,
    pub anisotropy_and_mipmaps: [u32; 5],
    pub border_color: [f32; 4],
    pub reserved: [u32; 12],
}

const _: () = {
    assert!(size_of::<Copy3D>() == 200);
    assert!(size_of::<ArrayDescriptor>() == 40);
    assert!(size_of::<ResourceDescriptor>() == 144);
    assert!(size_of::<TextureDescriptor>() == 104);
};
