//! The safe host API: typed launches, and buffers that keep track of the work that uses them.
//!
//! A launch returns at once. Later work that uses the same buffers is ordered after it, on any
//! stream, and the host waits only to read. `docs/kernels.md` is the guide.

mod autotune;
mod buffer;
mod constant;
#[cfg(feature = "cpu")]
mod cpu;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod dynamic;
mod egl;
#[cfg(unix)]
mod external;
mod foreign;
mod graph;
mod graphics;
mod grid;
mod host_access;
mod image;
mod kernels;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod library;
mod modules;
mod panics;
mod reduce;
mod scratch;
mod shared_memory;
mod storage;
mod stream_record;
mod streams;
mod strided;
mod tiles;
mod view;
mod waits;
mod work;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use buffer::{Buffer, HostBuffer, Managed, ManagedBuffer, OnDevice, OnHost};
pub use cust_core::Plain;
pub use cust_core::typed::{Argument, Arguments, Call, Constant, Listed, Reduction};
pub use egl::EglImage;
#[cfg(unix)]
pub use external::{MemoryFd, Semaphore, SemaphoreFd};
pub use foreign::{Foreign, ForeignBuffer};
pub use graph::Graph;
pub use graphics::GlBuffer;
pub use host_access::HostVisible;
pub use image::{Image, Pixel};
pub use strided::{View, ViewMut};
pub use view::{Reading, Rows, RowsMut, Slice, SliceMut, Writing};

use self::streams::Shared;
use self::work::Step;
use crate::core::context::{Captured, Context};
use crate::core::device::Device;
use crate::core::module::Module;
use crate::core::stream::{Stream, StreamFlags};
use crate::error::{CudaError, ErrorReport};

/// The result of the safe API. A failure is returned as its full report, and is not printed.
pub type Result<T = (), E = ErrorReport> = std::result::Result<T, E>;

/// A device with kernels loaded, and one stream of work on it.
pub struct Gpu {
    shared: Arc<Shared>,
    target: Target,
    stream: Arc<Stream>,
    /// Buffers for the partial results of reductions.
    partials: Mutex<reduce::Partials>,
    /// Scratch memory for `cuda_algorithms`. During a recording, the graph keeps it.
    scratch: Mutex<Option<Buffer<u8>>>,
}

/// Where a [`Gpu`]'s work goes.
enum Target {
    /// The stream's index among those that share the kernels.
    Stream(usize),
    /// Inside [`Gpu::record`].
    Recording(Mutex<Vec<Step>>),
}

impl Gpu {
    /// The first device with no kernels yet, for [`load`](Self::load) or for `cuda_algorithms`.
    pub fn new() -> Result<Self> {
        Self::new_on(Device::with_ordinal(0)?)
    }

    /// Like [`new`](Self::new), on `device`.
    pub fn new_on(device: Device) -> Result<Self> {
        Self::with_stream(Arc::new(Shared::new(Context::primary(device)?)), None)
    }

    /// The first device with the PTX of a kernel crate. Each kernel is loaded at its first launch, or
    /// by [`preload`](Self::preload).
    ///
    /// If the build made no PTX, as on Windows or macOS, this is the CPU device.
    pub fn open(ptx: &str) -> Result<Self> {
        #[cfg(feature = "cpu")]
        if ptx.starts_with(cust_core::embedded::NO_PTX)
            && crate::driver::choice()? == crate::driver::Choice::Auto
        {
            crate::error::print_notice(
                "note: this build has no PTX, so kernels run on the CPU device",
            );
            return Self::cpu();
        }
        Self::open_on(Device::with_ordinal(0)?, ptx)
    }

    /// Like [`open`](Self::open), on `device`.
    pub fn open_on(device: Device, ptx: &str) -> Result<Self> {
        let gpu = Self::new_on(device)?;
        gpu.load(ptx)?;
        gpu.shared.lock().hash_modules_of(ptx);
        Ok(gpu)
    }

