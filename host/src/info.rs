//! Describes the driver, the devices and the kernels.

use anyhow::Result;
use cust::CudaApiVersion;
use cust::device::DeviceAttribute::{self, *};
use cust::prelude::*;

use crate::gpu::{PTX, describe};

#[derive(clap::Args)]
pub struct Options {
    /// List every attribute of each device
    #[arg(long)]
    all: bool,
    /// Only print the PTX in this program, which needs no device
    #[arg(long, conflicts_with = "all")]
    ptx: bool,
}

const MAIN_ATTRIBUTES: &[DeviceAttribute] = &[
    MultiprocessorCount,
    MaxThreadsPerBlock,
    MaxRegistersPerBlock,
    MaxSharedMemoryPerBlock,
    MaxSharedMemoryPerBlockOptin,
    Integrated,
    KernelExecTimeout,
    ConcurrentManagedAccess,
    CooperativeLaunch,
];

pub fn run(options: &Options) -> Result<()> {
    if options.ptx {
        say!("{}", PTX.trim_end());
        return Ok(());
    }
    let driver = CudaApiVersion::get()?;
    let (major, minor) = driver.newest_ptx();
    say!("driver: CUDA {driver}, PTX up to {major}.{minor}");
    for (ordinal, device) in Device::devices()?.enumerate() {
        let device = device?;
        say!("device {ordinal}: {}, {} MiB", describe(device)?, device.total_memory()? >> 20);
        for &attribute in if options.all { DeviceAttribute::ALL } else { MAIN_ATTRIBUTES } {
            // An older driver does not know the later attributes.
            if let Ok(value) = device.get_attribute(attribute) {
                say!("  {:<44} {value}", format!("{attribute:?}"));
            }
        }
    }

    let directive = |name| PTX.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("?");
    say!("kernels: PTX {} for {}", directive(".version "), directive(".target "));
    let _context = cust::quick_init()?;
    say!("  {}", Module::from_ptx(PTX, &[])?.kernel_names().collect::<Vec<_>>().join(", "));
    Ok(())
}
