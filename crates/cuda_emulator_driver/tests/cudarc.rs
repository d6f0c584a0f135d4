//! A program on the `cudarc` crate, which knows nothing of Warpsmith, runs on the library.

use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use test_support::output_of_own_process;

const SQUARE: &str = "
.version 7.8
.target sm_53
.address_size 64
.visible .entry square(.param .u64 values, .param .u32 count) {
    .reg .b32 %i, %block, %width, %count, %value; .reg .b64 %at; .reg .pred %outside;
    mov.u32 %i, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %width, %ntid.x;
    mad.lo.u32 %i, %block, %width, %i;
    ld.param.u32 %count, [count]; setp.ge.u32 %outside, %i, %count; @%outside ret;
    ld.param.u64 %at, [values]; mad.wide.u32 %at, %i, 4, %at;
    ld.global.u32 %value, [%at]; mul.lo.u32 %value, %value, %value; st.global.u32 [%at], %value;
}";

fn square(values: &[u32], count: u32) -> Result<Vec<u32>, DriverError> {
    let context = CudaContext::new(0)?;
    assert!(context.name()?.contains("emulator"));
    let (stream, module) = (context.default_stream(), context.load_module(Ptx::from_src(SQUARE))?);
    let (kernel, mut on_device) = (module.load_function("square")?, stream.memcpy_stod(values)?);
    let mut launch = stream.launch_builder(&kernel);
    // SAFETY: these are its parameters, and the emulator catches a count that is too large.
    unsafe { launch.arg(&mut on_device).arg(&count).launch(LaunchConfig::for_num_elems(count)) }?;
    stream.memcpy_dtov(&on_device)
}

/// Runs `program` in a process that finds the library, and returns its stderr.
fn with_library(program: impl FnOnce()) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let built = std::env::current_exe().unwrap().with_file_name("libcuda.so");
    for name in ["libcuda.so", "libcuda.so.1"] {
        std::os::unix::fs::symlink(&built, folder.path().join(name)).unwrap();
    }
    let path = [("LD_LIBRARY_PATH", folder.path().to_str().unwrap())];
    output_of_own_process("", &path, program).map(|[_, stderr]| stderr)
}

#[test]
fn a_kernel_runs() {
    with_library(|| {
        let values = Vec::from_iter(0..3001);
        assert_eq!(square(&values, 3001).unwrap(), Vec::from_iter(values.iter().map(|it| it * it)));
    });
}

#[test]
fn a_fault_is_an_error_with_its_report_on_stderr() {
    let Some(stderr) = with_library(|| _ = square(&[1; 5], 6).unwrap_err()) else { return };
    assert!(stderr.contains("out of bounds") && stderr.contains("kernel `square`"), "{stderr}");
}
