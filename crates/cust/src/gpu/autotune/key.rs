//! What a winner depends on, as hashes that are the same in every process.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::LazyLock;
use std::{env, fs};

use cust_core::typed::Fingerprint;

use crate::core::device::{Device, DeviceAttribute, text_before_nul};
use crate::gpu::Result;
use crate::gpu::work::{Step, Work};

/// Many releases of the driver have the same CUDA version. A Jetson may have only the second file.
static RELEASE: LazyLock<String> = LazyLock::new(|| {
    let files = ["/proc/driver/nvidia/version", "/etc/nv_tegra_release"];
    files.map(|path| fs::read_to_string(path).unwrap_or_default()).concat()
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub hash: u64,
    /// Whether any edit of a kernel changes the hash. Only such a key may outlive the process.
    pub covers_code: bool,
}

impl Key {
    pub fn new(
        device: Device,
        size: &[usize],
        candidates: usize,
        usable: &BTreeMap<usize, Vec<Step>>,
    ) -> Result<Self> {
        let start = with_size(of_device(device)?, size, candidates);
        let add = |hash: Fingerprint, (&index, steps): (_, &Vec<_>)| {
            hash.number(index as u64).and(of_code(steps))
        };
        let lacks_hash =
            |it: &Step| matches!(&it.work, Work::Launch { kernel, .. } if kernel.hash.is_none());
        let covers_code = !usable.values().flatten().any(lacks_hash);
        Ok(Self { hash: usable.iter().fold(start, add).0, covers_code })
    }
}

/// Without the arguments and the grids, so that one `size` can stand for a range of lengths.
pub fn of_code(steps: &[Step]) -> Fingerprint {
    steps.iter().fold(Fingerprint::EMPTY, |hash, step| match &step.work {
        Work::Launch { kernel, .. } => {
            let [source, layout] = kernel.key;
            hash.number(source).number(layout).and(kernel.hash.unwrap_or(Fingerprint::EMPTY))
        }
        Work::Copy { .. } => hash.text("copy"),
        Work::Zero { .. } => hash.text("zero"),
    })
}

/// For this process only. The closure's type tells the instances of a generic caller apart.
pub fn of_site(
    caller: &'static Location,
    closure: &'static str,
    device: Device,
    size: &[usize],
    candidates: usize,
) -> u64 {
    // Addresses are quicker to hash than texts, and a text at two of them only costs a second entry.
    let parts = [std::ptr::from_ref(caller).addr(), closure.as_ptr().addr(), device.raw as usize];
    let start = parts.into_iter().fold(Fingerprint::EMPTY, |hash, it| hash.number(it as u64));
    with_size(start, size, candidates).0
}

fn with_size(hash: Fingerprint, size: &[usize], candidates: usize) -> Fingerprint {
    let counts = [candidates, size.len()];
    counts.iter().chain(size).fold(hash, |hash, &it| hash.number(it as u64))
}

/// The model and not the UUID, so that equal devices share their winners.
fn of_device(device: Device) -> Result<Fingerprint> {
    let (driver, (major, minor), mut name) = (device.driver()?, device.architecture()?, [0u8; 256]);
    // SAFETY: the buffer has more room than the driver is told.
    device.call(|it| unsafe { it.cuDeviceGetName(name.as_mut_ptr().cast(), 255, device.raw) })?;
    let multiprocessors = device.attribute_or_zero(DeviceAttribute::MultiprocessorCount);
    let numbers =
        [driver.is_emulator().into(), driver.version.version as u32, major, minor, multiprocessors];
    let hash = numbers.into_iter().fold(Fingerprint::EMPTY, |hash, it| hash.number(it.into()));
    let jit_level = env::var("WARPSMITH_JIT_OPT_LEVEL").unwrap_or_default();
    Ok(hash.text(&text_before_nul(&name)).text(&RELEASE).text(&jit_level))
}
