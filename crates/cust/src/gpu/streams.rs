//! Orders the work of a `Gpu`'s streams by the buffers that it uses, and hands out its panics.
//!
//! Each stream is a lane that numbers its work. A buffer remembers the numbers of its latest uses,
//! so work on one stream costs no event, and another stream waits only for a real conflict.

use std::sync::{Arc, Mutex, MutexGuard};

use super::graph::refuse_while_recording;
use super::kernels::Kernels;
use super::storage::{Latest, Storage, Use};
use super::{Result, invalid};
use crate::context::Context;
use crate::error::{CudaResult, ErrorReport, as_report};
use crate::event::{Event, EventFlags};
use crate::memory::registry::{ATTACH_GLOBAL, ATTACH_HOST};
use crate::resource::lock;
use crate::stream::{Stream, StreamFlags, StreamWaitEventFlags};

/// What the streams of one `Gpu` and its buffers have in common.
pub struct Shared {
    pub context: Context,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub kernels: Kernels,
    lanes: Vec<Lane>,
    /// Attaches managed memory to the host, which on a lane would wait for later work.
    idle: Option<Stream>,
}

struct Lane {
    stream: Arc<Stream>,
    /// What other lanes wait for.
    mark: Event,
    is_open: bool,
    queued: u64,
    /// The work up to here has finished, and any panic in it has been noticed.
    checked: u64,
    /// The latest work that can panic, or that follows such work of another lane.
    at_risk: u64,
    /// By lane, the work that everything queued here from now on comes after.
    follows: Vec<u64>,
    /// A panic that the next wait returns.
    failure: Option<ErrorReport>,
}

impl Shared {
    pub fn new(context: Context) -> Self {
        Self { context, state: Mutex::default() }
    }

    /// No storage may be dropped while this is held.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn in_context<T>(&self, call: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        as_report(|| self.context.enter().and_then(|_current| call()))
    }

    pub fn open_lane(&self) -> Result<(usize, Arc<Stream>)> {
        let lanes = &mut self.lock().lanes;
        let index = lanes.iter().position(|lane| !lane.is_open).unwrap_or(lanes.len());
        if index == lanes.len() {
            let stream = Arc::new(self.in_context(|| Stream::new(StreamFlags::DEFAULT, None))?);
            let mark = self.in_context(|| Event::new(EventFlags::DISABLE_TIMING))?;
            let (queued, checked, at_risk, follows, failure) = Default::default();
            lanes.push(Lane {
                stream,
                mark,
                is_open: true,
                queued,
                checked,
                at_risk,
                follows,
                failure,
            });
            lanes.iter_mut().for_each(|lane| lane.follows.resize(index + 1, 0));
        }
        lanes[index].is_open = true;
        Ok((index, lanes[index].stream.clone()))
    }

    pub fn close_lane(&self, lane: usize) {
        self.lock().lanes[lane].is_open = false;
    }

    pub fn check_owner(&self, uses: &[Use]) -> Result {
        if uses.iter().all(|usage| std::ptr::eq(&*usage.storage.shared, self)) {
            return Ok(());
        }
        let way_out =
            "share buffers with `Gpu::new_stream` and `Gpu::load`, or copy through the host";
        Err(invalid("queueing work", format!("a buffer belongs to another `Gpu`; {way_out}")))
    }

    /// Queues `work` on a lane, after all earlier work that conflicts with `uses`.
    pub fn queue(
        &self,
        lane: usize,
        uses: &[Use],
        can_panic: bool,
        work: impl FnOnce(&Stream) -> CudaResult<()>,
    ) -> Result {
        self.check_owner(uses)?;
        let mut state = self.lock();
        uses.iter().try_for_each(|usage| state.follow_conflicts(lane, usage))?;
        let this = &mut state.lanes[lane];
        for usage in uses {
            attach(&usage.storage, &this.stream, false)?;
        }
        as_report(|| work(&this.stream))?;
        this.queued += 1;
        if can_panic {
            this.at_risk = this.queued;
        }
        for Use { storage, writes } in uses {
            let mut pending = lock(&storage.pending);
            let lanes = pending.latest.len().max(lane + 1);
            pending.latest.resize(lanes, Latest::default());
            pending.latest[lane].any = this.queued;
            // All uses of what the host can borrow form one chain, so that its one event covers them.
            if *writes || storage.last_use.is_some() {
                (pending.latest[lane].write, pending.writer) = (this.queued, lane);
            }
        }
        let mut events = uses.iter().filter_map(|usage| usage.storage.last_use.as_ref());
        as_report(|| events.try_for_each(|event| event.record(&this.stream)))
    }

    pub fn wait_for_lane(&self, lane: usize) -> Result {
        refuse_while_recording("waiting for the device")?;
        let (stream, queued) = self.end_of(lane);
        as_report(|| stream.synchronize())?;
        self.lock().check(lane, queued)
    }

    /// Waits for the work on memory that the host has just marked as borrowed.
    pub fn hand_to_host(&self, storage: &Storage) -> Result {
        refuse_while_recording("waiting for the device")?;
        let (lane, latest) = {
            let (_no_work_is_half_queued, pending) = (self.lock(), lock(&storage.pending));
            (pending.writer, pending.latest.get(pending.writer).map_or(0, |latest| latest.any))
        };
        as_report(|| storage.last_use.iter().try_for_each(Event::synchronize))?;
        let mut state = self.lock();
        if storage.managed.is_some() {
            let idle = match &mut state.idle {
                Some(idle) => idle,
                none => none.insert(self.in_context(|| Stream::unordered(None))?),
            };
            attach(storage, idle, true)?;
            as_report(|| idle.synchronize())?;
        }
        state.check(lane, latest)
    }

    /// Returns once the work `number` of a lane has finished or failed. A failure stays pending.
    pub fn outlast(&self, lane: usize, number: u64) {
        if self.lock().lanes[lane].checked < number {
            let (stream, _) = self.end_of(lane);
            // SAFETY: the stream is alive.
            self.context
                .try_call(|driver| unsafe { driver.cuStreamSynchronize(stream.as_inner()) });
        }
    }

    fn end_of(&self, lane: usize) -> (Arc<Stream>, u64) {
        let lane = &self.lock().lanes[lane];
        (lane.stream.clone(), lane.queued)
    }
}

