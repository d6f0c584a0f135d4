//! The device that the applications share.

use anyhow::Result;
use cust::Gpu;
use cust::device::Device;

use crate::report::progress;

/// All of `kernels-gpu`, from `build.rs`.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// The first device, with the kernels loaded.
pub fn open() -> Result<Gpu> {
    Ok(Gpu::open(PTX)?)
}

/// The device's name and architecture.
pub fn describe(device: Device) -> Result<String> {
    if device.is_cpu() {
        return Ok(device.name()?);
    }
    let (major, minor) = device.compute_capability()?;
    Ok(format!("{} (sm_{major}{minor})", device.name()?))
}

/// Seeded values from -1 to 1.
pub fn random_floats(count: usize, seed: u64) -> Vec<f32> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| generator.f32() * 2.0 - 1.0).collect()
}

/// Splits `count` into the starts and lengths of launches that are short enough to show progress.
pub fn batches(
    gpu: &Gpu,
    count: u64,
    unit: &'static str,
) -> impl Iterator<Item = (u64, usize)> + use<> {
    let (bar, most) =
        (progress(Some(count), unit), if gpu.device().is_emulated() { 1 << 18 } else { 1 << 26 });
    (0..count).step_by(most).map(move |first| {
        bar.set_position(first);
        (first, (count - first).min(most as u64) as usize)
    })
}
