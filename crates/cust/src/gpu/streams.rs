//! Orders the work of a `Gpu`'s streams by the buffers that it uses.
//!
//! Each stream gives its work sequence numbers, and a buffer remembers those of its latest uses. So
//! work on one stream needs no event, and another stream waits only for a real conflict.

use std::sync::{Arc, Mutex, MutexGuard};

use super::kernels::Kernels;
use super::modules::Modules;
use super::panics::{Reports, Source, StreamPanics};
use super::storage::{Latest, Storage, Use};
use super::stream_record::StreamRecord;
use super::{Result, invalid};
use crate::core::context::{Captured, Context};
use crate::core::event::{Event, EventFlags};
use crate::core::memory::exclusive_access::OpenGpu;
use crate::core::resource::lock;
use crate::core::stream::{Stream, StreamFlags};
use crate::driver::flags::{ATTACH_GLOBAL, ATTACH_HOST};
use crate::error::ErrorReport;

/// What the streams of one `Gpu` and its buffers have in common.
pub struct Shared {
    pub context: Context,
    state: Mutex<State>,
    open_gpu: Option<OpenGpu>,
    #[cfg(feature = "cpu")]
    pub cpu: Option<Arc<super::cpu::Cpu>>,
}

#[derive(Default)]
pub struct State {
    pub modules: Modules,
    pub kernels: Kernels,
    pub streams: Vec<StreamState>,
    /// For attaching managed memory to the host, which on a busy stream would wait for later work.
    pub idle: Option<Stream>,
    /// The sources of the work being queued; kept so that a launch allocates nothing.
    sources: Vec<Source>,
}

pub struct StreamState {
    pub stream: Arc<Stream>,
    /// The usual stream, while a foreign one or one with a priority takes its place.
    replaced: Option<Arc<Stream>>,
    /// Recorded when another stream must wait for this one.
    event: Event,
    is_open: bool,
    /// Work up to this sequence number was queued by earlier `Gpu`s, which have been dropped.
    pub opened_after: u64,
    pub queued: u64,
    /// Work up to this sequence number has finished, and any panic in it has been noticed.
    pub checked: u64,
    /// For each other stream, the sequence number up to which this one has already waited for it.
    waited_for: Vec<u64>,
    pub panics: StreamPanics,
}

impl Shared {
    pub fn new(context: Context) -> Self {
        Self {
            open_gpu: OpenGpu::on(context.device()),
            #[cfg(feature = "cpu")]
            cpu: context.device().is_cpu().then(Arc::default),
            context,
            state: Mutex::default(),
        }
    }

    /// No storage may be dropped while this is held.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn in_context<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.context.enter().and_then(|_current| call())
    }

    pub fn open_stream(&self, chosen: Option<Stream>) -> Result<(usize, Arc<Stream>)> {
        let mut state = self.lock();
        let count = state.streams.len();
        let index = (0..count).find(|&stream_index| state.is_free(stream_index)).unwrap_or(count);
        if index == count {
            let new = self.in_context(|| StreamState::new(index, state.streams.last()))?;
            #[cfg(feature = "cpu")]
            self.cpu.iter().for_each(|cpu| cpu.add_record(new.panics.record.native.clone()));
            state.streams.push(new);
            state.streams.iter_mut().for_each(|it| it.waited_for.resize(index + 1, 0));
        }
        let this = &mut state.streams[index];
        this.replaced = chosen.map(|stream| this.continue_on(stream.into())).transpose()?;
        (this.is_open, this.opened_after) = (true, this.queued);
        this.panics.forget_failure();
        Ok((index, this.stream.clone()))
    }

    pub fn close_stream(&self, stream_index: usize) {
        let this = &mut self.lock().streams[stream_index];
        this.is_open = false;
        // Buffers will still wait for this work, when a foreign stream may be gone.
        if let Some(usual) = this.replaced.take()
            && this.continue_on(usual.clone()).is_err()
        {
            self.try_wait(&this.stream);
            this.stream = usual;
        }
    }

    pub fn check_owner(&self, uses: &[Use]) -> Result {
        if uses.iter().all(|usage| std::ptr::eq(&*usage.storage.shared, self)) {
            return Ok(());
        }
        let advice =
            "share buffers with `Gpu::new_stream` and `Gpu::load`, or copy through the host";
        Err(invalid("queueing work", format!("a buffer belongs to another `Gpu`; {advice}")))
    }

    /// Queues `work` on a stream, after all earlier work that conflicts with `uses`.
    pub fn queue(
        &self,
        stream_index: usize,
        uses: &[Use],
        reports: Reports,
        work: impl FnOnce(&Stream) -> Result,
    ) -> Result {
        self.check_owner(uses)?;
        if self.open_gpu.as_ref().is_some_and(|it| !it.may_run_work()) {
            let detail = "a `UnifiedBuffer` or `UnifiedBox` is older than this `Gpu`, and on this \
                device the host could not touch it while a kernel runs; make it after opening the \
                `Gpu`, or use `Gpu::managed_zeros`";
            return Err(invalid("queueing work", detail));
        }
        let (state, _no_capture_begins) = (&mut *self.lock(), self.context.captures().hold());
        match state.streams[stream_index].stream.captured() {
            Captured::No => {}
            // Launching that graph is `unsafe`, so its caller orders it. But the host could not wait
            // for a buffer's event that is recorded in a capture.
            Captured::ByThisThread if uses.iter().all(|it| it.storage.last_use.is_none()) => {}
            _ => return Err(in_capture("this work")),
        }
        state.sources.clear();
        uses.iter().try_for_each(|usage| state.wait_for_conflicts(stream_index, usage))?;
        state.sources.iter_mut().for_each(|source| source.pass_to(stream_index));
        let this = &mut state.streams[stream_index];
        for usage in uses {
            attach(&usage.storage, &this.stream, false)?;
        }
        work(&this.stream)?;
        this.queued += 1;
        if let Some(own) = this.panics.add(this.queued, reports) {
            own.add_to(&mut state.sources);
        }
        for Use { storage, writes, is_download } in uses {
            let mut pending = lock(&storage.pending);
            let count = pending.latest.len().max(stream_index + 1);
            pending.latest.resize(count, Latest::default());
            pending.latest[stream_index].any = this.queued;
            // All uses of what the host can borrow form one chain, so that its one event covers them.
            if *writes || storage.last_use.is_some() {
                (pending.latest[stream_index].write, pending.writer) = (this.queued, stream_index);
                if !is_download {
                    pending.written_at = this.queued;
                }
            }
            if *writes {
                state.sources.iter().for_each(|source| source.add_to(&mut pending.sources));
            }
        }
        state.sources.clear();
        let mut events = uses.iter().filter_map(|usage| usage.storage.last_use.as_ref());
        events.try_for_each(|event| event.record_on(&this.stream))
    }
}

