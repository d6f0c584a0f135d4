//! Recording work once, and replaying all of it with one call of the driver.

use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::storage::Use;
use super::streams::Shared;
use super::work::Step;
use super::{Gpu, Result, invalid};
use crate::error::{CudaError, ErrorReport};
use crate::resource::lock;
use crate::stream::Stream;

thread_local! {
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

/// Recorded launches and copies. It keeps their buffers alive, but does not borrow them.
pub struct Graph {
    compiled: crate::graph::Graph,
    /// Keeps the kernels loaded.
    shared: Arc<Shared>,
    uses: Vec<Use>,
}

/// What runs at once would come before the recorded work, which nobody means.
pub(super) fn refuse_while_recording(what: &str) -> Result {
    if !IS_RECORDING.get() {
        return Ok(());
    }
    let detail = format!("{what} cannot be recorded; do it before or after `Gpu::record`");
    Err(invalid("recording a graph", detail))
}

struct EndRecording;

impl Drop for EndRecording {
    fn drop(&mut self) {
        IS_RECORDING.set(false);
    }
}

impl Gpu {
    /// Records, without running it, what `work` launches, copies and clears on the `Gpu` that it
    /// is given. Values are recorded as they are now; buffers are read when the graph runs.
    pub fn record<E: From<ErrorReport>>(
        &self,
        work: impl FnOnce(&Gpu) -> std::result::Result<(), E>,
    ) -> std::result::Result<Graph, E> {
        refuse_while_recording("another recording")?;
        let (shared, stream, recording) =
            (self.shared.clone(), self.stream.clone(), Some(Mutex::default()));
        let recorder = Gpu {
            shared,
            stream,
            recording,
            lane: self.lane,
            partials: Mutex::default(),
            scratch: self.scratch.clone(),
        };
        IS_RECORDING.set(true);
        let end = EndRecording;
        work(&recorder)?;
        drop(end);
        let steps = recorder.recording.iter().flat_map(|steps| std::mem::take(&mut *lock(steps)));
        Ok(self.compile(steps.collect())?)
    }

    fn compile(&self, steps: Vec<Step>) -> Result<Graph> {
        let compiled = self.shared.in_context(|| {
            let stream = Stream::unordered(None)?;
            // SAFETY: nothing runs yet; `replay` orders the work, and the graph keeps its memory.
            let queue_all =
                || steps.iter().try_for_each(|step| unsafe { step.work.queue(&stream) });
            crate::graph::Graph::capture::<CudaError>(&stream, queue_all)
        })?;
        let mut uses: Vec<Use> = steps.into_iter().flat_map(|step| step.uses).collect();
        uses.sort_by_key(|usage| (Arc::as_ptr(&usage.storage), !usage.writes));
        uses.dedup_by_key(|usage| Arc::as_ptr(&usage.storage));
        Ok(Graph { compiled, shared: self.shared.clone(), uses })
    }

    /// Queues a graph's work, ordered with other work on its buffers as a launch is.
    pub fn replay(&self, graph: &Graph) -> Result {
        refuse_while_recording("a replay")?;
        if !Arc::ptr_eq(&graph.shared, &self.shared) {
            return Err(invalid("replaying a graph", "it was recorded on another `Gpu`"));
        }
        // SAFETY: the graph keeps its kernels and memory, and is ordered after what conflicts.
        self.shared
            .queue(self.lane, &graph.uses, true, |stream| unsafe { graph.compiled.launch(stream) })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("buffers", &self.uses.len()).finish_non_exhaustive()
    }
}
