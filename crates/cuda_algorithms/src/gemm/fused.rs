//! Products on the tensor cores with an epilogue of the user's.

use cuda_algorithms_kernels::{Epilogue, kernels};
use cuda_std::matrix::Element;
use cust::Gpu;
use cust::gpu::library::{cast, invalid, pitch, span};
use cust::gpu::{Listed, Result, Rows, RowsMut};

use super::one_plane;
use crate::launch::launch;
use crate::scratch::with_scratch;

/// Multiplies `left` by the transpose of `right`, and stores what `epilogue` makes of each sum.
///
/// So `right` has a row for each column of the output, as the weights of a linear layer do. `inputs`
/// has the epilogue's input for each element of the output, or else one row that serves for all.
/// Without it, each input is the default.
///
/// No instance is precompiled: list `kernels::fused_gemm<T, E, K>` in your kernel crate, where `K`
/// elements make 128 bytes. 8-bit floats are a little faster with 256, which a TX2 has no room for.
/// It is fastest if all rows start at multiples of 16 bytes.
pub fn fused_gemm<T: Element, E: Epilogue<T::Sum>, const K: usize, Crate>(
    gpu: &Gpu,
    left: Rows<T>,
    right: Rows<T>,
    epilogue: E,
    inputs: Option<Rows<E::Input>>,
    output: RowsMut<E::Output>,
) -> Result
where
    kernels::fused_gemm<T, E, K>: Listed<Crate>,
{
    let refuse = |detail| Err(invalid("`fused_gemm`", detail));
    let ([rows, depth], [cols, right_depth], [height, width]) =
        (left.size(), right.size(), output.size());
    if [right_depth, height, width] != [depth, rows, cols] {
        return refuse(format!(
            "{rows} by {depth} times the transpose of {cols} by {right_depth} does not give {height} by {width}"
        ));
    }
    let inputs = match inputs.map(|it| (it.size(), pitch(&it), span(it))) {
        None => cast(span(left).slice(..0)).view([0, 0]),
        Some((size, pitch, all)) if size == [rows, cols] => all.strided(size, [pitch, 1]),
        Some((size, _, row)) if size == [1, cols] => row.strided([rows, cols], [0, 1]),
        Some(([height, width], ..)) => {
            return refuse(format!(
                "the inputs must be {rows} by {cols} or 1 by {cols}, and are {height} by {width}"
            ));
        }
    };
    let (steps, [left, right]) = (depth.div_ceil(K), [left, right].map(one_plane));
    with_scratch(gpu, &[], |mut none| {
        let (output, partials) = (one_plane(output), none.take::<T::Sum>(0).view([0; 4]));
        let call = kernels::fused_gemm::<T, E, K, 128, 256, 256>(
            left, right, steps, 4, epilogue, inputs, output, partials,
        );
        launch(gpu, call)
    })
}
