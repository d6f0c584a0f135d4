//! Sharing resources with code that calls the driver itself, and talking to a profiler.

use std::ptr;

use cust::context::CurrentContext;
use cust::error::CudaError;
use cust::memory::PitchedBuffer;
use cust::prelude::*;
use cust::sys::*;

use crate::support::*;

/// Calls the driver as another library would, and expects success.
macro_rules! driver {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        let address = lookup(stringify!($name)).unwrap();
        let function: extern "C" fn($($type),*) -> u32 = unsafe { std::mem::transmute(address) };
        assert_eq!(function($($argument),*), 0, stringify!($name));
    }};
}

#[test]
fn foreign_resources_are_used_and_left_alive() {
    let _gpu = gpu();
    let (mut context, mut stream, mut event) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
    let mut image = 0;
    driver!(cuCtxCreate_v2(&mut context => *mut CUcontext, 0 => u32, 0 => CUdevice));
    driver!(cuStreamCreateWithPriority(&mut stream => *mut CUstream, 1 => u32, 0 => i32));
    driver!(cuEventCreate(&mut event => *mut CUevent, 0 => u32));
    driver!(cuMemAlloc_v2(&mut image => *mut CUdeviceptr, 3 * 64 => usize));
    driver!(cuCtxSetCurrent(ptr::null_mut() => CUcontext));

    unsafe {
        let _context = Context::from_raw(context).unwrap();
        let (stream, event) = (Stream::from_raw(stream).unwrap(), Event::from_raw(event).unwrap());
        let start = DevicePointer::<u32>::from_raw(image);
        assert_fails(
            PitchedBuffer::from_raw_parts(start, 4, [2, 3, 1]),
            CudaError::InvalidValue,
            &["pitch"],
        );
        let image = PitchedBuffer::from_raw_parts(start, 64, [2, 3, 1]).unwrap();
        let module = Module::from_ptx(KERNELS, &[]).unwrap();
        launch!(module.number_pixels<<<3, 2, 0, stream>>>(start, image.pitch())).unwrap();
        event.record(&stream).and(event.synchronize()).unwrap();
        let mut pixels = [POISON; 6];
        image.copy_to(&mut pixels).unwrap();
        assert_eq!(pixels, [0, 1, 1000, 1001, 2000, 2001]);
    }

    driver!(cuMemFree_v2(image => CUdeviceptr));
    driver!(cuEventDestroy_v2(event => CUevent));
    driver!(cuStreamDestroy_v2(stream => CUstream));
    driver!(cuCtxDestroy_v2(context => CUcontext));
}

#[test]
fn another_librarys_primary_context_is_kept_alive_by_our_resources() {
    in_own_process(&[], || {
        let mut context = ptr::null_mut();
        driver!(cuDevicePrimaryCtxRetain(&mut context => *mut CUcontext, 0 => CUdevice));
        driver!(cuCtxSetCurrent(context => CUcontext));
        let buffer = random(50).as_dbuf().unwrap();
        driver!(cuDevicePrimaryCtxRelease(0 => CUdevice));
        assert_eq!(buffer.as_host_vec().unwrap(), random(50));
        CurrentContext::synchronize().unwrap();
    });
}

#[test]
fn another_library_works_on_our_buffer_and_stream() {
    let (gpu, buffer) = (gpu(), poisoned(3));
    let (address, stream) = (buffer.as_device_ptr().as_raw(), gpu.stream.as_inner());
    driver!(cuMemsetD32Async(address => CUdeviceptr, 8 => u32, 2 => usize, stream => CUstream));
    assert_eq!(buffer.as_host_vec().unwrap(), [8, 8, POISON]);
}

/// A profiler that prints what it is told. The numbers are those of NVTX's `nvtxTypes.h`.
const PROFILER: &str = r#"
#include <stdio.h>
typedef void (*Function)(void);
struct Callbacks { size_t size; int (*get_table)(int module, Function ***table, unsigned *size); };
static void mark(const char *name) { fprintf(stderr, "mark %s\n", name); }
static int push(const char *name) { return fprintf(stderr, "push %s\n", name); }
static int pop(void) { return fprintf(stderr, "pop\n"); }
int InitializeInjectionNvtx2(const void *(*get_exports)(unsigned)) {
    Function **table;
    unsigned size;
    if (!((const struct Callbacks *)get_exports(1))->get_table(1, &table, &size) || size < 11) return 0;
    *table[2] = (Function)mark;
    *table[9] = (Function)push;
    *table[11] = (Function)pop;
    return 1;
}"#;

#[test]
fn a_profiler_sees_nested_ranges() {
    let Some(folder) = crate::drivers::build_library("profiler.so", PROFILER) else { return };
    let library = folder.path().join("profiler.so");
    let stderr = in_own_process(&[("NVTX_INJECTION64_PATH", library.to_str().unwrap())], || {
        let _frame = cust::nvtx::range("frame 100%s");
        drop(cust::nvtx::range("upload"));
        cust::nvtx::mark("done");
    });
    stderr.inspect(|stderr| {
        assert_eq!(stderr, "push frame 100%s\npush upload\npop\nmark done\npop\n")
    });
}
