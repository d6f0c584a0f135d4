//! Compiles the examples in the manual.
//!
#![doc = include_str!("../../docs/building.md")]
