//! Launching a product of 16-bit floats.

use cuda_algorithms_kernels::kernels::fused_gemm;
use cuda_algorithms_kernels::kernels::plan::{gemm_nn, gemm_tn, gemm_tt};
use cuda_algorithms_kernels::precompiled::gemm::tensor_cores::Scaled;
use cust::Gpu;
use cust::gpu::Result;
use cust::gpu::library::parts;
use half::{bf16, f16};

use super::aligned::with_aligned;
use super::tiling::{Choice, Tiling, choose};
use super::{Product, Scalar, cores};
use crate::launch::{capability, launch, processors};

const fn tiling(
    [rows, cols, depth]: [usize; 3],
    resident: usize,
    [step, latency, ends]: [f64; 3],
) -> Tiling {
    Tiling { size: [rows, cols], depth, resident, step, latency, ends, can_split: cols <= 128 }
}

/// Only the first is built for every GPU with tensor cores.
const TILINGS: [Tiling; 3] = [
    tiling([128, 128, 64], 2, [410.0, 420.0, 3500.0]),
    tiling([128, 256, 64], 1, [660.0, 660.0, 3800.0]),
    tiling([64, 64, 128], 3, [400.0, 450.0, 2300.0]),
];

/// The stages that fill a block's share of an H100's shared memory. The kernel takes fewer on other GPUs.
fn stages(gpu: &Gpu, Choice { index, steps, blocks, .. }: Choice) -> Result<usize> {
    let Tiling { size: [rows, cols], depth, resident, .. } = TILINGS[index];
    let together = blocks.div_ceil(processors(gpu)?).min(resident);
    Ok(((220 << 10) / together / ((rows + cols) * depth * 2)).min(steps))
}

macro_rules! products {
    ($($name:ident $type:ty),*) => {$(
        pub fn $name(gpu: &Gpu, product: Product<$type>) -> Result {
            if !cfg!(has_mma) || capability(gpu)? < 80 {
                return cores::multiply_halves(gpu, product);
            }
            let tilings = if cfg!(has_wgmma) && capability(gpu)? == 90 { &TILINGS } else { &TILINGS[..1] };
            let (size @ [batch, rows, cols, _], Product { left, right, scale, output }) = (product.size(), product);
            let choice @ Choice { index, blocks, steps, .. } = choose(gpu, tilings, size)?;
            let (layouts, stages) = ((left.is_transposed, right.is_transposed), stages(gpu, choice)?);
            let size = [if choice.parts == 1 { 0 } else { choice.parts }, batch, rows, cols];
            with_aligned(gpu, ([left.view, right.view], true), size.iter().product(), |[left, right], mut sums| {
                let ((mut span, strides), planes) = (parts(output), if sums.is_empty() { batch } else { 0 });
                let (output, partials) = (span.reborrow().strided([planes, rows, cols], strides), sums.reborrow().view(size));
                let (scaled, none) = (Scaled::<$type>(scale, []), parts(left).0.slice(..0).view([0, 0]));
                macro_rules! run {
                    ($kernel:ident) => {
                        match index {
                            0 => run!($kernel 64 128 128 256),
                            1 => run!($kernel 64 128 256 256),
                            _ => run!($kernel 128 64 64 128),
                        }
                    };
                    ($kernel:ident $k:tt $rows:tt $cols:tt $threads:tt) => {{
                        let call = $kernel::<$type, Scaled<$type>, $k, $rows, $cols, $threads>(left, right, steps, stages, scaled, none, output, partials);
                        launch(gpu, call.blocks(blocks))
                    }};
                }
                match layouts {
                    (false, false) => run!(gemm_nn),
                    (false, true) => run!(fused_gemm),
                    (true, false) => run!(gemm_tn),
                    (true, true) => run!(gemm_tt),
                }?;
                if sums.is_empty() {
                    return Ok(());
                }
                <$type>::add_parts(gpu, scale, sums.into(), span.strided([batch, rows, cols], strides))
            })
        }
    )*};
}

products!(multiply_f16 f16, multiply_bf16 bf16);
