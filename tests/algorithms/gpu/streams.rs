//! Streams, graphs and working memory.

use cuda_algorithms::*;
use test_support::Random;

use crate::{assert_same, poisoned, ready};

#[test]
fn working_memory_is_as_stated_and_is_used_again() {
    ready(|gpu| {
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
    ready(|gpu| {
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
fn a_graph_keeps_its_working_memory() {
    ready(|gpu| {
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

/// Each look back must survive any order of the blocks that run together.
#[test]
fn other_orders_of_blocks_and_warps() {
    ready(|gpu| {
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