    /// Takes over a module, such as one from [`Module::from_best_ptx`]. Its kernels make their own
    /// entry checks, so they can be a little slower than those from [`open`](Self::open).
    pub fn with_module(module: Module) -> Result<Self> {
        let gpu = Self::with_stream(Arc::new(Shared::new(module.context().clone())), None)?;
        gpu.shared.lock().add_module(module)?;
        Ok(gpu)
    }

    /// The same kernels and buffers with another stream, whose work can overlap with this one's.
    pub fn new_stream(&self) -> Result<Self> {
        self.stream_index_for("making a stream")?;
        Self::with_stream(self.shared.clone(), None)
    }

    /// Like [`new_stream`](Self::new_stream). Blocks that wait to run start sooner for a lower
    /// `priority`. The default is 0, and the driver clamps it to the device's range.
    pub fn new_stream_with_priority(&self, priority: i32) -> Result<Self> {
        self.stream_index_for("making a stream")?;
        let create = || Stream::create(StreamFlags::DEFAULT, Some(priority));
        Self::with_stream(self.shared.clone(), Some(self.shared.in_context(create)?))
    }

    fn with_stream(shared: Arc<Shared>, stream: Option<Stream>) -> Result<Self> {
        let (stream_index, stream) = shared.open_stream(stream)?;
        Ok(Self::with_target(shared, Target::Stream(stream_index), stream))
    }

    fn with_target(shared: Arc<Shared>, target: Target, stream: Arc<Stream>) -> Self {
        Self { shared, target, stream, partials: Mutex::default(), scratch: Mutex::default() }
    }

    /// The stream's index, for an operation that must run now. Fails while a graph is being recorded.
    fn stream_index_for(&self, what: &str) -> Result<usize> {
        let Target::Stream(stream_index) = self.target else {
            return Err(graph::cannot_record(what));
        };
        graph::refuse_inside_record(what)?;
        match self.stream.captured() {
            Captured::No => Ok(stream_index),
            _ => Err(streams::in_capture(what)),
        }
    }

    /// Queues a kernel, as in `gpu.launch(kernels::add(&a, &b, &mut sum))`.
    ///
    /// If the kernel panics, the next call that waits for this stream returns the report.
    ///
    /// The compiler infers both type parameters. The bound only checks that a generic kernel's
    /// instance is in the PTX; see [`Listed`].
    #[inline]
    pub fn launch<K: Listed<Crate>, Crate>(&self, call: Call<K, impl Arguments>) -> Result {
        let (_, arguments, asked) = call.__parts();
        self.queue_launch(self.kernel_of(&call)?, |sink| arguments.pass_all(sink), asked)
    }

    #[inline]
    fn kernel_of<K: Listed<Crate>, Crate, A: Arguments>(
        &self,
        call: &Call<K, A>,
    ) -> Result<Arc<kernels::Kernel>> {
        let (signature, arguments, _) = call.__parts();
        let mut state = self.shared.lock();
        // Native code would share the host's one copy of a static, where each `Gpu` needs its own.
        #[cfg(feature = "cpu")]
        if let Some((cpu, entry)) = self.shared.cpu.as_ref().zip(A::native_entry())
            && !state.modules.with_state.contains(&kernels::key(signature, K::INSTANCE))
        {
            return Ok(cpu.kernel(signature, entry));
        }
        state.find_kernel(signature, K::INSTANCE, arguments)
    }

    /// Waits for this stream's work, and reports a failure of any of it.
    pub fn synchronize(&self) -> Result {
        self.shared.synchronize(self.stream_index_for("waiting for the device")?)
    }

    /// The stream itself, for events and for `unsafe` launches. Buffers do not track such work.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The device.
    pub fn device(&self) -> Device {
        self.shared.context.device()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if let Target::Stream(stream_index) = self.target {
            self.shared.close_stream(stream_index);
        }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("device", &self.device()).finish_non_exhaustive()
    }
}

#[cold]
fn invalid(operation: &str, detail: impl AsRef<str>) -> ErrorReport {
    ErrorReport::new(CudaError::InvalidValue, operation).with(detail)
}
