//! The CPU device. It shares the buffers, streams and launch checks of the others; only a safe kernel's
//! code differs.

use std::sync::{Arc, Mutex};

use cuda_cpu::{Constants, Launch, Record};
use cust_core::typed::{NativeEntry, Signature};

use super::kernels::{Code, Entry, Kernel};
use super::panics::Reports;
use super::shared_memory::DynamicShared;
use super::work::Packed;
use super::{Constant, Gpu, Plain, Result, kernels};
use crate::core::device::Device;
use crate::core::function::{BlockSize, GridSize};
use crate::core::resource::lock;
use crate::core::stream::Stream;
use crate::driver::Status;

/// What a `Gpu`'s native kernels have in common.
#[derive(Default)]
pub struct Cpu {
    constants: Mutex<Arc<Constants>>,
    /// By stream index.
    records: Mutex<Vec<Arc<Record>>>,
}

pub struct NativeKernel {
    kernel: cuda_cpu::Kernel,
    cpu: Arc<Cpu>,
}

impl Gpu {
    /// The CPU device, whatever `WARPSMITH_DEVICE` says. It runs safe kernels as native code on all
    /// cores, with no PTX.
    ///
    /// An `unsafe` kernel, or an instance for `cuda_algorithms` that you list, runs there on the
    /// emulator, so [`load`](Self::load) its PTX.
    pub fn cpu() -> Result<Self> {
        Self::new_on(Device::CPU)
    }
}

impl Cpu {
    pub fn kernel(self: &Arc<Self>, signature: Signature, entry: NativeEntry) -> Arc<Kernel> {
        let (kernel, [rows, cols]) =
            (cuda_cpu::Kernel { signature, entry }, signature.shape.block());
        let entry = Entry {
            code: Code::Native(NativeKernel { kernel, cpu: self.clone() }),
            name: signature.name.into(),
            block: BlockSize::xy(cols as u32, rows as u32),
            shared: DynamicShared::default(),
            reports: Reports::ToStream,
            key: kernels::key(signature, cust_core::typed::Fingerprint::EMPTY),
            hash: None,
        };
        let (rank, resident_blocks) = (signature.shape.rank as u32, kernel.resident_blocks());
        let prefers_short_threads = !kernel.entry.has_atomics && !kernel.entry.may_cooperate;
        Arc::new(Kernel {
            entry: entry.into(),
            fallback: None,
            rank,
            resident_blocks,
            prefers_short_threads,
        })
    }

    /// No launch may be queued.
    pub fn set<T: Plain>(&self, constant: &'static Constant<T>, value: &T) {
        Arc::make_mut(&mut lock(&self.constants)).set(constant, value);
    }

    /// For the next stream index.
    pub fn add_record(&self, record: Arc<Record>) {
        lock(&self.records).push(record);
    }
}

impl NativeKernel {
    /// # Safety
    ///
    /// As for `Work::queue`.
    pub unsafe fn queue(
        &self,
        stream: &Stream,
        stream_index: usize,
        grid: GridSize,
        arguments: &Packed,
    ) -> Result {
        let (cpu, record) = (self.cpu.clone(), lock(&self.cpu.records)[stream_index].clone());
        // SAFETY: the caller's promise.
        let launch =
            unsafe { Launch::new(self.kernel, [grid.x, grid.y, grid.z], arguments.each(), record) };
        let launch = Arc::new(launch);
        let run = move || {
            let constants = lock(&cpu.constants).clone();
            launch.run(constants);
        };
        let submit = |_: &_| {
            Status::new("a launch", cuda_emulator::cpu::submit(stream.as_inner().addr(), run))
        };
        stream.context().call(submit)?;
        stream.context().note_launch();
        Ok(())
    }
}
