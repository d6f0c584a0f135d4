//! Autotuning picks the faster candidate, remembers it, and changes no buffer.
//!
//! The cache does not know a launch's arguments. So a test swaps the slow candidate and the fast one
//! to see whether they are timed again.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use cust::Gpu;
use cust::context::Context;
use cust::error::CudaError;
use cust::gpu::{Buffer, Result, library};
use cust::graph::Graph;
use cust::memory::{DeviceBuffer, mem_get_info};
use cust::texture::TextureDescriptor;
use cust_core::embedded::{self, Role};
use test_kernels::safe::cells::keep_multiples;
use test_kernels::safe::launches::{count_threads, slow_steps, step};
use test_kernels::safe::panics::gather;
use test_kernels::safe::shared::smooth;
use test_kernels::safe::views::paint;
use test_support::{is_own_process, output_of_own_process};

use crate::streams::after_steps;
use crate::{RELEASE, assert_refused};

const AS_A_TX2: [(&str, &str); 2] = [("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", "tx2")];

/// Runs `test` in a new process with this cache, and returns its stderr.
fn with_cache(
    cache: &Path,
    label: &str,
    settings: &[(&str, &str)],
    test: impl FnOnce() -> Result,
) -> Option<String> {
    let variables = [&[("WARPSMITH_CACHE_DIR", cache.to_str().unwrap())], settings].concat();
    output_of_own_process(label, &variables, || test().unwrap()).map(|[_, stderr]| stderr)
}

fn with_empty_cache(test: impl FnOnce(&Gpu) -> Result) -> Option<String> {
    with_cache(tempfile::tempdir().unwrap().path(), "", &[], || test(&Gpu::open(RELEASE)?))
}

/// Hundreds of times as long as a launch.
fn slow(gpu: &Gpu) -> u32 {
    if gpu.device().is_emulated() { 100_000 } else { 3_000_000 }
}

/// Two candidates, of which `fast` takes one step.
fn tune<Place>(gpu: &Gpu, size: usize, fast: usize, on: &mut Buffer<u32, Place>) -> Result<usize> {
    gpu.autotune(&[size], 2, |gpu, index| {
        gpu.launch(slow_steps(if index == fast { 1 } else { slow(gpu) }, &mut *on))
    })
}

/// The index that [`tune`] gives, after checking that this candidate ran exactly once.
fn winner(gpu: &Gpu, size: usize, fast: usize) -> Result<usize> {
    let mut values = gpu.upload(&[5])?;
    let index = tune(gpu, size, fast, &mut values)?;
    assert_eq!(values.to_vec()?, [after_steps(5, if index == fast { 1 } else { slow(gpu) })]);
    Ok(index)
}

fn expect_winner(gpu: Result<Gpu>, fast: usize, expected: usize) -> Result {
    assert_eq!(winner(&gpu?, 1, fast)?, expected);
    Ok(())
}

#[test]
fn the_faster_candidate_wins_and_is_remembered_for_its_size() {
    with_empty_cache(|gpu| {
        assert_eq!([winner(gpu, 1, 1)?, winner(gpu, 1, 0)?, winner(gpu, 2, 0)?], [1, 1, 0]);
        assert_eq!(winner(&Gpu::open(RELEASE)?, 1, 0)?, 1);
        Ok(())
    });
}

#[test]
fn a_later_call_records_only_the_winner_and_does_not_wait() {
    with_empty_cache(|gpu| {
        let (mut values, outside, mut lost) = (gpu.zeros(1)?, gpu.upload(&[9])?, gpu.zeros(1)?);
        let mut tune = || {
            let mut asked = Vec::new();
            let outcome = gpu.autotune(&[], 3, |gpu, index| {
                asked.push(index);
                gpu.launch(slow_steps(if index == 2 { 1 } else { slow(gpu) }, &mut values))
            });
            outcome.map(|index| (index, asked))
        };
        let input = gpu.zeros(1)?;
        // The first call waits, so it reports an earlier panic and does not blame a candidate.
        gpu.launch(gather(&input, &outside, &mut lost))?;
        assert_refused(tune(), "the index is 9");
        assert_eq!(tune()?, (2, vec![0, 1, 2]));
        gpu.launch(gather(&input, &outside, &mut lost))?;
        assert_eq!(tune()?, (2, vec![2]));
        assert_refused(gpu.synchronize(), "the index is 9");
        assert_eq!(values.to_vec()?, [after_steps(0, 2)]);
        Ok(())
    });
}

