//! Select, unique and reduce by key.

use cuda_algorithms::*;
use test_kernels::algorithms::own::*;
use test_support::Random;

use crate::reduce::{points, steps};
use crate::{
    LENGTHS, assert_refused, assert_same, long, poison, poisoned, with_own, with_precompiled,
};

/// `kept`, and then poison.
fn padded<T: cust::gpu::Plain>(mut kept: Vec<T>, len: usize) -> Vec<T> {
    kept.resize(len, poison());
    kept
}

/// Runs of 1 to thousands of equal keys.
fn runs(random: &mut Random, len: usize) -> Vec<u64> {
    let mut keys = Vec::new();
    while keys.len() < len {
        let (longest, key) =
            (1 << random.u32(..14).saturating_sub(random.u32(..14)), random.u64(..5));
        keys.resize(len.min(keys.len() + random.usize(1..=longest)), key);
    }
    keys
}

#[test]
fn select_and_unique_keep_the_order_and_leave_the_rest_alone() {
    with_precompiled(|gpu| {
        let (mut random, mut count) = (Random::new(1), poisoned(gpu, 1)?);
        for len in LENGTHS.into_iter().chain([long(gpu) / 2]) {
            let (values, keys) = (random.vec(len, |it| it.f32()), runs(&mut random, len));
            for (least, greatest) in [(0.2, 0.5), (0.0, 1.0), (2.0, 3.0)]
                .into_iter()
                .take(if len > 60_000 { 1 } else { 3 })
            {
                let mut output = poisoned(gpu, len)?;
                select(
                    gpu,
                    &gpu.upload(&values)?,
                    &mut output,
                    &mut count,
                    Within { least, greatest },
                )?;
                let kept = Vec::from_iter(
                    values.iter().copied().filter(|it| (least..=greatest).contains(it)),
                );
                assert_eq!(count.get(0)?, kept.len());
                assert_same(&output.to_vec()?, &padded(kept, len));
            }
            let (mut output, mut kept) = (poisoned(gpu, len)?, keys.clone());
            unique(gpu, &gpu.upload(&keys)?, &mut output, &mut count)?;
            kept.dedup();
            assert_eq!(count.get(0)?, kept.len());
            assert_same(&output.to_vec()?, &padded(kept, len));
        }
        Ok(())
    });
}

macro_rules! check_by_key {
    ($gpu:ident, $keys:ident, $values:ident, $operator:ident) => {
        let len = $keys.len();
        let (mut run_keys, mut totals, mut count) =
            (poisoned($gpu, len)?, poisoned($gpu, len)?, poisoned($gpu, 1)?);
        let input = (&$gpu.upload(&$keys)?, &$gpu.upload(&$values)?);
        reduce_by_key($gpu, input, (&mut run_keys, &mut totals), &mut count, $operator)?;
        let pairs = Vec::from_iter($keys.into_iter().zip($values));
        let total = |run: &[(_, _)]| {
            (run[0].0, run.iter().map(|it| it.1).reduce(|a, b| $operator.combine(a, b)).unwrap())
        };
        let (keys, values): (Vec<_>, Vec<_>) = pairs.chunk_by(|a, b| a.0 == b.0).map(total).unzip();
        assert_eq!(count.get(0)?, keys.len());
        assert_same(&run_keys.to_vec()?, &padded(keys, len));
        assert_same(&totals.to_vec()?, &padded(values, len));
    };
}

pub fn check_runs(gpu: &cust::Gpu, lengths: impl IntoIterator<Item = usize>) -> cust::gpu::Result {
    let mut random = Random::new(2);
    for len in lengths {
        let (keys, values) = (runs(&mut random, len), random.vec(len, |it| it.i32(..)));
        let small = Vec::from_iter(keys.iter().map(|&it| it as u8));
        check_by_key!(gpu, keys, values, Sum);
        let values = steps(&mut random, len);
        check_by_key!(gpu, small, values, Compose);
    }
    Ok(())
}

#[test]
fn each_run_of_keys_gets_its_total() {
    with_own(|gpu| check_runs(gpu, LENGTHS.into_iter().chain([long(gpu) / 4])));
}

#[test]
fn a_test_of_the_users_own() {
    with_own(|gpu| {
        let values = points(&mut Random::new(3), 20_011);
        let (mut output, mut count) = (poisoned(gpu, 20_011)?, poisoned(gpu, 1)?);
        select(gpu, &gpu.upload(&values)?, &mut output, &mut count, IsAbove(100))?;
        assert_same(
            &output.slice(..count.get(0)?).to_vec()?,
            &Vec::from_iter(values.into_iter().filter(|it| it[2] > 100)),
        );
        Ok(())
    });
}

#[test]
fn the_next_launch_takes_the_count_from_the_device() {
    with_own(|gpu| {
        let (input, mut output, mut count) =
            (gpu.upload(&[5, -1, 7, 90, 8])?, gpu.upload(&[1; 5])?, poisoned(gpu, 1)?);
        // Nothing that waits for the device can be recorded.
        let graph = gpu.record(|gpu| {
            select(gpu, &input, &mut output, &mut count, Within { least: 0, greatest: 9 })?;
            gpu.launch(negate_first(&count, &mut output))
        })?;
        gpu.replay(&graph)?;
        assert_eq!(output.to_vec()?, [-5, -7, -8, 1, 1]);
        Ok(())
    });
}

#[test]
fn an_output_that_might_overflow_is_refused() {
    with_precompiled(|gpu| {
        let (input, mut output, mut count) = (gpu.zeros::<u32>(3)?, gpu.zeros(3)?, gpu.zeros(2)?);
        assert_refused(
            unique(gpu, &input, output.slice_mut(1..), count.slice_mut(1..)),
            "needs room for all 3 elements, and has 2",
        );
        assert_refused(unique(gpu, &input, &mut output, &mut count), "the count must have 1");
        Ok(())
    });
}
