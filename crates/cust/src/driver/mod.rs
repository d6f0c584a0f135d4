//! Chooses between NVIDIA's driver and the emulator, and loads the one chosen.

mod choice;
// External memory and semaphores come from file descriptors, which Windows lacks.
#[cfg_attr(not(unix), allow(dead_code))]
pub mod descriptors;
pub mod flags;
mod status;
#[cfg_attr(not(unix), allow(dead_code))]
mod table;

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

pub use choice::Choice;
use libloading::Library;
pub use status::Status;
pub use table::Table;

use crate::CudaApiVersion;
use crate::error::{CudaError, ErrorReport, print_notice};

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const STARTING: &str = "starting the driver";

static CHOICE: LazyLock<Result<Choice, String>> = LazyLock::new(Choice::from_environment);
static DRIVER: OnceLock<Result<&Driver, ErrorReport>> = OnceLock::new();

thread_local! {
    /// Whether this thread is inside a context of the CPU device. That is always the emulator's, even
    /// in a process that also uses a GPU.
    pub static IS_ON_CPU: Cell<bool> = const { Cell::new(false) };
}

type Lookup = Box<dyn Fn(&str) -> Option<*const c_void> + Send + Sync>;
type TakeReport = unsafe extern "C" fn(*mut u8, usize) -> usize;

pub struct Driver {
    table: Table,
    lookup: Lookup,
    /// Only the emulator exports this, also when it stands in as `libcuda.so.1`.
    take_report: Option<TakeReport>,
    pub version: CudaApiVersion,
}

pub fn choice() -> Result<Choice, ErrorReport> {
    CHOICE
        .clone()
        .map_err(|detail| ErrorReport::new(CudaError::InvalidValue, STARTING).with(detail))
}

/// The driver, which starts on the first call.
#[inline]
pub fn get() -> Result<&'static Driver, ErrorReport> {
    if IS_ON_CPU.get() { emulator() } else { chosen() }
}

#[inline]
pub fn chosen() -> Result<&'static Driver, ErrorReport> {
    DRIVER.get_or_init(start).clone()
}

pub fn loaded() -> Option<&'static Driver> {
    if IS_ON_CPU.get() { emulator().ok() } else { DRIVER.get()?.as_ref().ok().copied() }
}

fn start() -> Result<&'static Driver, ErrorReport> {
    let choice = choice()?;
    if choice == Choice::Cpu {
        if !cfg!(feature = "cpu") {
            return Err(ErrorReport::new(CudaError::NotSupported, STARTING)
                .with("this program has no CPU device, which is cust's feature `cpu`")
                .with("set WARPSMITH_DEVICE=emulator instead"));
        }
        // Else a test that passes would seem to show that there is no race.
        for name in
            ["CHECK", "BOARD", "SEED", "TRACE", "PROFILE"].map(|it| format!("WARPSMITH_{it}"))
        {
            if std::env::var_os(&name).is_some_and(|value| !value.is_empty()) {
                print_notice(format_args!(
                    "note: {name} does not apply to safe kernels on the CPU device; set WARPSMITH_DEVICE=emulator"
                ));
            }
        }
    }
    if matches!(choice, Choice::Emulator | Choice::Cpu) {
        return emulator();
    }
    let absence = match start_gpu() {
        Err(report) if matches!(report.code(), CudaError::NoDevice | CudaError::StubLibrary) => {
            report
        }
        result => return result.map(|driver| &*Box::leak(Box::new(driver))),
    };
    if !cfg!(feature = "emulator") {
        return Err(absence);
    }
    if choice == Choice::Gpu {
        return Err(absence.with(match option_env!("WARPSMITH_JETSON") {
            Some(_) => "to emulate a board instead, set WARPSMITH_BOARD to its name, such as tx2",
            None => "to emulate one instead, set WARPSMITH_DEVICE=emulator",
        }));
    }
    print_notice("note: found no NVIDIA GPU, so kernels run on the emulator");
    emulator()
}

