//! Arithmetic on one value, with a GPU's exact bits.

pub mod approximate;
pub mod bits;
pub mod float;
pub mod native;
