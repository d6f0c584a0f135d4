//! The order of work in and between streams.

use std::sync::mpsc::channel;
use std::time::Duration;

use cust::context::CurrentContext;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use cust::stream::StreamWaitEventFlags;

use crate::support::*;

#[test]
fn a_plain_copy_waits_for_a_stream_that_was_asked_to_be_non_blocking() {
    let gpu = gpu();
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None).unwrap();
    let buffer = [5].as_dbuf().unwrap();
    close_gate(&stream).open_soon();
    scale(&gpu.module, &stream, buffer.as_device_ptr(), buffer.as_device_ptr(), 1).unwrap();
    assert_eq!(buffer.as_host_vec().unwrap(), [16]);
}

#[test]
fn work_goes_on_beside_a_held_unordered_stream() {
    // Another test's free would hold the driver until the gate opens.
    in_own_process(&[], work_beside_a_held_stream);
}

fn work_beside_a_held_stream() {
    let gpu = gpu();
    let (held, buffer, other) =
        (Stream::unordered(None).unwrap(), [5].as_dbuf().unwrap(), poisoned(1));
    // The driver waits for all streams at a process's first launch.
    assert_kernels_run(&gpu.module);
    let gate = close_gate(&held);
    scale(&gpu.module, &held, buffer.as_device_ptr(), buffer.as_device_ptr(), 1).unwrap();
    scale(&gpu.module, &gpu.stream, buffer.as_device_ptr(), other.as_device_ptr(), 1).unwrap();
    gpu.stream.synchronize().unwrap();
    assert!(!held.is_idle().unwrap());
    assert_eq!(other.as_host_vec().unwrap(), [16]);
    assert_eq!(buffer.as_host_vec().unwrap(), [5]);
    assert!(!held.is_idle().unwrap());

    drop(gate);
    held.synchronize().unwrap();
    assert!(held.is_idle().unwrap());
    assert_eq!(buffer.as_host_vec().unwrap(), [16]);
}

#[test]
fn an_event_orders_two_streams() {
    // Under compute-sanitizer, which leaves child processes alone, a launch waits for the gate.
    in_own_process(&[], order_two_streams);
}

fn order_two_streams() {
    let gpu = gpu();
    assert_kernels_run(&gpu.module);
    let (first, second) = (Stream::unordered(None).unwrap(), Stream::unordered(None).unwrap());
    let mut host = LockedBuffer::from_slice(&random(501)).unwrap();
    let (mut buffer, uploaded) = (poisoned(501), Event::new(EventFlags::DISABLE_TIMING).unwrap());

    let gate = close_gate(&first);
    unsafe { buffer.async_copy_from(&host, &first) }.unwrap();
    uploaded.record(&first).unwrap();
    second.wait_event(&uploaded, StreamWaitEventFlags::DEFAULT).unwrap();
    scale(&gpu.module, &second, buffer.as_device_ptr(), buffer.as_device_ptr(), 501).unwrap();
    unsafe { buffer.async_copy_to(&mut host, &second) }.unwrap();
    assert_eq!(uploaded.query().unwrap(), EventStatus::NotReady);

    gate.open_soon();
    second.synchronize().unwrap();
    assert_eq!(uploaded.query().unwrap(), EventStatus::Ready);
    assert_eq!(*host, scaled(&random(501)));
}

#[test]
fn events_keep_the_time_between_them() {
    let gpu = gpu();
    let [start, end] =
        [EventFlags::DEFAULT, EventFlags::BLOCKING_SYNC].map(|flags| Event::new(flags).unwrap());
    start.record(&gpu.stream).unwrap();
    start.synchronize().unwrap();
    gpu.stream.add_callback(Box::new(|_| std::thread::sleep(Duration::from_millis(20)))).unwrap();
    end.record(&gpu.stream).unwrap();
    end.synchronize().unwrap();
    // A sleep is never short, however busy the machine is.
    assert!(end.elapsed(&start).unwrap() >= Duration::from_millis(15));
    assert!(start.elapsed_time_f32(&end).unwrap() <= -15.0);
}

#[test]
fn callbacks_run_in_order_even_after_one_panics() {
    let gpu = gpu();
    let (sender, receiver) = channel();
    for index in 0..4 {
        let sender = sender.clone();
        let callback = move |result| {
            assert_ne!(index, 1, "this panic is part of the test");
            sender.send((index, result)).unwrap();
        };
        gpu.stream.add_callback(Box::new(callback)).unwrap();
    }
    gpu.stream.synchronize().unwrap();
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [(0, Ok(())), (2, Ok(())), (3, Ok(()))]);
}

#[test]
fn a_stream_has_the_priority_that_it_was_given() {
    let _gpu = gpu();
    let range = CurrentContext::get_stream_priority_range().unwrap();
    assert!(range.greatest < range.least);
    for (asked, given) in
        [(range.greatest, range.greatest), (range.least, range.least), (-1000, range.greatest)]
    {
        let stream = Stream::new(StreamFlags::DEFAULT, Some(asked)).unwrap();
        assert_eq!(stream.get_priority().unwrap(), given);
        Stream::drop(stream).unwrap();
    }
}

/// Raises its own flag, then waits a few seconds at most for the other, and keeps what it saw.
const MEETING: &str = "
.version 6.0
.target sm_53
.address_size 64
.visible .entry meet(.param .u64 mine, .param .u64 other) {
    .reg .b32 %seen, %tries;
    .reg .b64 %mine, %other;
    .reg .pred %again;
    ld.param.u64 %mine, [mine];
    ld.param.u64 %other, [other];
    atom.global.exch.b32 %seen, [%mine], 1;
    mov.u32 %tries, 0;
WAIT:
    atom.global.or.b32 %seen, [%other], 0;
    add.u32 %tries, %tries, 1;
    setp.eq.u32 %again, %seen, 0;
    setp.lt.and.u32 %again, %tries, 10000000, %again;
    @%again bra WAIT;
    st.global.u32 [%mine+4], %seen;
    ret;
}";

#[test]
fn kernels_of_two_streams_run_at_once() {
    if std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("NV_SANITIZER")) {
        return skip("compute-sanitizer runs one kernel at a time");
    }
    let (gpu, other) = (gpu(), Stream::new(StreamFlags::DEFAULT, None).unwrap());
    let (module, flags) = (Module::from_ptx(MEETING, &[]).unwrap(), [0u32; 4].as_dbuf().unwrap());
    let [first, second] = [0, 2].map(|index| flags[index].as_device_ptr());
    for (stream, mine, theirs) in [(&gpu.stream, first, second), (&other, second, first)] {
        unsafe { launch!(module.meet<<<1, 1, 0, stream>>>(mine, theirs)) }.unwrap();
    }
    assert_eq!(flags.as_host_vec().unwrap(), [1; 4]);
}
