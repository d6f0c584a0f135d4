//! Safe kernels and launches on the device: the emulator with its checkers on, or a GPU.

mod arithmetic;
mod autotune;
mod blocks;
mod cells;
mod cpu;
mod fast_code;
mod first_program;
mod foreign;
mod launches;
mod managed;
mod modules;
mod moved_checks;
mod outputs;
mod panics;
mod programs;
mod recording;
mod reports;
mod shared;
mod streams;
mod vectors;
mod views;

use std::sync::{LazyLock, Mutex, PoisonError};

use cust::Gpu;
use cust::gpu::Result;
use test_support::assert_refused;

static RELEASE: &str = test_support::ptx!("safe_release");
static DEV: &str = test_support::ptx!("safe_dev");
static SM_80: &str = test_support::ptx!("safe_sm_80");

/// Runs `test` on the release and the dev build, and on the CPU device. Tests take turns, since they share
/// the first stream.
fn on_each_build(test: impl Fn(&Gpu) -> Result) {
    static CPU: LazyLock<Mutex<Gpu>> = LazyLock::new(|| Gpu::cpu().unwrap().into());
    if !Gpu::new().unwrap().device().is_cpu() {
        on_each_ptx(&test);
    }
    on("the CPU device", &CPU, test);
}

/// Like [`on_each_build`], for a test of what only PTX has.
fn on_each_ptx(test: impl Fn(&Gpu) -> Result) {
    static BUILDS: LazyLock<[Mutex<Gpu>; 2]> =
        LazyLock::new(|| [RELEASE, DEV].map(|ptx| Gpu::open(ptx).unwrap().into()));
    if launches_ptx() {
        on("the release build", &BUILDS[0], &test);
        on("the dev build", &BUILDS[1], &test);
    }
}

fn on(name: &str, gpu: &Mutex<Gpu>, test: impl Fn(&Gpu) -> Result) {
    println!("on {name}");
    let gpu = gpu.lock().unwrap_or_else(PoisonError::into_inner);
    let _checks = test_support::all_checks(gpu.device());
    test(&gpu).and_then(|()| gpu.synchronize()).unwrap();
}

/// If not, it says that the test is skipped.
fn launches_ptx() -> bool {
    let is_cpu = Gpu::new().unwrap().device().is_cpu();
    if is_cpu {
        test_support::skip("it is about PTX, which the CPU device does not use for a safe kernel");
    }
    !is_cpu
}
