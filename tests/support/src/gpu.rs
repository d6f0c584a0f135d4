//! A loaded module and a stream, with launches that wait.

use cust::error::{ErrorReport, last_report};
use cust::function::{Argument, BlockSize, GridSize};
use cust::memory::DeviceCopy;
use cust::prelude::*;

/// One PTX module on the first device.
pub struct Gpu {
    /// The module.
    pub module: Module,
    /// The stream that [`Gpu::launch`] uses.
    pub stream: Stream,
    /// The context, current on the thread that loaded the module.
    pub context: Context,
}

impl Gpu {
    /// Loads `ptx`, or panics.
    pub fn load(ptx: &str) -> Self {
        let context = cust::quick_init().unwrap();
        let stream = Stream::new(StreamFlags::NON_BLOCKING, None).unwrap();
        Self { module: Module::from_ptx(ptx, &[]).unwrap(), stream, context }
    }

    /// Runs a kernel to its end. [`run!`](crate::run) is the short form.
    ///
    /// # Safety
    ///
    /// As for `cust::launch!`.
    pub unsafe fn launch(
        &self,
        kernel: &str,
        grid: impl Into<GridSize>,
        block: impl Into<BlockSize>,
        shared_bytes: u32,
        arguments: &[Argument],
    ) -> Result<(), ErrorReport> {
        let function = self.module.get_function(kernel);
        // SAFETY: the caller vouches for the launch.
        let launched = function.and_then(|it| unsafe {
            it.launch(&self.stream, grid, block, shared_bytes, arguments)
        });
        launched
            .and_then(|()| self.stream.synchronize())
            .map_err(|_| last_report().expect("every error has a report"))
    }
}

/// `run!(gpu, "kernel", grid, block[, shared_bytes]; arguments..)` launches, waits, and gives a
/// `Result<(), ErrorReport>`.
#[macro_export]
macro_rules! run {
    ($gpu:expr, $kernel:expr, $grid:expr, $block:expr; $($argument:expr),* $(,)?) => {
        $crate::run!($gpu, $kernel, $grid, $block, 0; $($argument),*)
    };
    ($gpu:expr, $kernel:expr, $grid:expr, $block:expr, $shared:expr; $($argument:expr),* $(,)?) => {
        match (&$gpu, $kernel, $grid, $block, $shared, &[$(::cust::function::Argument::new(&$argument)),*]) {
            // SAFETY: each test passes what its kernel asks for, or means to see it fail.
            (gpu, kernel, grid, block, shared, arguments) => unsafe { gpu.launch(kernel, grid, block, shared, arguments) },
        }
    };
}

/// Turns on all of the emulator's checkers for this thread, while the result lives.
pub fn all_checks(device: Device) -> Option<cust::emulator::Setting> {
    (device.is_emulated() && !device.is_cpu())
        .then(|| cust::emulator::set("WARPSMITH_CHECK", "all").unwrap())
}

/// A device copy of `values`.
pub fn upload<T: DeviceCopy>(values: &[T]) -> DeviceBuffer<T> {
    DeviceBuffer::from_slice(values).unwrap()
}

/// A pattern that no test expects, so that a missing write shows. Any bytes must be a valid `T`.
pub fn poison<T: Copy>() -> T {
    let mut value = std::mem::MaybeUninit::<T>::uninit();
    // SAFETY: writes the value's own bytes, and the tests use only plain numbers here.
    unsafe {
        value.as_mut_ptr().write_bytes(0xdb, 1);
        value.assume_init()
    }
}

/// An output buffer full of [`poison`].
pub fn poisoned<T: DeviceCopy>(len: usize) -> DeviceBuffer<T> {
    upload(&vec![poison(); len])
}

/// Panics unless `outcome` is a report that names `cause`.
#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, ErrorReport>, cause: &str) {
    let report = outcome.err().unwrap_or_else(|| panic!("not refused: {cause}")).to_string();
    assert!(report.contains(cause), "{report}");
}
