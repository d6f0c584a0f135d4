//! Runs a reduction in two passes of one kernel, and finishes it on the host.

use cust_core::typed::{Cover, Sink, kind};

use super::kernels::Kernel;
use super::{
    Argument, Arguments, Buffer, Gpu, HostBuffer, Listed, Plain, Reduction, Result, Slice, SliceMut,
};
use crate::core::resource::lock;

/// The most values that the host combines.
pub const FOR_HOST: usize = 2048;
/// The most that the first pass's results may take.
const MAX_BYTES: usize = 16 << 20;

/// Buffers for the results of each pass, kept for the next reduction.
#[derive(Default)]
pub struct Partials {
    first: Option<Buffer<u8>>,
    last: Option<HostBuffer<u8>>,
}

fn reserve<T: Plain, Place>(
    len: usize,
    slot: &mut Option<Buffer<u8, Place>>,
    allocate: impl FnOnce(usize) -> Result<Buffer<u8, Place>>,
) -> Result<SliceMut<'_, T>> {
    let bytes = len * size_of::<T>() + align_of::<T>();
    let buffer = match slot.take() {
        Some(buffer) if buffer.len() >= bytes => buffer,
        _ => allocate(bytes)?,
    };
    buffer.storage.clear_sources();
    // SAFETY: there is room, and it is only ever used for partial results.
    Ok(unsafe { slot.insert(buffer).slice_mut(..).aligned_as(len) })
}

impl Kernel {
    /// How many results the first pass over `count` indices gives, if each takes `size` bytes.
    pub fn first_partials(&self, count: usize, size: usize) -> usize {
        let resident = self.resident_blocks * self.entry.block.count() as usize;
        count.min(resident).min(MAX_BYTES / size.max(1)).max(1)
    }
}

impl Gpu {
    /// Runs a `#[kernel(sum)]` or a `#[kernel(reduce(..))]`, and waits for its result.
    ///
    /// The order in which values are combined depends on the device, but not on the run.
    pub fn reduce<K: Listed<Crate>, Crate, T: Plain>(
        &self,
        reduction: Reduction<K, impl Arguments, T>,
    ) -> Result<T> {
        self.stream_index_for("a reduction")?;
        // SAFETY: `run_pass` supplies the last two arguments.
        let (call, count) = unsafe { reduction.__call() };
        let (kernel, (_, arguments, _)) = (self.kernel_of(call)?, call.__parts());
        let run_pass = |earlier: Slice<T>, partials: SliceMut<T>| {
            let pass = |sink: &mut dyn Sink| {
                arguments.pass_all(sink);
                Argument::<kind::Input<T>>::pass(&earlier, sink);
                Argument::<kind::Output<T>>::pass(&partials, sink);
            };
            self.queue_launch(kernel.clone(), pass, Cover::Threads(partials.len()))
        };

        let threads = kernel.first_partials(count, size_of::<T>());
        let Partials { first, last } = &mut *lock(&self.partials);
        let mut results =
            reserve::<T, _>(threads.min(FOR_HOST), last, |bytes| self.host_zeros(bytes))?;
        if threads > FOR_HOST {
            let (none, mut partials) =
                reserve(threads, first, |bytes| self.zeros(bytes))?.split_at(0);
            run_pass(none.into(), partials.reborrow())?;
            run_pass(partials.into(), results.reborrow())?;
        } else {
            let (none, partials) = results.reborrow().split_at(0);
            run_pass(none.into(), partials)?;
        }
        self.synchronize()?;
        // SAFETY: the memory is the host's, and the last pass has written each value.
        let values =
            unsafe { std::slice::from_raw_parts(results.start as *const T, results.len()) };
        Ok(reduction.__finish(values))
    }

    /// Waits for the one value that `work` writes. It is in pinned memory, which saves a copy and a wait.
    pub(super) fn host_result<T: Plain>(
        &self,
        work: impl FnOnce(SliceMut<T>) -> Result,
    ) -> Result<T> {
        self.stream_index_for("waiting for the device")?;
        let last = &mut lock(&self.partials).last;
        let mut result = reserve::<T, _>(1, last, |bytes| self.host_zeros(bytes))?;
        work(result.reborrow())?;
        self.shared.wait_for_writer(result.storage)?;
        // SAFETY: the memory is the host's, no work on it is left, and any bytes are a valid `T`.
        Ok(unsafe { (result.start as *const T).read() })
    }
}
