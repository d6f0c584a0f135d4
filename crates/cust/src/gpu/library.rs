//! What `cuda_algorithms` needs beyond the public interface. Both crates share one version.

use cust_core::typed::{Fingerprint, Signature};

use super::{Arguments, Call, Gpu, Listed, Plain, Result, Rows, Slice, SliceMut, View, kernels};
use crate::core::device::DeviceAttribute;
use crate::error::ErrorReport;

pub fn invalid(operation: &str, detail: impl AsRef<str>) -> ErrorReport {
    super::invalid(operation, detail)
}

pub fn with_note(report: ErrorReport, note: String) -> ErrorReport {
    report.with(note)
}

/// Launches `call` from PTX, also on the CPU device, so that no program links the library's kernels as
/// native code. If no loaded module has its kernel, `modules_of` may give some, by its
/// fingerprints.
/// Failing that, an instance of its `earlier` version, with that source and layout, will do.
#[inline]
pub fn launch<K: Listed<Crate>, Crate>(
    gpu: &Gpu,
    call: Call<K, impl Arguments>,
    modules_of: fn(&Gpu, [u64; 2]) -> Option<&'static str>,
    earlier: Option<[Fingerprint; 2]>,
) -> Result {
    let (signature, arguments, asked) = call.__parts();
    let (key, mut state) = (kernels::key(signature, K::INSTANCE), gpu.shared.lock());
    if !state.has_kernel(key) {
        if let Some(file) = modules_of(gpu, key) {
            state.modules.add_parts(cust_core::embedded::split(file).1);
        } else if let Some([source, layout]) = earlier {
            state.substitute(
                key,
                kernels::key(Signature { source, layout, ..signature }, K::INSTANCE),
            )?;
        }
    }
    let kernel = state.find_kernel(signature, K::INSTANCE, arguments)?;
    drop(state);
    gpu.queue_launch(kernel, |sink| arguments.pass_all(sink), asked)
}

pub fn attribute(gpu: &Gpu, attribute: DeviceAttribute) -> Result<usize> {
    Ok(gpu.device().attribute(attribute)? as usize)
}

pub fn with_scratch<R>(
    gpu: &Gpu,
    bytes: usize,
    work: impl FnOnce(SliceMut<u8>) -> Result<R>,
) -> Result<R> {
    gpu.with_scratch(bytes, work)
}

pub fn host_result<T: Plain>(gpu: &Gpu, work: impl FnOnce(SliceMut<T>) -> Result) -> Result<T> {
    gpu.host_result(work)
}

pub fn address<T, Access>(rows: &Rows<T, Access>) -> u64 {
    rows.first.start
}

/// The same bytes as values of another type. Panics unless they are aligned for it.
#[track_caller]
pub fn cast<'a, T: Plain, U: Plain, Access>(slice: Slice<'a, T, Access>) -> Slice<'a, U, Access> {
    assert!(slice.is_empty() || slice.start.is_multiple_of(align_of::<U>() as u64));
    let len = slice.bytes().checked_div(size_of::<U>()).unwrap_or(0);
    // SAFETY: within the same bytes, and any are valid.
    unsafe { slice.aligned_as(len) }
}

/// The slice from the first value of the rows to the last, padding included.
pub fn span<T: Plain, Access>(rows: Rows<T, Access>) -> Slice<T, Access> {
    let len = match rows.size() {
        [0, _] | [_, 0] => 0,
        [count, cols] => (count - 1) * rows.pitch + cols,
    };
    // SAFETY: rows are cut from one slice, which they keep borrowed whole.
    unsafe { rows.first.aligned_as(len) }
}

pub fn pitch<T, Access>(rows: &Rows<T, Access>) -> usize {
    rows.pitch
}

pub fn slice_address<T, Access>(slice: &Slice<T, Access>) -> u64 {
    slice.start
}

/// The slice from the first value of the view to the last, and its strides.
pub fn parts<T, const N: usize, Access>(
    view: View<T, N, Access>,
) -> (Slice<T, Access>, [usize; N]) {
    (view.span, view.strides)
}
