//! Other languages and libraries, on a GPU or on the emulator's `libcuda.so.1`.

#[path = "../../../benches/src/bin/camera/settings.rs"]
mod camera;
mod opengl;
mod vulkan;
mod with_cudarc;

use std::ffi::c_void;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs};

use cust::Gpu;
use test_support::{compile, in_own_process, in_own_process_with, ptx, skip};

use crate::camera::frames::Slot;
use crate::camera::settings;

const PTX: &str = ptx!("kernels");

/// Runs `test` in its own process, while no other test uses graphics. On an H100 with driver 580,
/// OpenGL sometimes hangs or does nothing while another graphics context is at work.
fn with_graphics(test: impl FnOnce()) {
    static GRAPHICS: Mutex<()> = Mutex::new(());
    let _turn = GRAPHICS.lock();
    in_own_process(test);
}

/// Runs `test` in a process where every library loads one driver, with a folder for its files.
fn with_one_driver(test: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut search) = (folder.path(), env::var("LD_LIBRARY_PATH").unwrap_or_default());
    if Gpu::new().unwrap().device().is_emulated() {
        let library = env::current_exe().unwrap().with_file_name("libcuda.so");
        if !library.is_file() {
            return skip("the emulator's library is not beside this test");
        }
        for name in ["libcuda.so", "libcuda.so.1"] {
            std::os::unix::fs::symlink(&library, folder.join(name)).unwrap();
        }
        search = folder.to_str().unwrap().into();
    }
    let variables =
        [("LD_LIBRARY_PATH", &*search), ("LIBRARY_PATH", &search), ("WARPSMITH_DEVICE", "gpu")];
    in_own_process_with("", &variables, || test(folder));
}

/// The same, with `source` compiled by `flags`.
fn with_c(source: &str, flags: &str, test: impl FnOnce(&Path)) {
    if Command::new("cc").arg("--version").output().is_err() {
        return test_support::skip_missing_tool("there is no C compiler");
    }
    with_one_driver(|folder| {
        fs::write(folder.join("driver.h"), include_str!("driver.h")).unwrap();
        fs::write(folder.join("kernels.ptx"), PTX).unwrap();
        let line = format!("cc -Wall -Wextra -Werror {flags} -o built -l:libcuda.so.1");
        assert!(compile(folder, "source.c", source, &line).unwrap());
        test(folder)
    });
}

fn assert_prints_sums(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let found: Vec<f32> =
        str::from_utf8(&output.stdout).unwrap().lines().map(|it| it.parse().unwrap()).collect();
    assert_eq!(found, (0..1000u16).map(|i| f32::from(i) / 2.0).collect::<Vec<_>>());
}

#[test]
fn c_launches_a_rust_kernel() {
    with_c(include_str!("launch.c"), "-O2", |folder| {
        assert_prints_sums(Command::new(folder.join("built")).arg(folder.join("kernels.ptx")));
    });
}

#[test]
fn cupy_launches_a_rust_kernel() {
    let has_cupy = Command::new("python3")
        .args(["-c", "import cupy"])
        .output()
        .is_ok_and(|it| it.status.success());
    if !has_cupy || Gpu::new().unwrap().device().is_emulated() {
        return skip("this needs CuPy and a GPU");
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernels.ptx"), PTX).unwrap();
    assert_prints_sums(
        Command::new("python3")
            .args(["-c", include_str!("launch.py"), "kernels.ptx"])
            .current_dir(&folder),
    );
}

#[test]
fn c_takes_the_cameras_tensor_where_it_lies() {
    type Enqueue = unsafe extern "C" fn(tensor: u64, pixels: u32, sums: u64, stream: *mut c_void);
    with_c(include_str!("consumer.c"), "-shared -fPIC", |folder| {
        let gpu = Gpu::open(PTX).unwrap();
        let (mut slot, mut random) =
            (Slot::new(&gpu, &settings([64, 48], [33, 21])).unwrap(), fastrand::Rng::with_seed(2));
        let sums = slot.gpu.zeros::<f32>(3).unwrap();
        // SAFETY: our own library, with these signatures. It stays loaded to the end.
        let (_library, enqueue) = unsafe {
            let library = libloading::Library::new(folder.join("built")).unwrap();
            library.get::<unsafe extern "C" fn()>(b"load_engine").unwrap()();
            let enqueue = *library.get::<Enqueue>(b"enqueue").unwrap();
            (library, enqueue)
        };
        for _ in 0..3 {
            slot.fill(|frame| frame.fill_with(|| random.u8(..))).unwrap();
            slot.submit().unwrap();
            let (tensor, stream) =
                (slot.tensor.as_device_ptr().as_raw(), slot.gpu.stream().as_inner());
            // SAFETY: both buffers are used on this stream alone, which is waited for below.
            unsafe { enqueue(tensor, 33 * 21, sums.as_device_ptr().as_raw(), stream.cast()) };
            let (found, values) = (sums.to_vec().unwrap(), slot.tensor.to_vec().unwrap());
            let expected =
                values.chunks(33 * 21).map(|plane| plane.iter().map(|it| it.to_f32()).sum());
            assert!(found == expected.collect::<Vec<f32>>() && found[0] != 0.0, "{found:?}");
        }
    });
}
