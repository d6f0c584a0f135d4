//! What the tests share: a device, its kernels, and a way to run in another process.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use cust::context::CurrentContext;
use cust::error::{CudaError, CudaResult, last_report};
use cust::prelude::*;
use test_support::Random;
pub use test_support::skip;

pub const KERNELS: &str = include_str!("kernels.ptx");
pub const POISON: u32 = 0xdead_beef;

/// The first device, for one test at a time: they share its limits and its default stream.
pub struct Gpu {
    pub context: Context,
    pub module: Module,
    pub stream: Stream,
    _turn: MutexGuard<'static, ()>,
}

pub fn gpu() -> Gpu {
    static TURN: Mutex<()> = Mutex::new(());
    static CONTEXT: OnceLock<Context> = OnceLock::new();
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let context = CONTEXT.get_or_init(|| cust::quick_init().unwrap()).clone();
    CurrentContext::set_current(&context).unwrap();
    let module = Module::from_ptx(KERNELS, &[]).unwrap();
    Gpu { context, module, stream: Stream::new(StreamFlags::DEFAULT, None).unwrap(), _turn }
}

/// Queues `output[i] = input[i] * 3 + 1`.
pub fn scale(
    module: &Module,
    stream: &Stream,
    input: DevicePointer<u32>,
    output: DevicePointer<u32>,
    count: usize,
) -> CudaResult<()> {
    let count = count as u32;
    unsafe {
        launch!(module.scale<<<count.div_ceil(96), 96, 0, stream>>>(input, output, 3u32, count))
    }
}

pub fn scaled(input: &[u32]) -> Vec<u32> {
    input.iter().map(|value| value.wrapping_mul(3).wrapping_add(1)).collect()
}

pub fn random(count: usize) -> Vec<u32> {
    Random::new(count as u64).vec(count, |random| random.u32(..))
}

pub fn poisoned(count: usize) -> DeviceBuffer<u32> {
    DeviceBuffer::from_slice(&vec![POISON; count]).unwrap()
}

/// Runs one kernel in the current context, and checks its result.
pub fn assert_kernels_run(module: &Module) {
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let values = random(301);
    let (input, output) = (values.as_dbuf().unwrap(), poisoned(301));
    scale(module, &stream, input.as_device_ptr(), output.as_device_ptr(), 301).unwrap();
    assert_eq!(output.as_host_vec().unwrap(), scaled(&values));
}

#[track_caller]
pub fn assert_fails<T: fmt::Debug>(result: CudaResult<T>, code: CudaError, words: &[&str]) {
    assert_eq!(result.unwrap_err(), code);
    let report = last_report().unwrap();
    assert_eq!(report.code(), code);
    assert_mentions(&report.to_string(), words);
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}

/// Holds back a stream's later work until it is dropped.
pub struct Gate(#[allow(dead_code)] Sender<()>);

pub fn close_gate(stream: &Stream) -> Gate {
    let (sender, receiver) = channel();
    // The limit only turns a deadlock into a failure.
    let wait = move |_| _ = receiver.recv_timeout(Duration::from_secs(20));
    stream.add_callback(Box::new(wait)).unwrap();
    Gate(sender)
}

impl Gate {
    /// Opens once the caller has had time to run into something that should wait.
    pub fn open_soon(self) {
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(100));
            drop(self);
        });
    }
}

/// Runs `test` in a process of its own with these variables, and gives its stderr. In that process
/// itself the result is `None`.
pub fn in_own_process(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    test_support::output_of_own_process("", variables, test).map(|[_, stderr]| stderr)
}

/// The variables that give the emulator `board`'s profile and `count` devices.
pub fn emulator(board: &'static str, count: &'static str) -> [(&'static str, &'static str); 3] {
    [("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", board), ("WARPSMITH_DEVICES", count)]
}
