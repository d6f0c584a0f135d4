//! Streams, graphs and working memory.

use cuda_algorithms::*;
use test_kernels::algorithms::own::{Axis, Compose, IsAbove, Reciprocal, Step};
use test_support::Random;

use crate::{OWN, assert_same, checked, long, poisoned, with_own, with_precompiled};

#[test]
fn working_memory_is_as_stated_and_is_used_again() {
    with_precompiled(|gpu| {
        let mut keys = gpu.zeros::<u32>(40_000)?;
        sort(gpu, &mut keys)?;
        let kept = gpu.scratch_bytes();
        assert_eq!(kept, 4 * 40_000 + 16_384 + 5 * 1024);
        sort(gpu, keys.slice_mut(..100))?;
        reduce(gpu, &keys, Sum)?;
        assert_eq!((gpu.scratch_bytes(), gpu.new_stream()?.scratch_bytes()), (kept, 0));
        gpu.free_scratch();
        assert_eq!(gpu.scratch_bytes(), 0);
        Ok(())
    });
}

#[test]
fn calls_on_two_streams_follow_their_data() {
    with_precompiled(|gpu| {
        let (other, mut values) = (gpu.new_stream()?, Random::new(1).vec(20_001, |it| it.u32(..)));
        let (mut keys, mut sums) = (gpu.upload(&values)?, poisoned(gpu, 20_001)?);
        sort(&other, &mut keys)?;
        inclusive_scan(gpu, &keys, &mut sums, Max)?;
        values.sort_unstable();
        assert_same(&sums.to_vec()?, &values);
        Ok(())
    });
}

#[test]
fn a_reduction_that_fails_does_not_return_the_last_result() {
    with_own(|gpu| {
        let values = gpu.upload(&[7u8, 2, 9, 0])?;
        assert_eq!(argmax_by(gpu, values.slice(..3), Reciprocal)?, Some(1));
        let report = argmax_by(gpu, &values, Reciprocal).unwrap_err().to_string();
        assert!(report.contains("divide by zero"), "{report}");
        let recorded = gpu.record(|gpu| argmax_by(gpu, &values, Reciprocal).map(drop));
        assert!(recorded.is_err_and(|it| it.to_string().contains("waiting for the device")));
        assert_eq!(argmax_by(gpu, values.slice(1..3), Reciprocal)?, Some(0));
        Ok(())
    });
}

#[test]
fn a_graph_keeps_its_working_memory() {
    with_precompiled(|gpu| {
        let (mut random, mut keys) = (Random::new(2), gpu.zeros::<i32>(9001)?);
        let graph = gpu.record(|gpu| sort(gpu, &mut keys))?;
        gpu.free_scratch();
        for _ in 0..2 {
            let mut values = random.vec(9001, |it| it.i32(..));
            gpu.write(&values, &mut keys)?;
            gpu.replay(&graph)?;
            values.sort_unstable();
            assert_same(&keys.to_vec()?, &values);
        }
        Ok(())
    });
}

#[test]
fn a_graph_has_working_memory_of_its_own() {
    with_precompiled(|gpu| {
        let (other, mut theirs, mut ours) =
            (gpu.new_stream()?, gpu.upload(&[9u32; 5])?, gpu.zeros(5)?);
        let graph = gpu.record(|gpu| sort(gpu, &mut theirs))?;
        assert_eq!(gpu.scratch_bytes(), 0);
        std::thread::scope(|scope| {
            let replays = scope.spawn(|| {
                (0..30).try_for_each(|_| other.replay(&graph).and_then(|()| other.synchronize()))
            });
            while !replays.is_finished() {
                gpu.write(&[5u32, 3, 4, 1, 2], &mut ours)?;
                sort(gpu, &mut ours)?;
                assert_eq!(ours.to_vec()?, [1, 2, 3, 4, 5]);
            }
            replays.join().unwrap()
        })
    });
}

/// The same PTX, in which the block that starts first has the last index.
fn with_blocks_reversed(ptx: &str) -> String {
    let reverse = |line: &str| match line
        .strip_prefix("\tmov.u32 \t")
        .and_then(|it| it.strip_suffix(", %ctaid.x;"))
    {
        Some(to) => format!(
            "{{ .reg .b32 own; mov.u32 own, %ctaid.x; not.b32 own, own; mov.u32 {to}, %nctaid.x; add.u32 {to}, {to}, own; }}\n"
        ),
        None => format!("{line}\n"),
    };
    let reversed: String = ptx.lines().map(reverse).collect();
    assert!(reversed.contains("not.b32 own"));
    reversed
}

/// With more blocks than run at once, one that waited for a lower index would wait for ever.
#[test]
fn a_look_back_needs_no_order_of_the_blocks() {
    let test = |gpu: &cust::Gpu| {
        let len = if gpu.device().is_emulated() { 70_001 } else { long(gpu) };
        let mut points = Random::new(4).vec(len, |it| [it.i16(..), 0, it.i16(..)]);
        let (mut input, mut kept, mut count) =
            (gpu.upload(&points)?, poisoned(gpu, len)?, gpu.zeros(1)?);
        select(gpu, &input, &mut kept, &mut count, IsAbove(0))?;
        let above: Vec<_> = points.iter().copied().filter(|it| it[2] > 0).collect();
        assert_same(&kept.slice(..count.get(0)?).to_vec()?, &above);
        sort_by(gpu, &mut input, Axis(0), Order::Ascending)?;
        points.sort_by_key(|it| it[0]);
        assert_same(&input.to_vec()?, &points);

        let (steps, mut totals) =
            (gpu.upload(&vec![Step { scale: 1, offset: 1 }; len])?, poisoned(gpu, len)?);
        inclusive_scan(gpu, &steps, &mut totals, Compose)?;
        assert!(totals.to_vec()?.iter().map(|it| it.offset).eq(1..=len as u32));
        let (keys, mut run_keys) = (gpu.zeros::<u8>(len)?, poisoned(gpu, len)?);
        reduce_by_key(gpu, (&keys, &steps), (&mut run_keys, &mut totals), &mut count, Compose)?;
        assert_eq!((count.get(0)?, totals.get(0)?.offset), (1, len as u32));
        Ok(())
    };
    test_support::in_own_process_with("", &[("WARPSMITH_PROCESSORS", "1")], || {
        checked(test, cust::Gpu::open(&with_blocks_reversed(OWN)));
    });
}

/// Each look back must survive any order of the blocks that run together.
#[test]
fn other_orders_of_blocks_and_warps() {
    with_precompiled(|gpu| {
        if !gpu.device().is_emulated() {
            test_support::skip("only the emulator takes a seed");
            return Ok(());
        }
        let _seed = cust::emulator::set("WARPSMITH_SEED", "5").unwrap();
        let mut values = Random::new(3).vec(100_003, |it| it.u64(..));
        let (input, mut sums) = (gpu.upload(&values)?, poisoned(gpu, values.len())?);
        inclusive_scan(gpu, &input, &mut sums, Sum)?;
        (1..values.len()).for_each(|at| values[at] = values[at].wrapping_add(values[at - 1]));
        assert_same(&sums.to_vec()?, &values);
        sort(gpu, sums.slice_mut(..30_000))?;
        values[..30_000].sort_unstable();
        assert_same(&sums.to_vec()?, &values);
        Ok(())
    });
}
