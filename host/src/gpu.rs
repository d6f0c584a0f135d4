//! The device that the applications share.

use anyhow::{Context as _, Result};
use cust::prelude::*;

/// All of `kernels-gpu`, from `build.rs`.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// The block of a launch with one thread for each element.
pub const BLOCK: u32 = 256;

pub struct Gpu {
    pub device: Device,
    pub module: Module,
    pub stream: Stream,
}

impl Gpu {
    /// The first device, with the kernels loaded.
    pub fn open() -> Result<Self> {
        let context = cust::quick_init()?;
        let module = Module::from_ptx(PTX, &[])?;
        Ok(Self {
            device: context.device(),
            module,
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
        })
    }
}

/// The grid of [`BLOCK`]s that covers `count` elements.
pub fn blocks_for(count: usize) -> Result<u32> {
    let count = u32::try_from(count).ok().context("a launch covers fewer than 2^32 elements")?;
    Ok(count.div_ceil(BLOCK).max(1))
}

/// The device's name and architecture.
pub fn describe(device: Device) -> Result<String> {
    let (major, minor) = device.compute_capability()?;
    Ok(format!("{} (sm_{major}{minor})", device.name()?))
}

/// Seeded values from -1 to 1.
pub fn random_floats(count: usize, seed: u64) -> Vec<f32> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| generator.f32() * 2.0 - 1.0).collect()
}
