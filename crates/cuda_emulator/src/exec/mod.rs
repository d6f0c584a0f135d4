//! Runs a launch: blocks in parallel (`grid`), a block's warps in turn (`block`), and within a
//! warp each instruction on all the lanes that have reached it (`interpreter`).

mod access;
mod async_copy;
mod barrier;
mod block;
mod builtin;
mod call;
mod children;
mod collective;
mod departure;
mod device_runtime;
mod grid;
mod image;
mod interpreter;
mod lane_access;
mod launch;
mod printf;
mod product;
mod region;
mod registers;
mod report;
mod sampler;
mod special;
mod warp;

pub use builtin::Builtin;
pub use children::{Lineage, run};
pub use launch::{Kernel, Launch, Limits, Machine, Shape};
pub use region::{Region, Verb};