fn start_gpu() -> Result<Driver, ErrorReport> {
    // SAFETY: NVIDIA's driver is made to be loaded at run time.
    let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
        let cause = error.to_string();
        if is_absent(&error) {
            ErrorReport::new(CudaError::NoDevice, STARTING)
                .with(format!("NVIDIA's driver is not installed ({cause})"))
        } else {
            ErrorReport::new(CudaError::SharedObjectInitFailed, STARTING)
                .with(format!("NVIDIA's driver is damaged ({cause}); reinstall it"))
        }
    })?;
    // A driver starts threads of its own, so it is never unloaded.
    let library: &'static Library = Box::leak(Box::new(library));
    Driver::start(Box::new(move |name| {
        // SAFETY: only the address is taken.
        unsafe { library.get::<*const c_void>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }))
}

fn is_absent(error: &libloading::Error) -> bool {
    const ERROR_MOD_NOT_FOUND: i32 = 126;
    if cfg!(windows) {
        let cause =
            std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
        return cause.and_then(std::io::Error::raw_os_error) == Some(ERROR_MOD_NOT_FOUND);
    }
    // NVIDIA has no driver for macOS. One that is there but lacks a library of its own names that library.
    let cause = error.to_string();
    cfg!(target_os = "macos") || cause.starts_with(LIBRARY) && !cause.contains("ELF")
}

#[cfg(feature = "emulator")]
pub fn emulator() -> Result<&'static Driver, ErrorReport> {
    static EMULATOR: LazyLock<Result<Driver, ErrorReport>> =
        LazyLock::new(|| Driver::start(Box::new(cuda_emulator::lookup)));
    EMULATOR.as_ref().map_err(ErrorReport::clone)
}

#[cfg(not(feature = "emulator"))]
pub fn emulator() -> Result<&'static Driver, ErrorReport> {
    Err(ErrorReport::new(CudaError::NotSupported, STARTING)
        .with("the emulator was asked for, but this program lacks cust's `emulator` feature"))
}

impl Driver {
    fn start(lookup: Lookup) -> Result<Self, ErrorReport> {
        // SAFETY: both sources give the driver API's functions and stay loaded.
        let table = unsafe { Table::new(&lookup) };
        let take_report = lookup("warpsmithEmulatorTakeReport")
            // SAFETY: the emulator exports it with this signature.
            .map(|address| unsafe { std::mem::transmute::<*const c_void, TakeReport>(address) });
        let mut driver =
            Self { table, lookup, take_report, version: CudaApiVersion { version: 0 } };

        // SAFETY: takes no pointers.
        let mut status = unsafe { driver.cuInit(0) };
        if status.is_ok() {
            // SAFETY: writes one integer.
            status = unsafe { driver.table.cuDriverGetVersion(&mut driver.version.version) };
        }
        if status.is_ok() {
            Ok(driver)
        } else if driver.cuInit.is_none() {
            Err(ErrorReport::new(CudaError::SharedObjectSymbolNotFound, STARTING)
                .with(format!("{LIBRARY} is not NVIDIA's driver: it has no cuInit")))
        } else {
            Err(ErrorReport::from_code(status.code(), STARTING).with(driver.take_emulator_report()))
        }
    }

    pub fn lookup(&self, name: &str) -> Option<*const c_void> {
        (self.lookup)(name)
    }

    pub fn is_emulator(&self) -> bool {
        self.take_report.is_some()
    }

    /// The emulator's description of this thread's latest error; empty on a GPU.
    pub fn take_emulator_report(&self) -> String {
        let Some(take_report) = self.take_report else { return String::new() };
        let mut text = vec![0; 1024];
        loop {
            // SAFETY: the buffer has this many bytes.
            let length = unsafe { take_report(text.as_mut_ptr(), text.len()) };
            if length <= text.len() {
                return String::from_utf8_lossy(&text[..length]).into_owned();
            }
            text.resize(length, 0);
        }
    }
}

impl Deref for Driver {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}