#[test]
fn one_call_site_can_tune_different_kernels() {
    with_empty_cache(|gpu| {
        let (input, mut values, mut other) = (gpu.zeros(1)?, gpu.zeros(1)?, gpu.zeros(1)?);
        for (has_step, fast) in [(false, 1), (true, 0), (false, 1), (true, 0)] {
            let index = gpu.autotune(&[], 2, |gpu, index| {
                if has_step {
                    gpu.launch(step(&input, 3, &mut other))?;
                }
                gpu.launch(slow_steps(if index == fast { 1 } else { slow(gpu) }, &mut values))
            })?;
            assert_eq!(index, fast);
        }
        Ok(())
    });
}

#[test]
fn only_the_winners_one_run_shows_in_any_buffer() {
    with_empty_cache(|gpu| {
        let _checks = test_support::all_checks(gpu.device());
        let (mut pinned, mut managed) = (gpu.host_zeros(3)?, gpu.managed_zeros(3)?);
        pinned.write()?.copy_from_slice(&[1, 2, 3]);
        managed.write()?.copy_from_slice(&[4, 5, 6]);
        let (mut marks, mut threads) = (gpu.upload(&[7u32; 2])?, gpu.upload(&[1000])?);
        // The outputs have room for one run, so a second that did not start afresh would panic.
        let (mut first, mut second, mut counts) = (gpu.zeros(2)?, gpu.zeros(4)?, gpu.zeros(2)?);
        let (mut input, other) = (gpu.zeros(6)?, gpu.new_stream()?);
        other.launch(slow_steps(1, &mut input))?;
        let index = gpu.autotune(&[], 2, |gpu, index| {
            gpu.clear(marks.slice_mut(index..=index))?;
            gpu.launch(slow_steps(1, pinned.slice_mut(1..)))?;
            gpu.launch(slow_steps(1, &mut managed))?;
            gpu.launch(count_threads(&mut threads).blocks(1))?;
            let (a, b) = counts.slice_mut(..).split_at(1);
            gpu.launch(keep_multiples(6, &input, [1, 1], (&mut first, a), (&mut second, b)))
        })?;
        assert_eq!(marks.to_vec()?, [[0, 7], [7, 0]][index]);
        assert_eq!([&*pinned.read()?, &*managed.read()?], [[1, 7, 10], [13, 16, 19]]);
        assert_eq!(counts.to_vec()?, [2, 4]);
        let mut once = gpu.upload(&[1000])?;
        gpu.launch(count_threads(&mut once).blocks(1))?;
        assert_eq!(threads.to_vec()?, once.to_vec()?);
        Ok(())
    })
    .inspect(|stderr| assert!(!stderr.contains("autotuning"), "{stderr}"));
}

#[test]
fn another_threads_writes_to_the_same_buffer_are_kept() {
    with_empty_cache(|gpu| {
        let (mut values, other, is_done) =
            (gpu.zeros(2)?, gpu.new_stream()?, AtomicBool::new(false));
        let (mut ours, mut theirs) = values.slice_mut(..).split_at(1);
        let launches = thread::scope(|scope| {
            let writer = scope.spawn(|| {
                let mut launches = 0;
                while !is_done.load(Relaxed) {
                    other.launch(slow_steps(1, theirs.reborrow()))?;
                    other.synchronize()?;
                    launches += 1;
                }
                Result::<u32>::Ok(launches)
            });
            let tuned = gpu.autotune(&[], 2, |gpu, _| gpu.launch(slow_steps(999, ours.reborrow())));
            is_done.store(true, Relaxed);
            tuned.and(writer.join().unwrap())
        })?;
        assert_eq!(values.to_vec()?, [after_steps(0, 999), after_steps(0, launches)]);
        Ok(())
    });
}

#[test]
fn a_candidate_that_is_refused_or_panics_is_skipped() {
    with_empty_cache(|gpu| {
        let (huge, mut row) = (gpu.zeros(40_000)?, gpu.zeros(40_000)?);
        let (input, indices, mut values) =
            (gpu.upload(&[8])?, gpu.upload(&[0, 9])?, gpu.upload(&[1, 2])?);
        let mut tune = |candidates| {
            let outcome = gpu.autotune(&[], candidates, |gpu, index| match index {
                0 => {
                    gpu.clear(&mut values)?;
                    gpu.launch(smooth(1, &huge, row.rows_mut(40_000)))
                }
                1 | 2 => gpu.launch(gather(&input, &indices, &mut values)),
                _ => gpu.launch(slow_steps(999, &mut values)),
            });
            (outcome, values.to_vec().unwrap())
        };
        // On the CPU device a tile that is too large is a panic, and not a refusal.
        let failures = match gpu.device().is_cpu() {
            true => &[(0, "give 1 to"), (3, "smaller tiles")][..],
            false => &[(0, "give 1 to"), (1, "smaller tiles"), (3, "the index is 9")],
        };
        for &(candidates, cause) in failures {
            let (outcome, values) = tune(candidates);
            assert_refused(outcome, cause);
            assert_eq!(values, [1, 2]);
        }
        assert_eq!(tune(4), (Ok(3), vec![after_steps(1, 999), after_steps(2, 999)]));
        gpu.synchronize()
    })
    .inspect(|stderr| assert!(stderr.contains("autotuning skips candidate 2"), "{stderr}"));
}

