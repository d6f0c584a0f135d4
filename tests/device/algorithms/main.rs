//! `cuda_algorithms` and the tensor cores against the CPU: on the emulator with all its checkers,
//! or on a GPU.

mod attention;
mod boards;
mod fft;
mod fragments;
mod gemm;
mod huge;
mod intervals;
mod matrices;
mod packing;
mod random;
mod reduce;
mod rows;
mod segments;
mod sequences;
mod sivia;
mod sort;
mod streams;
mod tensor;
mod top_k;

use cust::Gpu;
use cust::gpu::{Buffer, Plain, Result};
use test_support::{assert_refused, poison};

static OWN: &str = test_support::ptx!("algorithms");

/// None, one, odd ones, and some at the edges of the tiles and past them.
const LENGTHS: [usize; 8] = [0, 1, 2, 37, 4096, 8193, 16384, 50_021];

fn checked(test: impl FnOnce(&Gpu) -> Result, gpu: Result<Gpu>) {
    let gpu = gpu.unwrap();
    let _checks = test_support::all_checks(gpu.device());
    test(&gpu).and_then(|()| gpu.synchronize()).unwrap();
}

/// Runs `test` with no kernel crate.
fn with_precompiled(test: impl FnOnce(&Gpu) -> Result) {
    checked(test, Gpu::new());
}

/// Runs `test` with the kernel crate's own instances too.
fn with_own(test: impl FnOnce(&Gpu) -> Result) {
    checked(test, Gpu::open(OWN));
}

fn poisoned<T: Plain>(gpu: &Gpu, len: usize) -> Result<Buffer<T>> {
    gpu.upload(&vec![poison(); len])
}

/// A length with more tiles than a look back sees at once, and on a GPU more than run at once.
fn long(gpu: &Gpu) -> usize {
    if gpu.device().is_emulated() { 600_011 } else { 9_000_011 }
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(index) = found.iter().zip(expected).position(|(found, expected)| found != expected)
    {
        panic!(
            "element {index} of {} is {:?}, not {:?}",
            found.len(),
            found[index],
            expected[index]
        );
    }
}
