//! The calls whose kernels or shared memory depend on the GPU, on the emulator's Jetson boards.

use cuda_algorithms::*;
use test_kernels::algorithms::own::Each;
use test_support::{Random, in_own_process_with};

use crate::{fft, gemm, packing, poisoned, with_own};

fn on_board(board: &str) {
    in_own_process_with(
        "",
        &[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", board)],
        || {
            with_own(|gpu| {
                gemm::check_batches::<f16>(gpu).and(gemm::check_batches::<f32>(gpu))?;
                gemm::check_batches::<f64>(gpu)?;
                gemm::check_vector::<bf16>(gpu, [3, 70_000, 0], false, 0.5)?;
                fft::check_lengths(gpu, [1000, 4096, 5000, 8192, 2039, 4093])?;
                // With few multiprocessors these take the large tiles.
                packing::check_runs(gpu, [8193, 90_113])?;

                // A slot of 200 bytes for each thread would not fit in shared memory.
                let values = Random::new(1).vec(300, |it| [(); 25].map(|()| it.u64(..)));
                let (input, mut totals) = (gpu.upload(&values)?, poisoned(gpu, 1)?);
                let total = std::array::from_fn(|at| values.iter().fold(0, |all, it| all ^ it[at]));
                segmented_reduce(gpu, &input, &gpu.upload(&[0, 300])?, &mut totals, Each)?;
                assert_eq!([reduce(gpu, &input, Each)?, totals.get(0)?], [total; 2]);
                Ok(())
            });
        },
    );
}

#[test]
fn on_a_tx2() {
    on_board("tx2");
}

#[test]
fn on_a_thor() {
    on_board("thor");
}

#[test]
fn a_product_does_without_aligned_copies_if_memory_is_full() {
    let settings = [("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", "orin")];
    in_own_process_with("", &settings, || {
        let (gpu, [rows, depth]) = (cust::Gpu::new().unwrap(), [200, 33]);
        let values = Random::new(2).vec(rows * depth, |it| it.i8(-4..5));
        let left = gpu.upload(&Vec::from_iter(values.iter().map(|&it| f16::from(it)))).unwrap();
        let mut product = poisoned(&gpu, rows * rows).unwrap();
        // That leaves room for the kernel's statics, but not for a copy.
        let free = || cust::memory::mem_get_info().unwrap().0.saturating_sub(8192);
        // In pieces, since the host may refuse one allocation that is larger than its own memory.
        let pieces = std::iter::repeat_with(|| free().min(1 << 30)).take_while(|&bytes| bytes > 0);
        // SAFETY: it is never read.
        let take = |bytes| unsafe { cust::memory::DeviceBuffer::<u8>::uninitialized(bytes) };
        let _rest = Vec::from_iter(pieces.map(|bytes| take(bytes).unwrap()));
        let (left, right) = (left.rows(depth), Operand::transposed(left.rows(depth)));
        cuda_algorithms::gemm(&gpu, 1.0, left, right, 0.0, product.rows_mut(rows)).unwrap();
        let dot = |a: &[i8], b: &[i8]| a.iter().zip(b).map(|(&a, &b)| f32::from(a * b)).sum();
        let lines = values.chunks(depth);
        let expected =
            lines.clone().flat_map(|a| lines.clone().map(move |b| f16::from_f32(dot(a, b))));
        assert_eq!(product.to_vec().unwrap(), Vec::from_iter(expected));
        assert_eq!(gpu.scratch_bytes(), 0);
    });
}