impl Drop for Shared {
    /// Collects the panics that nobody has waited for, which are then printed.
    fn drop(&mut self) {
        let mut state = self.lock();
        for index in 0..state.streams.len() {
            let this = &state.streams[index];
            if this.panics.can_panic_after(this.checked) {
                self.try_wait(&this.stream);
                state.take_record(index);
            }
        }
    }
}

#[cold]
pub fn in_capture(what: &str) -> ErrorReport {
    let detail = format!(
        "`Graph::capture` is recording a stream of this `Gpu`, and {what} cannot be part of it; \
         do it before or after the capture, or use `Gpu::record`"
    );
    invalid("queueing work", detail)
}

impl StreamState {
    /// Its context must be current.
    fn new(index: usize, last: Option<&Self>) -> Result<Self> {
        let stream = Arc::new(Stream::create(StreamFlags::DEFAULT, None)?);
        let event = Event::create(EventFlags::DISABLE_TIMING)?;
        let record = StreamRecord::new(&stream, last.map(|it| &it.panics.record))?;
        let (is_open, opened_after, queued, checked, waited_for) = Default::default();
        let panics = StreamPanics::new(index, record);
        let replaced = None;
        Ok(Self {
            stream,
            replaced,
            event,
            is_open,
            opened_after,
            queued,
            checked,
            waited_for,
            panics,
        })
    }

    /// Makes `next` the stream, after the work so far. Returns the one before.
    fn continue_on(&mut self, next: Arc<Stream>) -> Result<Arc<Stream>> {
        if self.queued > self.checked {
            self.event.record_on(&self.stream)?;
            next.wait_for_event(&self.event, 0)?;
        }
        Ok(std::mem::replace(&mut self.stream, next))
    }
}

/// Queues attaching managed memory to the host or to the device, unless it already is.
pub fn attach(storage: &Storage, stream: &Stream, to_host: bool) -> Result {
    let Some(address) = storage.managed else { return Ok(()) };
    let mut pending = lock(&storage.pending);
    if pending.is_attached_to_host != to_host {
        let flags = if to_host { ATTACH_HOST } else { ATTACH_GLOBAL };
        // SAFETY: a whole managed allocation, which the other side has finished with.
        stream.context().call(|it| unsafe {
            it.cuStreamAttachMemAsync(stream.as_inner(), address, 0, flags)
        })?;
        pending.is_attached_to_host = to_host;
    }
    Ok(())
}

impl State {
    /// Nothing runs from here until the lock is released.
    pub fn wait_for_all(&self) -> Result {
        self.streams.iter().try_for_each(|it| it.stream.wait())
    }

    /// Whether a new `Gpu` can reuse the stream: it is closed, and no earlier work can still panic.
    fn is_free(&mut self, index: usize) -> bool {
        let StreamState { is_open, ref stream, queued, checked, ref panics, .. } =
            self.streams[index];
        // SAFETY: the stream is alive.
        let is_idle =
            || stream.context().try_call(|it| unsafe { it.cuStreamQuery(stream.as_inner()) });
        !is_open
            && (!panics.can_panic_after(checked)
                || (is_idle() && self.check(index, queued).is_ok()))
    }

    fn wait_for_conflicts(
        &mut self,
        stream_index: usize,
        Use { storage, writes, .. }: &Use,
    ) -> Result {
        let mut pending = lock(&storage.pending);
        let is_exclusive = *writes || storage.managed.is_some();
        if pending.host_writes || (is_exclusive && pending.host_readers > 0) {
            let detail =
                "the host still has a buffer borrowed; drop what `read` or `write` returned";
            return Err(invalid("queueing work", detail));
        }
        for (other, latest) in pending.latest.iter().enumerate() {
            let Ok([this, that]) = self.streams.get_disjoint_mut([stream_index, other]) else {
                continue;
            };
            let conflict = if *writes { latest.any } else { latest.write };
            if conflict > that.checked.max(this.waited_for[other]) {
                if [this.stream.captured(), that.stream.captured()] != [Captured::No; 2] {
                    return Err(in_capture("a wait for another stream"));
                }
                that.event.record_on(&that.stream)?;
                this.stream.wait_for_event(&that.event, 0)?;
                this.waited_for[other] = that.queued;
            }
        }
        if *writes || storage.last_use.is_some() {
            pending.sources.retain(|source| self.may_have_unreported_panic(source));
        }
        for source in &pending.sources {
            if self.may_have_unreported_panic(source) {
                source.add_to(&mut self.sources);
            }
        }
        Ok(())
    }
}
