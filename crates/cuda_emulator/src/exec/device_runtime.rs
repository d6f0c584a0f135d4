//! The device runtime's functions, under their CDP2 and CDP1 names.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use super::builtin::Builtin;
use super::children::{Child, Lineage, Nursery, Preparation, run_children};
use super::interpreter::Executor;
use super::launch::{Kernel, Launch, Shape};
use crate::error::Result;
use crate::lock;
use crate::memory::{self, Allocation, Kind, Request};
use crate::runtime::handles;

/// The runtime's own `cudaError_t` values.
#[derive(Clone, Copy)]
enum Refusal {
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidConfiguration = 9,
    MaxDepthExceeded = 65,
    SyncDepthExceeded = 68,
    PendingCountExceeded = 69,
    InvalidDeviceFunction = 98,
    InvalidHandle = 400,
}

type Answer<T = ()> = std::result::Result<T, Refusal>;

const TAIL_STREAM: u64 = 3;
const FIRE_AND_FORGET_STREAM: u64 = 4;
/// CDP1's limit on nesting, the host's launch included. CDP2 has none.
const MAX_DEPTH: u64 = 24;
const MAX_PARAMETER_BYTES: u64 = 4096;

macro_rules! functions {
    ($($name:literal $parameters:tt -> $result:literal $run:expr;)+) => {
        &[$(Builtin {
            names: &[
                concat!("__cudaCDP2", $name), concat!("__cudaCDP2", $name, "_ptsz"),
                concat!("cuda", $name), concat!("cuda", $name, "_ptsz"),
            ],
            parameters: &$parameters,
            result: $result,
            run: $run,
        },)+]
    };
}

pub static COMMON: &[Builtin] = functions! {
    "GetParameterBufferV2" [8, 12, 12, 4] -> 8 |e, lane, a| {
        let target = e.target(a[0], &a[1..]);
        let buffer = target.and_then(|target| e.prepare(target.0.parameter_bytes().into(), Some(target)));
        e.status(lane, buffer.map(drop))?;
        Ok(buffer.unwrap_or(0))
    };
    "GetParameterBuffer" [8, 8] -> 8 |e, lane, a| {
        let buffer = e.prepare(a[1] as u64, None);
        e.status(lane, buffer.map(drop))?;
        Ok(buffer.unwrap_or(0))
    };
    "LaunchDeviceV2" [8, 8] -> 4 |e, lane, a| e.status(lane, e.launch_child(a[0], None, a[1]));
    "LaunchDevice" [8, 8, 12, 12, 4, 8] -> 4 |e, lane, a| {
        e.status(lane, e.target(a[0], &a[2..]).and_then(|target| e.launch_child(a[1], Some(target), a[5])))
    };
    "GetLastError" [] -> 4 |e, lane, _| Ok(e.nursery().errors.remove(&e.thread(lane)).unwrap_or(0).into());
    "PeekAtLastError" [] -> 4 |e, lane, _| Ok(e.nursery().errors.get(&e.thread(lane)).map_or(0, |&code| code.into()));
    "StreamCreateWithFlags" [8, 4] -> 4 |e, lane, a| e.create(lane, a[0], true, a[1] == 1);
    "EventCreateWithFlags" [8, 4] -> 4 |e, lane, a| e.create(lane, a[0], false, a[1] & 2 != 0);
    "StreamDestroy" [8] -> 4 |e, lane, a| e.status(lane, e.destroy(a[0], true));
    "EventDestroy" [8] -> 4 |e, lane, a| e.status(lane, e.destroy(a[0], false));
    "EventRecord" [8, 8] -> 4 |e, lane, a| e.status(lane, e.check_pair(a[1], a[0]));
    "EventRecordWithFlags" [8, 8, 4] -> 4 |e, lane, a| e.status(lane, e.check_pair(a[1], a[0]));
    "StreamWaitEvent" [8, 8, 4] -> 4 |e, lane, a| e.status(lane, e.check_pair(a[0], a[1]));
};

pub static SYNCHRONIZE: Builtin = Builtin {
    names: &["cudaDeviceSynchronize", "__cudaDeviceSynchronizeDeprecationAvoidance"],
    parameters: &[],
    result: 4,
    run: |executor, lane, _| {
        let launch = executor.worker.launch;
        if launch.lineage.depth >= launch.machine.limits.sync_depth {
            return executor.status(lane, Err(Refusal::SyncDepthExceeded));
        }
        let block = executor.block.linear;
        let own =
            executor.nursery().children.extract_if(.., |child| child.block == block).collect();
        run_children(own).map(|()| 0)
    },
};

