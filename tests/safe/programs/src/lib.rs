//! Twelve kernels with no `unsafe`. Their hosts are in `../gpu/programs.rs`.
#![no_std]
#![forbid(unsafe_code)]

mod add;
mod images;
mod matrices;
mod n_body;
mod vectors;

pub use add::*;
pub use images::*;
pub use matrices::*;
pub use n_body::*;
pub use vectors::*;
