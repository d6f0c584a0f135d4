//! The calls whose kernels or shared memory depend on the GPU, on the emulator's Jetson boards.

use cuda_algorithms::*;
use test_kernels::algorithms::own::Each;
use test_support::{Random, in_own_process_with};

use crate::{fft, gemm, poisoned, with_own};

fn on_board(board: &str) {
    in_own_process_with(
        "",
        &[("WARPSMITH_DEVICE", "emulator"), ("WARPSMITH_BOARD", board)],
        || {
            with_own(|gpu| {
                gemm::check_batches::<f16>(gpu).and(gemm::check_batches::<f32>(gpu))?;
                gemm::check_vector::<bf16>(gpu, [3, 70_000, 0], false, 0.5)?;
                fft::check_lengths(gpu, [1000, 4096, 5000, 8192, 2039, 4093])?;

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
