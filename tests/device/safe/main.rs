//! Safe kernels and launches on the device: the emulator with its checkers on, or a GPU.

mod arithmetic;
mod autotune;
mod blocks;
mod cells;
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

/// Runs `test` on the release and the dev build. Tests take turns, since they share the first stream.
fn on_each_build(test: impl Fn(&Gpu) -> Result) {
    static BUILDS: LazyLock<[Mutex<Gpu>; 2]> =
        LazyLock::new(|| [RELEASE, DEV].map(|ptx| Gpu::open(ptx).unwrap().into()));
    for (name, gpu) in ["release", "dev"].into_iter().zip(&*BUILDS) {
        println!("on the {name} build");
        let gpu = gpu.lock().unwrap_or_else(PoisonError::into_inner);
        let _checks = test_support::all_checks(gpu.device());
        test(&gpu).and_then(|()| gpu.synchronize()).unwrap();
    }
}
