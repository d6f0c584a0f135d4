//! Arguments, generic kernels, reductions, constants, and PTX that does not fit.

use bench_kernels::programs;
use cuda_std::f16;
use cuda_std::glam::{Mat4, Vec3A};
use cust::Gpu;
use cust::gpu::Result;
use test_kernels::safe::launches::*;
use test_support::Random;

use crate::{RELEASE, assert_refused, on_each_build};

#[test]
fn values_of_every_alignment_arrive() {
    on_each_build(|gpu| {
        let matrix = Mat4::from_cols_array(&std::array::from_fn(|i| i as f32));
        let mixed =
            Mixed { small: 0, wide: u128::MAX / 7, point: Vec3A::new(1.0, 2.0, 3.0), matrix };
        let mut out = gpu.zeros(2)?;
        gpu.launch(echo(true, -20, mixed, [], f16::from_bits(100), &mut out))?;
        assert_eq!(out.to_vec()?, [Mixed { small: 121, ..mixed }; 2]);
        Ok(())
    });
}

#[test]
fn a_generic_kernel_of_another_crate_runs_with_two_types() {
    on_each_build(|gpu| {
        let (floats, mut product) = (gpu.upload(&[0.5, 2.0, 3.0, 4.0])?, gpu.zeros(4)?);
        gpu.launch(programs::matmul::<f64, 8>(
            floats.rows(2),
            floats.rows(2),
            product.rows_mut(2),
        ))?;
        assert_eq!(product.to_vec()?, [6.25, 9.0, 13.5, 22.0]);
        let (integers, mut product) = (gpu.upload(&[1, -2, 3, -4, 5, -6, 7])?, gpu.zeros(1)?);
        gpu.launch(programs::matmul::<i32, 5>(
            integers.rows(7),
            integers.rows(1),
            product.rows_mut(1),
        ))?;
        assert_eq!(product.to_vec()?, [140]);
        Ok(())
    });
}

#[test]
fn reductions_take_each_index_once() {
    on_each_build(|gpu| {
        for count in [0, 1, 2048, 2049, 30_001] {
            assert_eq!(gpu.reduce(sum_of_indices(count))?, (0..count as u64).sum::<u64>());
        }
        let values = Random::new(1).vec(5000, |random| random.u64(..));
        assert_eq!(
            gpu.reduce(greatest::<u64>(5000, &gpu.upload(&values)?))?,
            *values.iter().max().unwrap()
        );
        assert_eq!(gpu.reduce(greatest::<u8>(3, &gpu.upload(&[3, 9, 4, 200])?))?, 9);
        Ok(())
    });
}

#[test]
fn a_kernel_with_no_output_needs_a_number_of_threads() {
    on_each_build(|gpu| {
        let mut count = gpu.zeros(1)?;
        assert_refused(gpu.launch(count_threads(&mut count)), "call `.threads(count)`");
        assert_refused(
            gpu.launch(count_threads(&mut gpu.zeros(0)?).threads(1)),
            "`count` must have exactly one",
        );
        gpu.launch(count_threads(&mut count).threads(257))?;
        assert_eq!(count.to_vec()?, [512]);
        Ok(())
    });
}

#[test]
fn constants_start_at_zero_and_are_told_apart_by_their_paths() {
    on_each_build(|gpu| {
        let mut both = gpu.upload(&[[1, 1]; 2])?;
        gpu.launch(offsets(1, both.slice_mut(..1)))?;
        gpu.set(&OFFSET, &5)?;
        gpu.set(&other::OFFSET, &6)?;
        gpu.launch(offsets(1, both.slice_mut(1..)))?;
        assert_eq!(both.to_vec()?, [[0, 0], [5, 6]]);
        Ok(())
    });
}

#[test]
fn a_layout_that_differs_on_the_device_is_refused() {
    crate::on_each_ptx(|gpu| {
        let (pairs, mut first) = (gpu.zeros(1)?, gpu.zeros(1)?);
        assert_refused(gpu.launch(first_of(1, &pairs, &mut first)), "disagree on the layout");
        assert_refused(gpu.set(&ASKEW, &Askew { first: 1, second: 2 }), "another type");
        Ok(())
    });
}

/// Stand for kernels that were edited, or added, after the PTX was built.
mod edited {
    use cuda_std::prelude::*;

    #[kernel]
    pub fn mark_strided(values: OutStrided<u32>) {
        values.for_each(|(_, value)| *value = 1);
    }

    #[kernel]
    pub fn brand_new(_: Out<u32>) {}
}

#[test]
fn ptx_from_other_source_is_refused() {
    crate::on_each_ptx(|gpu| {
        let mut values = gpu.zeros(1)?;
        assert_refused(gpu.launch(edited::mark_strided(&mut values)), "built from other source");
        assert_refused(gpu.launch(edited::brand_new(&mut values)), "no such safe kernel");
        Ok(())
    });
    let foreign = ".version 6.0\n.target sm_53\n.address_size 64\n.visible .entry add() { ret; }\n";
    assert_refused(Gpu::open(foreign), "not built by Warpsmith");
}

#[test]
fn a_second_kernel_crate_shares_the_buffers_but_a_second_gpu_does_not() -> Result {
    if !crate::launches_ptx() {
        return Ok(());
    }
    let gpu = Gpu::open(test_support::ptx!("kernels"))?;
    let (input, mut output) = (gpu.upload(&[4])?, gpu.zeros(1)?);
    assert_refused(gpu.launch(step(&input, 2, &mut output)), "`Gpu::load`");
    gpu.load(RELEASE)?;
    gpu.launch(step(&input, 2, &mut output))?;
    assert_eq!(output.to_vec()?, [9]);
    assert_refused(
        Gpu::open(RELEASE)?.launch(step(&input, 2, &mut output)),
        "belongs to another `Gpu`",
    );
    Ok(())
}

#[test]
fn impossible_sizes_are_errors() {
    on_each_build(|gpu| {
        assert!(
            gpu.zeros::<u64>(usize::MAX / 4).is_err()
                && gpu.host_zeros::<u64>(usize::MAX / 4).is_err()
        );
        assert_refused(gpu.write(&[1, 2], &mut gpu.zeros(3)?), "the source has 2 values");
        assert_refused(gpu.copy(&gpu.zeros::<u8>(4)?, &mut gpu.zeros(3)?), "the destination 3");
        assert!(gpu.upload::<u8>(&[])?.to_vec()?.is_empty());
        Ok(())
    });
}

#[test]
fn a_slice_and_an_array_that_the_sides_swap_are_refused() {
    crate::on_each_ptx(|gpu| {
        let (slice, mut sum) = (gpu.upload(&[1])?, gpu.zeros(1)?);
        assert_refused(gpu.launch(add_swapped([8; 6], &slice, &mut sum)), "disagree on the layout");
        Ok(())
    });
}

#[test]
fn the_toolchains_own_statics_are_out_of_reach() {
    let module = test_support::Gpu::load(crate::DEV).module;
    let private = crate::DEV.lines().find(|line| line.starts_with(".global ")).unwrap();
    let private = private.split('[').next().unwrap().split(' ').next_back().unwrap();
    for name in ["__warpsmith_panic_record", "__warpsmith_panic_streams", private] {
        module.get_global::<u8>(&std::ffi::CString::new(name).unwrap()).unwrap_err();
        assert!(
            cust::error::last_report().unwrap().to_string().contains("belongs to the toolchain")
        );
    }
}
