//! Streams, events, callbacks and graphs.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::arguments::Out;
use super::entries;
use crate::error::{Result, ensure, error};
use crate::runtime::context::Context;
use crate::runtime::handles::{self, Handle, Object};
use crate::runtime::queue::{self, Channel};
use crate::runtime::stream::{Event, Graph, Record, Stream, unless_failed};

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

struct Executable(Graph);

impl Object for Executable {
    const NOUN: &str = "instantiated graph";
}

fn create_stream(out: Out<Handle>, flags: u32, priority: i32) -> Result {
    ensure!(flags <= NON_BLOCKING, InvalidValue, "unknown stream flags {flags:#x}");
    let context = Context::current()?;
    let priority = priority.clamp(context.board.greatest_priority(), 0);
    let channel = Channel { stream: handles::reserve(), blocking: flags != NON_BLOCKING, priority };
    out.set(handles::insert_at(
        channel.stream,
        context.handle,
        Arc::new(Stream { context, channel }),
    ))
}

fn ready(done: bool) -> Result {
    ensure!(done, NotReady, "the work has not finished");
    Ok(())
}

/// The time at which an event completed. Work before it is deferred until something waits for it or
/// polls it, or until a timer expires.
fn time_of(event: Handle) -> Result<Instant> {
    let event = handles::get::<Event>(event)?;
    event.context.status()?;
    ensure!(event.timed, InvalidHandle, "the event was created without timing");
    let (work, time) =
        event.completion()?.ok_or_else(|| error!(InvalidHandle, "the event was never recorded"))?;
    queue::poll(|pending| pending.id == work);
    time.ok_or_else(|| {
        error!(NotReady, "the event has not happened yet; synchronise with it first")
    })
}

fn instantiate(out: Out<Handle>, graph: Handle) -> Result {
    let graph = Graph::clone(&*handles::get(graph)?);
    out.set(handles::insert(Context::current()?.handle, Executable(graph)))
}

entries! {
    fn cuStreamCreate(stream: Out<Handle>, flags: u32) {
        create_stream(stream, flags, 0)
    }

    fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) {
        create_stream(stream, flags, priority)
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        // Its work stays queued. A capture that it began ends with it.
        _ = handles::remove::<Stream>(stream)?.end_capture();
        Ok(())
    }

    fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) {
        flags.set((!Stream::get(stream)?.channel.blocking).into())
    }

    fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) {
        priority.set(Stream::get(stream)?.channel.priority)
    }

    fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) {
        context.set(Stream::get(stream)?.context.handle)
    }

    fn cuStreamSynchronize(stream: Handle) {
        Stream::get_even_if_failed(stream)?.synchronize()
    }

    fn cuStreamQuery(stream: Handle) {
        ready(Stream::get(stream)?.is_idle()?)
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) {
        ensure!(flags == 0, InvalidValue, "the flags must be 0");
        Stream::get(stream)?.wait_for(&*handles::get(event)?)
    }

    fn cuStreamAddCallback(handle: Handle, callback: Option<unsafe extern "C" fn(Handle, u32, usize)>, data: usize, flags: u32) {
        let stream = Stream::get(handle)?;
        stream.outside_capture("take a callback")?;
        let callback = callback.filter(|_| flags == 0).ok_or_else(|| error!(InvalidValue, "expected a callback and no flags"))?;
        stream.submit(Arc::new(move |context| {
            let status = super::to_result_code(&mut || context.status());
            // SAFETY: the caller's own callback, with its own data.
            unsafe { callback(handle, status, data) };
            Ok(())
        }))
    }

    fn cuLaunchHostFunc(stream: Handle, function: Option<unsafe extern "C" fn(usize)>, data: usize) {
        let function = function.ok_or_else(|| error!(InvalidValue, "the function is null"))?;
        Stream::get(stream)?.submit(unless_failed(move || {
            // SAFETY: the caller's own function, with its own data.
            unsafe { function(data) };
            Ok(())
        }))
    }

    fn cuEventCreate(event: Out<Handle>, flags: u32) {
        let timed = flags & DISABLE_TIMING == 0;
        ensure!(flags < 8 && !(timed && flags & INTERPROCESS != 0), InvalidValue, "invalid event flags {flags:#x}");
        let context = Context::current()?;
        event.set(handles::insert(context.handle, Event { context, timed, record: Mutex::new(Record::Never) }))
    }

    fn cuEventDestroy_v2(event: Handle) {
        handles::remove::<Event>(event).map(drop)
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        let (event, stream) = (handles::get::<Event>(event)?, Stream::get(stream)?);
        ensure!(event.context.handle == stream.context.handle, InvalidHandle, "the event and the stream belong to different contexts");
        stream.record(&event)
    }

    fn cuEventQuery(event: Handle) {
        let event = handles::get::<Event>(event)?;
        let done = event.completion()?.is_none_or(|(work, _)| queue::poll(|pending| pending.id == work));
        event.context.status().and(ready(done))
    }

    fn cuEventSynchronize(event: Handle) {
        let event = handles::get::<Event>(event)?;
        if let Some((work, _)) = event.completion()? {
            queue::finish(|pending| pending.id == work)?;
        }
        event.context.status()
    }

    fn cuEventElapsedTime | cuEventElapsedTime_v2 @ 12080(milliseconds: Out<f32>, start: Handle, end: Handle) {
        let (start, end) = (time_of(start)?, time_of(end)?);
        milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
    }

    fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) {
        ensure!(mode <= 2, InvalidValue, "unknown capture mode {mode}");
        Stream::get(stream)?.begin_capture()
    }

    // The emulator refuses no call for a capture on another stream, so every mode acts as the relaxed one.
    fn cuThreadExchangeStreamCaptureMode(mode: Out<u32>) {
        thread_local!(static MODE: Cell<u32> = const { Cell::new(0) });
        let new = mode.readable().get()?;
        ensure!(new <= 2, InvalidValue, "unknown capture mode {new}");
        mode.set(MODE.replace(new))
    }

    fn cuStreamIsCapturing(stream: Handle, status: Out<u32>) {
        status.set(Stream::get(stream)?.capture_status()?)
    }

    fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) {
        let stream = Stream::get_even_if_failed(stream)?;
        graph.set(0)?;
        graph.set(handles::insert(stream.context.handle, stream.end_capture()?))
    }

    fn cuGraphInstantiate | cuGraphInstantiate_v2 @ 11000(executable: Out<Handle>, graph: Handle, _node: usize, _log: usize, _capacity: usize) {
        instantiate(executable, graph)
    }

    fn cuGraphInstantiateWithFlags @ 11040(executable: Out<Handle>, graph: Handle, _flags: u64) {
        instantiate(executable, graph)
    }

    fn cuGraphLaunch(executable: Handle, stream: Handle) {
        let executable = handles::get::<Executable>(executable)?;
        Stream::get(stream)?.submit(Arc::new(move |context| executable.0.0.iter().try_for_each(|node| node(context))))
    }

    fn cuGraphExecDestroy(executable: Handle) {
        handles::remove::<Executable>(executable).map(drop)
    }

    fn cuGraphDestroy(graph: Handle) {
        handles::remove::<Graph>(graph).map(drop)
    }
}