#[test]
fn work_that_cannot_be_recorded_is_an_error() {
    with_empty_cache(|outer| {
        let mut values = outer.zeros::<u32>(1)?;
        let outcome = outer.autotune(&[], 2, |gpu, index| [gpu, outer][index].clear(&mut values));
        assert_refused(outcome, "`Gpu::autotune` records candidate 1");
        assert_refused(outer.autotune(&[], 1, |gpu, _| gpu.synchronize()), "cannot be recorded");
        outer.synchronize()
    });
}

#[test]
fn a_recording_times_nothing_but_takes_a_known_winner() {
    with_empty_cache(|gpu| {
        let mut values = gpu.upload(&[5])?;
        let mut record = |expected| {
            gpu.record(|recorder| {
                assert_eq!(tune(recorder, 1, 1, &mut values)?, expected);
                assert_refused(gpu.synchronize(), "cannot be recorded");
                Result::<()>::Ok(())
            })
        };
        record(0)?;
        let mut spare = gpu.zeros(1)?;
        // A driver may load a kernel only at its first launch.
        gpu.launch(slow_steps(1, &mut spare))?;
        Graph::capture::<CudaError>(gpu.stream(), || {
            assert_eq!(tune(gpu, 1, 1, &mut spare), Ok(0));
            Ok(())
        })
        .unwrap();
        assert_eq!(winner(gpu, 1, 1)?, 1);
        let graph = record(1)?;
        assert_eq!(values.to_vec()?, [5]);
        gpu.replay(&graph)?;
        assert_eq!(values.to_vec()?, [16]);
        Ok(())
    })
    .inspect(|stderr| assert_eq!(stderr.matches("without timing any").count(), 1, "{stderr}"));
}

#[test]
fn memory_that_cannot_be_restored_is_written_once() {
    with_empty_cache(|gpu| {
        let owner = gpu.upload(&[5u32])?;
        // SAFETY: the owner outlives it, and only this stream uses either.
        let mut borrowed = unsafe { gpu.borrow_memory(owner.as_device_ptr().as_raw(), 1)? };
        assert_eq!(tune(gpu, 1, 1, &mut borrowed)?, 0);
        assert_eq!(winner(gpu, 1, 1)?, 1);
        assert_eq!(tune(gpu, 1, 1, &mut borrowed)?, 1);
        assert_eq!(borrowed.to_vec()?, [after_steps(5, slow(gpu) + 1)]);

        let blank = || gpu.image(&[[0u8; 4]], 1, TextureDescriptor::new());
        let mut images = [blank()?, blank()?];
        assert_eq!(gpu.autotune(&[], 2, |gpu, index| gpu.launch(paint(&mut images[index])))?, 0);
        assert_eq!([images[0].to_vec()?, images[1].to_vec()?], [[[0, 0, 7, 255]], [[0; 4]]]);
        Ok(())
    });
}

#[test]
fn the_streams_scratch_memory_is_used_again() {
    with_empty_cache(|gpu| {
        let mut addresses = Vec::new();
        for _ in 0..2 {
            gpu.autotune(&[], 2, |gpu, _| {
                library::with_scratch(gpu, 64, |mut scratch| {
                    addresses.push(library::address(&scratch.reborrow().rows_mut(64)));
                    gpu.clear(scratch)
                })
            })?;
            assert_eq!(gpu.scratch_bytes(), 64);
        }
        assert_eq!(addresses, [addresses[0]; 3]);
        Ok(())
    });
}

