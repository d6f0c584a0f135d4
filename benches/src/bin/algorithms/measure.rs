//! Times both sides in turns.

use anyhow::Result;
use benches::{device_time, ensure_close, in_turns, median};
use cust::Gpu;
use cust::event::{Event, EventFlags};
use cust::gpu::{Plain, Slice};
use cust::graph::Graph;

use crate::reference::Reference;

/// A call that is shorter than this is timed inside a graph, where the host's work does not count.
const SHORT_MILLISECONDS: f64 = 0.02;
const CALLS_IN_GRAPH: u32 = 16;
/// The case that returns its result to the host, so that no graph can hold it.
pub const WAITS: &str = "argmax";

pub struct Bench<'a> {
    pub gpu: &'a Gpu,
    pub reference: Option<&'a Reference>,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub milliseconds: f64,
    /// `None` if the library does not report it.
    pub scratch_bytes: Option<usize>,
}

/// Ours, and theirs if it is here.
pub type Outcome = (Side, Option<Side>);

/// `ours(gpu, false)` does what must come before each call, and is not timed. `ours(gpu, true)` is the call.
pub trait Ours: FnMut(&Gpu, bool) -> cust::gpu::Result {}

impl<F: FnMut(&Gpu, bool) -> cust::gpu::Result> Ours for F {}

impl Bench<'_> {
    /// Times `ours` beside the other library's case of that name.
    pub fn beside(
        &self,
        name: &str,
        size: &[usize],
        data: &[u64],
        mut ours: impl Ours,
    ) -> Result<Outcome> {
        self.gpu.free_scratch();
        let Some(reference) = self.reference else {
            let milliseconds = self.on_stream(&mut ours, &|| Ok(()))?[1];
            return Ok((
                Side { milliseconds, scratch_bytes: Some(self.gpu.scratch_bytes()) },
                None,
            ));
        };
        // SAFETY: each case passes its own buffers, which outlive this call.
        let scratch_bytes = unsafe { reference.prepare(self.gpu, name, size, data)? };
        let mut times = self.on_stream(&mut ours, &|| reference.run())?;
        // On a stream, even a short call may seem to take this long.
        if times[0].min(times[1]) < 3.0 * SHORT_MILLISECONDS && name != WAITS {
            let in_graphs = self.in_graphs(&mut ours, &|| reference.run())?;
            if in_graphs[0].min(in_graphs[1]) < SHORT_MILLISECONDS {
                times = in_graphs;
            }
        }
        reference.finish()?;
        let ours = Side { milliseconds: times[1], scratch_bytes: Some(self.gpu.scratch_bytes()) };
        Ok((ours, Some(Side { milliseconds: times[0], scratch_bytes })))
    }

    /// Their median and ours. Each call has events of its own, and both sides find the same cache.
    fn on_stream(&self, ours: &mut dyn Ours, theirs: &dyn Fn() -> Result<()>) -> Result<[f64; 2]> {
        let events: Vec<_> =
            (0..10).map(|_| Event::new(EventFlags::DEFAULT)).collect::<Result<_, _>>()?;
        let mut time = |side, calls: usize| {
            for pair in events.chunks(2).take(calls) {
                ours(self.gpu, false)?;
                pair[0].record(self.gpu.stream())?;
                // Ours is last, so that its result stays.
                if side == 1 {
                    ours(self.gpu, true)?
                } else {
                    theirs()?
                }
                pair[1].record(self.gpu.stream())?;
            }
            self.gpu.synchronize()?;
            let each = events
                .chunks(2)
                .take(calls)
                .map(|pair| pair[1].elapsed_time_f32(&pair[0]).map(f64::from));
            Ok(median(&each.collect::<Result<Vec<_>, _>>()?))
        };
        let first = in_turns(1, 2, |side| time(side, 1))?;
        if self.gpu.device().is_emulated() {
            return Ok([first[0][0], first[1][0]]);
        }
        let (rounds, calls) = if first[0][0].min(first[1][0]) > 2.0 { (5, 1) } else { (7, 5) };
        benches::two_medians(rounds, |side| time(side, calls))
    }

    fn in_graphs(&self, ours: &mut dyn Ours, theirs: &dyn Fn() -> Result<()>) -> Result<[f64; 2]> {
        let (gpu, stream) = (self.gpu, self.gpu.stream());
        let their_graph =
            Graph::capture(stream, || (0..CALLS_IN_GRAPH).try_for_each(|_| theirs()))?;
        let mut record = |steps: &[bool]| {
            gpu.record(|gpu| {
                (0..CALLS_IN_GRAPH).flat_map(|_| steps).try_for_each(|&step| ours(gpu, step))
            })
        };
        let graphs = [record(&[false])?, record(&[false, true])?];
        let times = in_turns(7, 3, |side| {
            let launch = || match side {
                // SAFETY: the case keeps its buffers, and the library its plan.
                0 => Ok(unsafe { their_graph.launch(stream) }?),
                _ => Ok(gpu.replay(&graphs[side - 1])?),
            };
            // The device is busy with this one while the host queues the others.
            launch()?;
            Ok(device_time(stream, 2, launch)? / f64::from(CALLS_IN_GRAPH))
        })?;
        let [theirs, before, both] = [0, 1, 2].map(|side| median(&times[side]));
        // An empty graph takes a little time too, which is not ours to take off.
        Ok([theirs, if before > 5e-4 { both - before } else { both }])
    }

    /// Compares both ends of two results, by the norm of their difference.
    pub fn compare<T: Plain, const N: usize>(
        &self,
        [ours, theirs]: [Slice<T>; 2],
        tolerance: f64,
        parts: fn(T) -> [f64; N],
    ) -> Result<()> {
        let (len, end) = (ours.len(), ours.len().min(1 << 17));
        for range in [0..end, len - end..len].into_iter().filter(|_| self.reference.is_some()) {
            let [ours, theirs] = [ours, theirs].map(|it| it.slice(range.clone()).to_vec());
            let numbers = |values: Vec<T>| values.into_iter().flat_map(parts);
            ensure_close(numbers(ours?), numbers(theirs?), tolerance)?;
        }
        Ok(())
    }
}
