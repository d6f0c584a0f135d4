//! Named ranges and marks for Nsight Systems and Nsight Compute.
//!
//! A profiler names its library in `NVTX_INJECTION64_PATH`, and that library fills in tables of
//! functions. Without a profiler each call here is one load and a branch.
//!
//! ```
//! let _frame = cust::nvtx::range("frame");
//! cust::nvtx::mark("uploaded");
//! ```

use std::ffi::{CString, c_char, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::Library;

/// A range on this thread's timeline, which ends when it is dropped.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct Range(PhantomData<*const ()>);

/// Starts a range. Ranges nest, so drop them in reverse order.
pub fn range(name: &str) -> Range {
    call_with_name(RANGE_PUSH, name);
    Range(PhantomData)
}

/// Marks this instant.
pub fn mark(name: &str) {
    call_with_name(MARK, name);
}

impl Drop for Range {
    fn drop(&mut self) {
        if let Some(function) = profiler_function(RANGE_POP) {
            // SAFETY: this slot holds `nvtxRangePop`.
            unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(function)() }
        }
    }
}

// NVTX's numbers: six modules of functions from 1, and the slots of the first.
const MODULES: usize = 7;
const SLOTS: usize = 32;
const CORE_MODULE: usize = 1;
const MARK: usize = 2;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

static FUNCTIONS: [[Slot; SLOTS]; MODULES] =
    [const { [const { AtomicPtr::new(ptr::null_mut()) }; SLOTS] }; MODULES];

fn call_with_name(slot: usize, name: &str) {
    let Some(function) = profiler_function(slot) else { return };
    let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
    // SAFETY: both slots hold functions of one C string, whose result may be ignored.
    unsafe {
        std::mem::transmute::<*mut c_void, extern "C" fn(*const c_char)>(function)(name.as_ptr())
    }
}

fn profiler_function(slot: usize) -> Option<*mut c_void> {
    static PROFILER: OnceLock<Option<&Library>> = OnceLock::new();
    PROFILER.get_or_init(attach_profiler).as_ref()?;
    Some(FUNCTIONS[CORE_MODULE][slot].load(Ordering::Acquire))
        .filter(|function| !function.is_null())
}

fn attach_profiler() -> Option<&'static Library> {
    type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> i32;
    let path = std::env::var_os("NVTX_INJECTION64_PATH")?;
    // SAFETY: the variable names a library that follows NVTX's protocol; it stays loaded.
    unsafe {
        let library: &Library = Box::leak(Box::new(Library::new(path).ok()?));
        let initialize = library.get::<Initialize>(b"InitializeInjectionNvtx2").ok()?;
        (initialize(export_table) != 0).then_some(library)
    }
}

extern "C" fn export_table(id: u32) -> *const c_void {
    #[repr(C)]
    struct Callbacks(usize, unsafe extern "C" fn(u32, *mut *const &'static Slot, *mut u32) -> i32);
    #[repr(C)]
    struct Version(usize, u32, u32, extern "C" fn(u32));
    extern "C" fn accept_profiler_version(_: u32) {}

    static CALLBACKS: Callbacks = Callbacks(size_of::<Callbacks>(), function_table);
    static VERSION: Version = Version(size_of::<Version>(), 3, 0, accept_profiler_version);
    match id {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION).cast(),
        _ => ptr::null(),
    }
}

/// Gives the profiler the addresses of one module's slots.
unsafe extern "C" fn function_table(
    module: u32,
    table: *mut *const &'static Slot,
    last_slot: *mut u32,
) -> i32 {
    static ADDRESSES: OnceLock<[[&Slot; SLOTS]; MODULES]> = OnceLock::new();
    let addresses = ADDRESSES.get_or_init(|| FUNCTIONS.each_ref().map(<[Slot; SLOTS]>::each_ref));
    let Some(slots) = addresses.get(module as usize).filter(|_| module != 0) else { return 0 };
    // SAFETY: each pointer is null or the profiler's place for the answer.
    unsafe {
        if let Some(table) = table.as_mut() {
            *table = slots.as_ptr();
        }
        if let Some(last_slot) = last_slot.as_mut() {
            *last_slot = SLOTS as u32 - 1;
        }
    }
    1
}