#[test]
fn without_room_for_a_copy_the_first_candidate_runs_and_is_not_stored() {
    let cache = tempfile::tempdir().unwrap();
    // Filling a real device would starve the other tests.
    with_cache(cache.path(), "", &AS_A_TX2, || {
        let gpu = Gpu::open(RELEASE)?;
        let (mut values, _context) = (gpu.zeros(1 << 20)?, Context::new(gpu.device()).unwrap());
        let mut filler = Vec::new();
        while let spare @ 1.. = mem_get_info().unwrap().0.saturating_sub(2 << 20) {
            // SAFETY: it is never read.
            filler.push(unsafe { DeviceBuffer::<u8>::uninitialized(spare.min(1 << 28)).unwrap() });
        }
        let index = gpu.autotune(&[], 2, |gpu, index| {
            gpu.launch(slow_steps([999, 1][index], values.slice_mut(..1)))
        })?;
        assert_eq!((index, values.get(0)?), (0, after_steps(0, 999)));
        Ok(())
    })
    .inspect(|stderr| assert!(stderr.contains("no room for a copy"), "{stderr}"));
    assert!(!cache.path().join("autotune").exists());
}

#[test]
fn another_process_takes_the_winner_only_for_the_same_code_and_device() {
    if !crate::launches_ptx() {
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    let run = |label, settings, ptx: &dyn Fn() -> String, fast, expected| {
        let test = || expect_winner(Gpu::open(&ptx()), fast, expected);
        with_cache(cache.path(), label, settings, test);
    };
    let edited = |kernel: &str| {
        let (code, mut modules) = embedded::split(RELEASE);
        let has_it =
            |it: &&mut embedded::Embedded| it.header.kernels.iter().any(|it| it.0 == kernel);
        modules.iter_mut().filter(has_it).for_each(|it| it.header.hash.push('0'));
        embedded::join(code, &modules)
    };
    let without_modules = || {
        let modules = embedded::split(RELEASE).1.into_iter();
        let mut named = modules.filter(|it| it.header.role == Role::Named);
        let module = named.find(|it| it.header.kernels.iter().any(|it| it.0 == "slow_steps"));
        module.unwrap().ptx().unwrap().unwrap()
    };
    run("first", &[], &|| RELEASE.into(), 1, 1);
    run("another kernel edited", &[], &|| edited("step"), 0, 1);
    run("edited", &[], &|| edited("slow_steps"), 0, 0);
    let as_a_nano = [AS_A_TX2[0], ("WARPSMITH_BOARD", "nano")];
    run("another device", &as_a_nano, &|| RELEASE.into(), 0, 0);
    run("plain", &[], &without_modules, 0, 0);
    run("plain again", &[], &without_modules, 1, 0);
    run("plain and edited", &[], &|| without_modules() + "\n", 1, 1);
    with_cache(cache.path(), "preloaded", &[], || {
        let (code, mut modules) = embedded::split(RELEASE);
        modules.retain(|it| {
            it.header.role == Role::Crate || it.header.kernels.iter().any(|it| it.0 == "slow_steps")
        });
        let gpu = Gpu::open(&embedded::join(code, &modules))?;
        expect_winner(gpu.preload().map(|()| gpu), 0, 1)
    });
}

#[test]
fn a_damaged_or_unusable_cache_is_a_miss() {
    if !crate::launches_ptx() {
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    let folder = cache.path().join("autotune");
    let files = || Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));
    let run = |label, fast| {
        with_cache(cache.path(), label, &[], || {
            let gpu = Gpu::open(RELEASE)?;
            assert_eq!([winner(&gpu, 1, fast)?, winner(&gpu, 1, 1 - fast)?], [fast; 2]);
            Ok(())
        })
    };
    run("first", 1);
    type Damage = fn(&Path, String) -> std::io::Result<()>;
    let cases: [(_, Damage); 5] = [
        ("cut short", |file, text| fs::write(file, &text[..text.len() - 2])),
        ("not text", |file, _| fs::write(file, [0xff; 50])),
        ("newer", |file, text| fs::write(file, text.replace("autotune 1", "autotune 2"))),
        ("another index", |file, text| fs::write(file, text.replace(" 0 ", " 1 "))),
        ("a folder", |file, _| fs::remove_file(file).and_then(|()| fs::create_dir(file))),
    ];
    for ((label, damage), fast) in cases.into_iter().zip([0, 1, 0, 0, 1]) {
        let before = (!is_own_process()).then(|| {
            let text = fs::read_to_string(&files()[0]).unwrap();
            damage(&files()[0], text).unwrap();
            fs::read(&files()[0]).ok()
        });
        if run(label, fast).is_some() {
            assert_eq!(files().len(), 1, "{label}");
            assert!(files()[0].is_dir() || fs::read(&files()[0]).ok() != before.flatten());
        }
    }
    // Unlike permissions, this stops root too.
    if !is_own_process() {
        fs::remove_dir_all(&folder).and_then(|()| fs::write(&folder, "")).unwrap();
    }
    run("no folder", 1);
}
