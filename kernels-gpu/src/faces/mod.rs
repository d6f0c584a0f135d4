//! Viola-Jones detection.
//!
//! The levels of the image pyramid lie one below the other, in rows of one pitch. So a single offset
//! names a window of any level, and each corner of a feature is at a fixed distance from it.

pub mod cascade;
pub mod integral;

use cuda_std::prelude::*;

/// One row of the integral images. A level has one more row and column than it has pixels.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Row {
    /// The level's width in pixels.
    pub width: u32,
    /// The row's place in the source image, in 256ths of a pixel.
    pub source: u32,
    /// Where the list of such places starts for the level's columns.
    pub columns: u32,
    /// The number of windows whose top left corner is in this row.
    pub windows: u32,
    /// The distance between them.
    pub step: u32,
}
