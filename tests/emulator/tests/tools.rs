//! The trace, the profile, seeds, late streams and the report of leaks.

use cust::Gpu;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use emulator_tests::{APPLICATIONS, STRIDES, run_bandwidth};
use test_support::{output_of_own_process, poisoned, run, upload};

/// What a process on the emulator prints to stderr.
fn stderr_of(label: &str, setting: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    let variables = [&[("WARPSMITH_DEVICE", "emulator")], setting].concat();
    output_of_own_process(label, &variables, body).map(|[_, stderr]| stderr)
}

fn add_300_pairs() {
    let gpu = Gpu::open(APPLICATIONS).unwrap();
    let a = gpu.upload(&Vec::from_iter((0..300).map(|i| i as f32))).unwrap();
    let (b, mut sum) = (gpu.upload(&[0.5; 300]).unwrap(), gpu.zeros(300).unwrap());
    gpu.launch(kernels_gpu::add::add(&a, &b, &mut sum)).unwrap();
    gpu.synchronize().unwrap();
}

#[test]
fn a_trace_shows_one_threads_lines_loads_and_stores() {
    let Some(trace) = stderr_of("", &[("WARPSMITH_TRACE", "1,5")], add_300_pairs) else { return };
    assert!(trace.contains("kernel `add`, block (1, 0, 0), thread (5, 0, 0)"), "{trace}");
    assert!(trace.contains("add.rs:9  *sum = a[i] + b[i];"), "{trace}");
    let accesses: Vec<_> = trace.lines().filter(|line| line.starts_with("      ")).collect();
    assert_eq!(accesses.len(), 3, "{trace}");
    for (access, (verb, value)) in
        accesses.iter().zip([("read", "261.0"), ("read", "0.5"), ("write", "261.5")])
    {
        assert!(access.contains(verb) && access.ends_with(&format!(" or {value})")), "{trace}");
    }
}

/// The total of one column in one kernel's table.
fn total(profile: &str, kernel: &str, column: usize) -> f64 {
    let (_, table) = profile.split_once(&format!("profile of kernel `{kernel}`")).unwrap();
    let row = table.lines().find(|line| line.ends_with(" total")).unwrap();
    row.split_whitespace().nth(column).unwrap().parse().unwrap()
}

#[test]
fn the_profile_counts_what_ncu_counts() {
    const SECTORS: usize = 3;
    const CONFLICTS: usize = 6;
    // From an H100; `examples/traffic.rs` has the command.
    const BY_NCU: [[f64; 3]; 5] = [
        [16_384.0, 16_384.0, 0.0],
        [24_576.0, 16_384.0, 25_600.0],
        [73_728.0, 16_384.0, 179_200.0],
        [73_728.0, 16_384.0, 793_600.0],
        [40_960.0, 16_384.0, 0.0],
    ];
    for (strides, by_ncu) in STRIDES.into_iter().zip(BY_NCU) {
        let label = format!("{strides:?}");
        let profile = stderr_of(&label, &[("WARPSMITH_PROFILE", "1")], || run_bandwidth(strides));
        let Some(profile) = profile else { continue };
        let columns = [("copy_strided", SECTORS), ("scramble", SECTORS), ("sum_shared", CONFLICTS)];
        for ((kernel, column), expected) in columns.into_iter().zip(by_ncu) {
            let found = total(&profile, kernel, column);
            assert_eq!(found, expected, "{label} {kernel}\n{profile}");
        }
        assert!(profile.contains("bandwidth.rs:"), "{profile}");
    }
}

#[test]
fn the_profile_shows_divergence_on_its_line() {
    let Some(profile) = stderr_of("", &[("WARPSMITH_PROFILE", "1")], add_300_pairs) else { return };
    let row = |text| profile.lines().find(|line| line.contains(text)).unwrap();
    assert!(row("for (i, sum) in sum").contains('%'), "{profile}");
    // Ten warps each read twice and write once. The last has 48 bytes of each buffer.
    let cells: Vec<_> = row("*sum = a[i] + b[i]").split_whitespace().collect();
    assert_eq!(cells[2..4], ["30", &(3 * (9 * 4 + 2)).to_string()], "{profile}");
}

const TICKETS: &str = "
.version 7.8
.target sm_90
.address_size 64
.global .u32 next;
.visible .entry take(.param .u64 out) {
    .reg .b32 %i, %block, %ticket; .reg .b64 %at;
    mov.u32 %i, %tid.x; mov.u32 %block, %ctaid.x; mad.lo.u32 %i, %block, 128, %i;
    ld.param.u64 %at, [out]; mad.wide.u32 %at, %i, 4, %at;
    atom.global.add.u32 %ticket, [next], 1; st.global.u32 [%at], %ticket;
}";

#[test]
fn a_seed_varies_the_order_of_warps_and_blocks_and_replays_it() {
    stderr_of("", &[], || {
        let order = |seed| {
            let _seed = cust::emulator::set("WARPSMITH_SEED", seed).unwrap();
            let (gpu, tickets) = (test_support::Gpu::load(TICKETS), poisoned::<u32>(8 * 128));
            run!(gpu, "take", 8, 128; tickets.as_device_ptr()).unwrap();
            Vec::from_iter(tickets.as_host_vec().unwrap().into_iter().step_by(32))
        };
        let first = order("1");
        assert_eq!(first, order("1"));
        assert_ne!(first, order("2"));
        assert!(!first.iter().step_by(4).is_sorted(), "blocks ran in order");
        assert!(!first.chunks(4).all(<[u32]>::is_sorted), "warps ran in order");
    });
}

#[test]
fn a_missing_synchronise_shows() {
    stderr_of("", &[], || {
        let (_context, stream) = (cust::quick_init().unwrap(), Stream::unordered(None).unwrap());
        let (device, mut host) = (upload(&[7u32; 4]), LockedBuffer::new(&0, 4).unwrap());
        let first = host.as_ptr();
        // SAFETY: both buffers outlive the copy. The early read is the bug to be shown.
        unsafe {
            device.async_copy_to(&mut host, &stream).unwrap();
            assert_eq!(first.read_volatile(), 0);
            stream.synchronize().unwrap();
            assert_eq!(first.read_volatile(), 7);
        }
    });
}

#[test]
fn memory_that_is_never_freed_is_reported_at_exit() {
    for (label, leaks) in [("leaks", true), ("frees", false)] {
        let stderr = stderr_of(label, &[], || {
            let (_context, buffer) = (cust::quick_init().unwrap(), upload(&[0u8; 1234]));
            if leaks {
                std::mem::forget(buffer);
            }
        });
        let says_so = stderr.map(|it| it.contains("1234 bytes of device memory were never freed"));
        assert!(says_so.is_none_or(|says_so| says_so == leaks), "{label}");
    }
}
