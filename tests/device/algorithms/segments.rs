//! Segmented reductions.

use cuda_algorithms::*;
use test_kernels::algorithms::own::Compose;
use test_support::Random;

use crate::reduce::steps;
use crate::{assert_refused, assert_same, poisoned, with_own, with_precompiled};

/// Offsets from 3 on: for threads, warps and blocks, for a mixture, and for segments that are split.
fn layouts() -> impl Iterator<Item = Vec<usize>> {
    let mut random = Random::new(1);
    let lengths = [
        vec![],
        vec![0],
        vec![1],
        random.vec(1001, |it| it.usize(..20)),
        random.vec(41, |it| it.usize(..700)),
        vec![32, 33, 0, 4096, 4097, 1, 9001],
        random.vec(900, |it| (it.f64().powf(-1.4) as usize).min(20_000)),
        vec![140_001, 0, 7],
    ];
    let ends = |lengths: Vec<usize>| {
        lengths
            .into_iter()
            .fold(vec![3], |ends, len| [&ends[..], &[ends[ends.len() - 1] + len]].concat())
    };
    lengths.into_iter().map(ends)
}

#[test]
fn sums_of_segments_of_any_length() {
    with_precompiled(|gpu| {
        for offsets in layouts() {
            let values = Random::new(2).vec(offsets[offsets.len() - 1] + 2, |it| it.u32(..));
            let mut totals = poisoned(gpu, offsets.len() - 1)?;
            segmented_reduce(gpu, &gpu.upload(&values)?, &gpu.upload(&offsets)?, &mut totals, Sum)?;
            let sum = |ends: &[usize]| {
                values[ends[0]..ends[1]].iter().copied().fold(0, u32::wrapping_add)
            };
            assert_same(&totals.to_vec()?, &Vec::from_iter(offsets.windows(2).map(sum)));
        }
        Ok(())
    });
}

#[test]
fn an_operator_that_does_not_commute_sees_each_segment_in_order() {
    with_own(|gpu| {
        for offsets in layouts() {
            let values = steps(&mut Random::new(3), offsets[offsets.len() - 1]);
            let mut totals = poisoned(gpu, offsets.len() - 1)?;
            segmented_reduce(
                gpu,
                &gpu.upload(&values)?,
                &gpu.upload(&offsets)?,
                &mut totals,
                Compose,
            )?;
            let total = |ends: &[usize]| {
                values[ends[0]..ends[1]]
                    .iter()
                    .fold(Compose.identity(), |all, &it| Compose.combine(all, it))
            };
            assert_same(&totals.to_vec()?, &Vec::from_iter(offsets.windows(2).map(total)));
        }
        Ok(())
    });
}

#[test]
fn bad_offsets_are_an_error_that_the_device_survives() {
    // Alone, since the tests share the first stream, and so its reports.
    test_support::in_own_process(|| {
        with_precompiled(|gpu| {
            let (values, mut totals) = (gpu.upload(&[1u32, 2, 3])?, gpu.zeros(2)?);
            let mut run = |offsets: &[usize]| {
                segmented_reduce(gpu, &values, &gpu.upload(offsets)?, &mut totals, Max)?;
                totals.to_vec()
            };
            assert_refused(run(&[0, 3]), "offsets must have 3 elements");
            assert_refused(run(&[0, 2, 1]), "a segment cannot go from 2 to 1");
            assert_refused(run(&[0, 2, 4]), "a segment cannot go from 2 to 4");
            assert_eq!(run(&[0, 2, 3])?, [2, 3]);
            Ok(())
        });
    });
}
