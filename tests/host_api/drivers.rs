//! Which driver is chosen, and what an old or a broken one does.

use std::fs;
use std::path::Path;

use cust::CudaApiVersion;
use cust::error::CudaError::*;
use cust::prelude::*;
use cust::sys::lookup;
use tempfile::TempDir;

use crate::support::{Gpu, *};

/// A folder with a shared library built from C, or `None` where there is no C compiler.
pub fn build_library(name: &str, source: &str) -> Option<TempDir> {
    if std::env::var_os("WARPSMITH_TEST_RUNNER").is_some() {
        skip("the C compiler builds for another processor than this test's");
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let line = format!("cc -shared -fPIC -o {name}");
    let is_built = test_support::compile(folder.path(), "source.c", source, &line).unwrap();
    if !is_built {
        test_support::skip_missing_tool("there is no C compiler to build a stand-in library");
    }
    is_built.then_some(folder)
}

fn with_driver_in(folder: &Path, choice: &str, test: impl FnOnce()) -> Option<String> {
    let path = ("LD_LIBRARY_PATH", folder.to_str().unwrap());
    in_own_process(&[path, ("WARPSMITH_DEVICE", choice), ("WARPSMITH_BOARD", "")], test)
}

fn driver_that_fails_with(code: u32) -> Option<TempDir> {
    build_library("libcuda.so.1", &format!("int cuInit(unsigned flags) {{ return {code}; }}"))
}

#[test]
fn with_no_device_auto_takes_the_emulator_and_says_so_once() {
    let Some(folder) = driver_that_fails_with(100) else { return };
    let stderr = with_driver_in(folder.path(), "auto", || {
        cust::init(CudaFlags::empty()).unwrap();
        let gpu = gpu();
        assert!(gpu.context.device().is_emulated());
        assert_kernels_run(&gpu.module);
    });
    stderr.inspect(|stderr| assert_eq!(stderr.matches("emulator").count(), 1, "{stderr}"));
}

#[test]
fn with_no_device_asking_for_the_gpu_is_an_error() {
    let Some(folder) = driver_that_fails_with(100) else { return };
    with_driver_in(folder.path(), "gpu", || {
        assert_fails(cust::quick_init(), NoDevice, &["WARPSMITH_DEVICE=emulator"]);
    });
}

#[test]
fn a_driver_that_does_not_start_is_never_replaced_by_the_emulator() {
    let Some(folder) = driver_that_fails_with(803) else { return };
    with_driver_in(folder.path(), "auto", || {
        assert_fails(cust::quick_init(), SystemDriverMismatch, &["reboot"]);
    });
}

#[test]
fn a_damaged_driver_file_is_never_replaced_by_the_emulator() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libcuda.so.1"), "cut short").unwrap();
    with_driver_in(folder.path(), "auto", || {
        assert_fails(cust::quick_init(), SharedObjectInitFailed, &["libcuda.so.1", "reinstall"]);
    });
}

#[test]
fn an_unknown_device_setting_lists_the_known_ones() {
    in_own_process(&[("WARPSMITH_DEVICE", "tpu")], || {
        assert_fails(cust::quick_init(), InvalidValue, &["`tpu`", "auto, gpu, emulator or cpu"]);
    });
}

#[test]
fn a_setting_of_the_emulator_lasts_as_long_as_its_guard() {
    in_own_process(&[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_CHECK", "none")], || {
        assert_fails(cust::emulator::set("WARPSMITH_NONSENSE", "1"), InvalidValue, &["NONSENSE"]);
        let (Gpu { module, stream, .. }, buffer) = (&gpu(), poisoned(201));
        // A race: each thread writes what its neighbour reads.
        let run = || {
            scale(module, stream, buffer.as_device_ptr(), buffer[1..].as_device_ptr(), 200)?;
            stream.synchronize()
        };
        drop(cust::emulator::set("WARPSMITH_CHECK", "all").unwrap());
        run().unwrap();
        let _checks = cust::emulator::set("WARPSMITH_CHECK", "all").unwrap();
        run().unwrap_err();
    });
}

#[test]
fn a_cuda_10_2_driver_runs_ptx_6_5_and_refuses_newer() {
    in_own_process(&emulator("tx2", "1"), || {
        assert_eq!(CudaApiVersion::get().unwrap().to_string(), "10.2");
        for later in [
            "cuDevicePrimaryCtxRelease_v2",
            "cuDeviceGetUuid_v2",
            "cuMemAllocAsync",
            "cuGraphInstantiateWithFlags",
        ] {
            assert_eq!(lookup(later), None, "{later} came after CUDA 10.2");
        }
        let context = cust::quick_init().unwrap();
        context.device().uuid().unwrap();
        let module =
            Module::from_ptx(KERNELS.replace(".version 6.0", ".version 6.5"), &[]).unwrap();
        assert_kernels_run(&module);
        crate::graphs::assert_a_graph_replays(&module);
        crate::memory::assert_stream_ordered_allocation_works(&module);
        assert_eq!(crate::modules::best_build(), "sm_62_ptx_6_5");

        let newer = Module::from_ptx(KERNELS.replace(".version 6.0", ".version 7.0"), &[]);
        assert_fails(newer, UnsupportedPtxVersion, &["version 7.0", "CUDA 10.2", "up to 6.5"]);
        let kernel = module.get_function("scale").unwrap();
        let absent = kernel.available_dynamic_shared_memory_per_block(1.into(), 32.into());
        assert_fails(absent, NotSupported, &["cuOccupancyAvailableDynamicSMemPerBlock", "10.2"]);
    });
}
