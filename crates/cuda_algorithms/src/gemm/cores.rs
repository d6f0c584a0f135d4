//! Launching a product on the CUDA cores, or one of `f64`.

use cuda_algorithms_kernels::precompiled::gemm::Scale;
use cuda_algorithms_kernels::precompiled::gemm::cores::{
    ANY, DEPTH, Layout, Problem, multiply, tile,
};
use cust::Gpu;
use cust::gpu::library::{cast, parts};
use cust::gpu::{Listed, Result, SliceMut, View};

use super::aligned::with_aligned;
use super::tiling::{Choice, Tiling, choose};
use super::{Product, Scalar};
use crate::launch::launch;

const fn tiling(size: [usize; 2], resident: usize, [step, latency, ends]: [f64; 3]) -> Tiling {
    Tiling { size, depth: DEPTH, resident, step, latency, ends, can_split: true }
}

const LARGE: Tiling = tiling(tile(2, 4), 2, [640.0, 740.0, 5000.0]);
const MEDIUM: Tiling = tiling(tile(2, 2), 3, [370.0, 460.0, 3500.0]);
const SMALL: Tiling = tiling(tile(1, 2), 4, [262.0, 340.0, 2200.0]);
const NARROW: Tiling = tiling(tile(2, 1), 4, [258.0, 340.0, 2500.0]);
/// The narrow tile on the transposed product, whose stores are not coalesced.
const FLAT: Tiling = Tiling { size: [NARROW.size[1], NARROW.size[0]], ends: 5000.0, ..NARROW };
const FOR_F64: [Tiling; 2] =
    [tiling(tile(2, 2), 2, [310.0, 550.0, 5000.0]), tiling(tile(1, 2), 3, [180.0, 420.0, 2500.0])];

pub fn multiply_f32(gpu: &Gpu, product: Product<f32>) -> Result {
    let last = if product.size()[1] <= FLAT.size[0] { FLAT } else { NARROW };
    let choice = choose(gpu, &[LARGE, MEDIUM, SMALL, last], product.size())?;
    let run = match (choice.index, product.left.is_transposed, product.right.is_transposed) {
        (0, true, false) => run::<_, 2, 4, 0, _>,
        (0, true, true) => run::<_, 2, 4, 1, _>,
        (0, false, false) => run::<_, 2, 4, 2, _>,
        (0, false, true) => run::<_, 2, 4, 3, _>,
        (1, ..) => run::<_, 2, 2, ANY, _>,
        (2, ..) => run::<_, 1, 2, ANY, _>,
        _ => run::<_, 2, 1, ANY, _>,
    };
    run(gpu, product, choice)
}

pub fn multiply_f64(gpu: &Gpu, product: Product<f64>) -> Result {
    let choice = choose(gpu, &FOR_F64, product.size())?;
    let run = if choice.index == 0 { run::<_, 2, 2, ANY, _> } else { run::<_, 1, 2, ANY, _> };
    run(gpu, product, choice)
}

/// For a GPU with no tensor cores. The output's type would round the partial sums, so K is not split.
pub fn multiply_halves<T: Scalar<Scale = f32>, Crate>(gpu: &Gpu, product: Product<T>) -> Result
where
    multiply<T, 1, 2, ANY>: Listed<Crate>,
{
    let choice = choose(gpu, &[Tiling { can_split: false, ..SMALL }], product.size())?;
    run::<T, 1, 2, ANY, _>(gpu, product, choice)
}

fn run<
    T: Scalar<Scale: From<f32>>,
    const DOWN: usize,
    const ACROSS: usize,
    const LAYOUTS: u8,
    Crate,
>(
    gpu: &Gpu,
    product: Product<T>,
    choice: Choice,
) -> Result
where
    multiply<T, DOWN, ACROSS, LAYOUTS>: Listed<Crate>,
{
    let ([batch, rows, cols, depth], Product { left, right, scale, output }) =
        (product.size(), product);
    let by_depth = [!left.is_transposed, right.is_transposed];
    let run =
        |[left, right]: [View<T, 3>; 2],
         scale,
         (output, [output_stride, output_pitch, _]): (SliceMut<T>, [usize; 3])| {
            let layout = |view, lines, by_depth: bool| {
                let [stride, pitch, _] = parts(view).1;
                Layout { lines, pitch, stride, by_depth: by_depth.into() }
            };
            let (mut operands, mut output_steps) = ([left, right], [output_pitch, 1]);
            let mut layouts = [layout(left, rows, by_depth[0]), layout(right, cols, by_depth[1])];
            // `FLAT` swaps the rows and the columns.
            if choice.size != tile(DOWN, ACROSS) {
                operands.reverse();
                layouts.reverse();
                output_steps.reverse();
            }
            let [left, right] = operands.map(|it| parts(it).0);
            let part_len = choice.steps * DEPTH;
            let problem =
                Problem { layouts, batch, depth, part_len, output_steps, output_stride, scale };
            // SAFETY: the problem describes these slices, and there is one block for each tile of each part.
            let call =
                unsafe { multiply::<T, DOWN, ACROSS, LAYOUTS>(problem, left, right, output) };
            launch(gpu, call.blocks(choice.blocks))
        };
    // Unaligned loads cost a quarter more, which outweighs the copies if each element is used often.
    let copies = rows.min(cols) >= 768 && depth >= 64;
    let sums = if choice.parts == 1 { 0 } else { choice.parts * batch * rows * cols };
    with_aligned(gpu, ([left.view, right.view], copies), sums, |operands, mut sums| {
        if sums.is_empty() {
            return run(operands, scale, parts(output));
        }
        run(
            operands,
            Scale { alpha: 1.0.into(), beta: 0.0.into() },
            (sums.reborrow(), [rows * cols, cols, 1]),
        )?;
        T::add_parts(gpu, scale, cast(sums.into()), output)
    })
}
