//! Launching a kernel that may be precompiled, and checking the caller's arguments.

use cuda_std::__private::Fingerprint;
use cust::Gpu;
use cust::device::DeviceAttribute;
use cust::error::CudaError;
use cust::gpu::library::{self, invalid};
use cust::gpu::{Arguments, Call, Listed, Plain, Result, Rows, SliceMut};

use crate::stored::Released;

/// Each kernel's embedded modules, with the compute capability that they need. They are sorted by
/// the kernel's fingerprints, and then the newest come first.
static MODULES: &[([u64; 2], usize, &str)] = &include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// As 87 for an Orin.
pub fn capability(gpu: &Gpu) -> Result<usize> {
    let [major, minor] =
        [DeviceAttribute::ComputeCapabilityMajor, DeviceAttribute::ComputeCapabilityMinor];
    Ok(10 * library::attribute(gpu, major)? + library::attribute(gpu, minor)?)
}

/// A GPU that is too old for all of them gets the oldest, for the driver to refuse.
fn precompiled(gpu: &Gpu, key: [u64; 2]) -> Option<&'static str> {
    let rest = &MODULES[MODULES.partition_point(|it| it.0 < key)..];
    let (builds, has) = (rest.iter().take_while(|it| it.0 == key), capability(gpu).unwrap_or(0));
    // Those for 90 are for sm_90a, which no later GPU runs.
    Some(
        builds
            .clone()
            .find(|it| it.1 <= has && (it.1 != 90 || has == 90))
            .or_else(|| builds.last())?
            .2,
    )
}

pub fn launch<K: Listed<Crate>, Crate>(gpu: &Gpu, call: Call<K, impl Arguments>) -> Result {
    launch_either(gpu, call, None)
}

/// Like [`launch`], for a kernel that stored PTX may have in an earlier version.
pub fn launch_released<K: Listed<Crate> + Released, Crate>(
    gpu: &Gpu,
    call: Call<K, impl Arguments>,
) -> Result {
    launch_either(gpu, call, Some(K::FINGERPRINTS))
}

fn launch_either<K: Listed<Crate>, Crate>(
    gpu: &Gpu,
    call: Call<K, impl Arguments>,
    earlier: Option<[Fingerprint; 2]>,
) -> Result {
    // Only then are the safe kernels compiled for the host.
    if cfg!(lacks_ptx) {
        #[cfg(lacks_ptx)]
        return gpu.launch(call).map_err(|report| match report.code() {
            CudaError::NotFound if !gpu.device().is_cpu() => library::invalid(
                report.operation(),
                concat!(
                    "this build has no PTX, so use `Gpu::cpu()` or WARPSMITH_DEVICE=cpu, where most calls need none: ",
                    env!("WHY_NO_PTX")
                ),
            ),
            CudaError::NotFound => library::invalid(
                report.operation(),
                concat!("this kernel needs PTX: ", env!("WHY_NO_PTX")),
            ),
            _ => report,
        });
    }
    library::launch(gpu, call, precompiled, earlier).map_err(|report| {
        match option_env!("PRECOMPILED_FAMILIES") {
            Some(list) if report.code() == CudaError::NotFound => library::with_note(
                report,
                format!("or turn on its feature of `cuda_algorithms`; this build has only {list}"),
            ),
            _ => report,
        }
    })
}

pub fn clear(gpu: &Gpu, words: SliceMut<u64>) -> Result {
    launch(gpu, cuda_algorithms_kernels::precompiled::clear::clear(words))
}

pub fn processors(gpu: &Gpu) -> Result<usize> {
    Ok(library::attribute(gpu, DeviceAttribute::MultiprocessorCount)?.max(1))
}

/// The grid size for a kernel with 32-bit counters. It fills the device if `len` is large enough,
/// and gives no block more than 2^31 elements. A multiprocessor gets several only if each has `per_block`.
pub fn counting_blocks(
    gpu: &Gpu,
    len: usize,
    per_processor: usize,
    per_block: usize,
) -> Result<usize> {
    let processors = processors(gpu)?;
    let blocks = len.div_ceil(1 << 12).min(processors).max(len / per_block);
    Ok(blocks.min(per_processor * processors).max(len.div_ceil(1 << 31)))
}

/// Whether each row starts and ends at a multiple of 16 bytes.
pub fn has_whole_vectors<T: Plain, Access>(rows: &Rows<T, Access>) -> bool {
    let bytes = (library::pitch(rows) | rows.size()[1]) * size_of::<T>();
    (library::address(rows) | bytes as u64).is_multiple_of(16)
}

/// Rejects a call unless `what` has exactly `needs` elements.
pub fn check_len(call: &str, what: &str, has: usize, needs: usize) -> Result {
    if has == needs {
        return Ok(());
    }
    Err(invalid(call, format!("{what} must have {needs} elements, and has {has}")))
}

/// Rejects a call unless `what` has at least `needs` elements.
pub fn check_room(call: &str, what: &str, has: usize, needs: usize) -> Result {
    if has >= needs {
        return Ok(());
    }
    Err(invalid(call, format!("{what} needs room for all {needs} elements, and has {has}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_precompiled_module_is_small_and_loads() {
        let context = cust::quick_init().unwrap();
        let (major, minor) = context.device().compute_capability().unwrap();
        for module in MODULES.iter().flat_map(|(.., text)| cust_core::embedded::split(text).1) {
            let ptx = module.ptx().unwrap().unwrap();
            assert_eq!(ptx.matches(".entry ").count(), 1, "{:?}", module.header);
            let can_run = match &*module.header.target {
                "sm_80" => major >= 8,
                "sm_90a" => (major, minor) == (9, 0),
                _ => true,
            };
            if can_run {
                cust::module::Module::from_ptx(ptx, &[]).unwrap();
            }
        }
        assert!(MODULES.iter().all(|(.., text)| text.contains("\"role\":\"named\"")));
    }
}