/// Queues handing managed memory to the host or to the device, unless it is there.
fn attach(storage: &Storage, stream: &Stream, to_host: bool) -> Result {
    let Some(address) = storage.managed else { return Ok(()) };
    let mut pending = lock(&storage.pending);
    if pending.is_with_host != to_host {
        let flags = if to_host { ATTACH_HOST } else { ATTACH_GLOBAL };
        as_report(|| {
            // SAFETY: a whole managed allocation, which the other side has finished with.
            stream.context().call(|it| unsafe {
                it.cuStreamAttachMemAsync(stream.as_inner(), address, 0, flags)
            })
        })?;
        pending.is_with_host = to_host;
    }
    Ok(())
}

impl State {
    /// Nothing runs from here until the lock is released.
    pub fn wait_for_all(&self) -> Result {
        as_report(|| self.lanes.iter().try_for_each(|lane| lane.stream.synchronize()))
    }

    fn follow_conflicts(&mut self, lane: usize, Use { storage, writes }: &Use) -> Result {
        let pending = lock(&storage.pending);
        let needs_it_alone = *writes || storage.managed.is_some();
        if pending.host_writes || (needs_it_alone && pending.host_readers > 0) {
            let detail =
                "the host still has a buffer borrowed; drop what `read` or `write` returned";
            return Err(invalid("queueing work", detail));
        }
        for (other, latest) in pending.latest.iter().enumerate() {
            let Ok([this, that]) = self.lanes.get_disjoint_mut([lane, other]) else { continue };
            let conflict = if *writes { latest.any } else { latest.write };
            if latest.write > 0 && this.failure.is_none() {
                this.failure.clone_from(&that.failure);
            }
            if conflict > that.checked.max(this.follows[other]) {
                as_report(|| {
                    that.mark.record(&that.stream)?;
                    this.stream.wait_event(&that.mark, StreamWaitEventFlags::DEFAULT)
                })?;
                this.follows[other] = that.queued;
            }
            if conflict > that.checked && that.at_risk > that.checked {
                this.at_risk = this.queued + 1;
            }
        }
        Ok(())
    }

    /// After a lane's work up to `finished`: returns a panic that may have spoilt it.
    fn check(&mut self, lane: usize, finished: u64) -> Result {
        for module in &self.kernels.modules {
            let (context, raw) = (module.context(), module.as_raw());
            if !context.watch().has_panic(Some(raw)) {
                continue;
            }
            self.wait_for_all()?;
            let stream = self.lanes[lane].stream.as_inner();
            let report =
                as_report(|| Ok(context.watch().recover(&*context.enter()?, Some(raw), stream)))?;
            // The record does not say which stream ran the kernel.
            for lane in self.lanes.iter_mut().filter(|lane| lane.at_risk > lane.checked) {
                lane.failure = lane.failure.take().or_else(|| report.clone());
            }
        }
        let lane = &mut self.lanes[lane];
        lane.checked = lane.checked.max(finished);
        lane.failure.take().map_or(Ok(()), Err)
    }
}