impl<'g> Executor<'_, 'g> {
    fn nursery(&self) -> MutexGuard<'g, Nursery> {
        lock(&self.worker.grid.nursery)
    }

    fn thread(&self, lane: usize) -> (u64, u32) {
        (self.block.linear, self.warp.index * 32 + lane as u32)
    }

    /// The code for an answer, which also becomes the thread's last error.
    fn status(&self, lane: usize, answer: Answer) -> Result<u64> {
        let Err(refusal) = answer else { return Ok(0) };
        self.nursery().errors.insert(self.thread(lane), refusal as u32);
        Ok(refusal as u64)
    }

    /// A kernel from its address, and a shape from a grid, a block and a size of shared memory.
    fn target(&self, function: u128, shape: &[u128]) -> Answer<(Arc<Kernel>, Shape)> {
        let index = self.program.function_at(function as u64);
        let kernel = self.worker.launch.siblings.iter().find(|kernel| Some(kernel.index) == index);
        let kernel = kernel.ok_or(Refusal::InvalidDeviceFunction)?;
        let [grid, block] =
            [shape[0], shape[1]].map(|dim| [0, 32, 64].map(|shift| (dim >> shift) as u32));
        let shape = Shape { grid, block, dynamic_shared: shape[2] as u32 };
        kernel.admit(&shape).map_err(|_| Refusal::InvalidConfiguration)?;
        Ok((kernel.clone(), shape))
    }

    fn prepare(&self, size: u64, target: Option<(Arc<Kernel>, Shape)>) -> Answer<u64> {
        let Launch { lineage, machine, .. } = self.worker.launch;
        if size > MAX_PARAMETER_BYTES {
            return Err(Refusal::InvalidValue);
        }
        let admit = |pending| (pending < machine.limits.pending_launches).then_some(pending + 1);
        lineage
            .pending
            .fetch_update(Relaxed, Relaxed, admit)
            .map_err(|_| Refusal::PendingCountExceeded)?;
        let kind = Kind::Variable("launch parameters".into());
        let request =
            Request { kind, size, align: 64, owner: machine.context, budget: None, tracked: false };
        let buffer = Allocation::new(request).ok_or(Refusal::OutOfMemory)?;
        let address = buffer.address;
        self.nursery().prepared.insert(address, Preparation { buffer, target });
        Ok(address)
    }

    fn launch_child(
        &self,
        buffer: u128,
        target: Option<(Arc<Kernel>, Shape)>,
        stream: u128,
    ) -> Answer {
        let parent = self.worker.launch;
        let prepared =
            self.nursery().prepared.remove(&(buffer as u64)).ok_or(Refusal::InvalidValue)?;
        memory::release(&prepared.buffer);
        let is_tail = stream as u64 == TAIL_STREAM;
        let lineage =
            Lineage { depth: parent.lineage.depth + u64::from(!is_tail), ..parent.lineage.clone() };
        let child = self.check_stream(stream).and_then(|()| {
            if lineage.depth >= MAX_DEPTH && !self.program.uses_cdp2() {
                return Err(Refusal::MaxDepthExceeded);
            }
            let (kernel, shape) = target.or(prepared.target).ok_or(Refusal::InvalidValue)?;
            let mut parameters = vec![0; kernel.parameter_bytes() as usize];
            prepared.buffer.read(0, &mut parameters).then_some(()).ok_or(Refusal::InvalidValue)?;
            let (siblings, machine) = (parent.siblings.clone(), parent.machine.clone());
            Ok(Launch {
                kernel,
                siblings,
                shape,
                parameters,
                cooperative: false,
                machine,
                settings: parent.settings,
                lineage,
            })
        });
        let launch = child.inspect_err(|_| _ = parent.lineage.pending.fetch_sub(1, Relaxed))?;
        self.nursery().children.push(Child { launch, block: self.block.linear, is_tail });
        Ok(())
    }

    /// Makes a stream or an event. Each has a flag that the device runtime requires.
    fn create(&mut self, lane: usize, out: u128, is_stream: bool, has_flag: bool) -> Result<u64> {
        if !has_flag {
            return self.status(lane, Err(Refusal::InvalidValue));
        }
        let handle = handles::reserve() as u64;
        self.nursery().objects.insert(handle, is_stream);
        self.write_u64(lane, out as u64, handle).map(|()| 0)
    }

    fn check(&self, handle: u128, is_stream: bool) -> Answer {
        let exists = self.nursery().objects.get(&(handle as u64)) == Some(&is_stream);
        exists.then_some(()).ok_or(Refusal::InvalidHandle)
    }

    fn check_stream(&self, stream: u128) -> Answer {
        let last_named =
            if self.program.uses_cdp2() { FIRE_AND_FORGET_STREAM } else { TAIL_STREAM - 1 };
        if stream as u64 <= last_named { Ok(()) } else { self.check(stream, true) }
    }

    /// The tail and fire-and-forget streams take no events.
    fn check_pair(&self, stream: u128, event: u128) -> Answer {
        if matches!(stream as u64, TAIL_STREAM | FIRE_AND_FORGET_STREAM) {
            return Err(Refusal::InvalidValue);
        }
        self.check_stream(stream).and(self.check(event, false))
    }

    fn destroy(&self, handle: u128, is_stream: bool) -> Answer {
        self.check(handle, is_stream)?;
        self.nursery().objects.remove(&(handle as u64));
        Ok(())
    }
}
