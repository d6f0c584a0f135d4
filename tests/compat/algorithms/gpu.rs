//! Runs PTX that release 0.50.0 built, for sm_53 with `libm` and with no line information.

mod kernels;
mod pairs;

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::{Buffer, Result};
use test_support::Random;

use crate::kernels::{Affine, Bits, Compose, OffsetBelow, UpTo, Xor};
use crate::pairs::LowByte;

const PTX: &str = include_str!("0.50.0.ptx");

/// Runs `test` on part of a tile, and on several tiles of every kernel.
fn on_inputs(test: impl Fn(&Gpu, &[Affine], &mut Buffer<Affine>) -> Result) {
    let gpu = Gpu::open(PTX).unwrap();
    let _checks = test_support::all_checks(gpu.device());
    for len in [17_001, 37] {
        let values =
            Random::new(1).vec(len, |it| Affine { scale: it.u64(..) | 1, offset: it.u64(..1000) });
        test(&gpu, &values, &mut gpu.upload(&values).unwrap()).unwrap();
    }
}

#[test]
fn map_and_histogram() {
    on_inputs(|gpu, values, input| {
        let (mut bits, mut counts) = (gpu.zeros(values.len())?, gpu.zeros(8)?);
        map(gpu, &*input, &mut bits, Bits(7))?;
        histogram(gpu, &*input, &mut counts, Bits(7))?;
        let expected: Vec<_> = values.iter().map(|&it| Bits(7).apply(it)).collect();
        let count = |bin| expected.iter().filter(|&&it| it == bin).count() as u64;
        assert_eq!(counts.to_vec()?, (0..8).map(count).collect::<Vec<_>>());
        assert_eq!(bits.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn reductions() {
    on_inputs(|gpu, values, input| {
        let composed = values.iter().copied().reduce(|a, b| Compose.combine(a, b));
        assert_eq!(Some(reduce(gpu, &*input, Compose)?), composed);
        let least = (0..values.len()).min_by_key(|&index| values[index].offset);
        assert_eq!(argmin_by(gpu, &*input, Bits(u16::MAX))?, least);
        let small: Vec<_> = values.iter().map(|it| it.offset as u32 % 100).collect();
        let vector = gpu.upload(&small)?;
        assert_eq!(dot(gpu, &vector, &vector)?, small.iter().map(|it| it * it).sum::<u32>());
        Ok(())
    });
}

#[test]
fn scan() {
    on_inputs(|gpu, values, input| {
        let (mut totals, mut expected) = (gpu.zeros(values.len())?, values.to_vec());
        inclusive_scan(gpu, &*input, &mut totals, Compose)?;
        (1..values.len())
            .for_each(|at| expected[at] = Compose.combine(expected[at - 1], values[at]));
        assert!(totals.to_vec()? == expected);
        Ok(())
    });
}

#[test]
fn selections() {
    on_inputs(|gpu, values, input| {
        let (mut kept, mut count) = (gpu.zeros(values.len())?, gpu.zeros(1)?);
        select(gpu, &*input, &mut kept, &mut count, OffsetBelow(300))?;
        let expected: Vec<_> = values.iter().copied().filter(|it| it.offset < 300).collect();
        assert!(kept.slice(..count.get(0)?).to_vec()? == expected);

        let mut runs: Vec<_> =
            values.iter().map(|it| Affine { scale: 1, offset: it.offset % 2 }).collect();
        unique(gpu, &gpu.upload(&runs)?, &mut kept, &mut count)?;
        runs.dedup();
        assert!(kept.slice(..count.get(0)?).to_vec()? == runs);
        Ok(())
    });
}

#[test]
fn runs_of_keys() {
    on_inputs(|gpu, values, _| {
        let pairs: Vec<_> =
            values.iter().map(|it| (it.offset as u16 / 900, it.scale as u32)).collect();
        let (keys, words): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let (mut run_keys, mut totals, mut count) =
            (gpu.zeros(keys.len())?, gpu.zeros(keys.len())?, gpu.zeros(1)?);
        let (keys, words) = (gpu.upload(&keys)?, gpu.upload(&words)?);
        reduce_by_key(gpu, (&keys, &words), (&mut run_keys, &mut totals), &mut count, Xor)?;
        let runs = pairs.chunk_by(|a, b| a.0 == b.0);
        let expected = runs.map(|run| (run[0].0, run.iter().fold(0, |total, it| total ^ it.1)));
        let found = run_keys.to_vec()?.into_iter().zip(totals.to_vec()?);
        assert!(found.take(count.get(0)?).eq(expected));
        Ok(())
    });
}

#[test]
fn sort() {
    on_inputs(|gpu, values, input| {
        let indices: Vec<_> = (0..values.len() as u64).map(|index| [index; 4]).collect();
        let mut moved = gpu.upload(&indices)?;
        sort_pairs_by(gpu, &mut *input, &mut moved, Bits(u16::MAX), Order::Descending)?;
        let mut expected: Vec<_> = values.iter().copied().zip(indices).collect();
        expected.sort_by_key(|(value, _)| std::cmp::Reverse(value.offset));
        assert!(input.to_vec()?.into_iter().zip(moved.to_vec()?).eq(expected));
        Ok(())
    });
}

#[test]
fn sort_of_small_pairs() -> Result {
    let gpu = Gpu::open(include_str!("pairs-0.50.0.ptx"))?;
    let _checks = test_support::all_checks(gpu.device());
    let (words, indices) =
        (Random::new(1).vec(17_001, |it| it.u32(..)), Vec::from_iter(0..17_001u32));
    let (mut items, mut moved) = (gpu.upload(&words)?, gpu.upload(&indices)?);
    sort_pairs_by(&gpu, &mut items, &mut moved, LowByte, Order::Ascending)?;
    let mut expected = Vec::from_iter(words.into_iter().zip(indices));
    expected.sort_by_key(|&(word, _)| word as u8);
    assert!(items.to_vec()?.into_iter().zip(moved.to_vec()?).eq(expected));
    Ok(())
}

#[test]
fn set_inversion() -> Result {
    let gpu = Gpu::open(PTX)?;
    let paving = Sivia::new(&gpu, UpTo, &[0.3], [Interval::new(-1.0, 1.0)], 0.001)?.finish()?;
    assert!((0.29..=0.3).contains(&paving.inner_volume), "{paving:?}");
    assert!((0.3..0.31).contains(&paving.outer_volume), "{paving:?}");
    Ok(())
}
