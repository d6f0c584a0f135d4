//! Parallel algorithms on the GPU, one safe call each. `docs/algorithms.md` is the guide.
//!
//! ```
//! # fn main() -> cust::gpu::Result {
//! let gpu = cust::Gpu::new()?;
//! let mut values = gpu.upload(&[3.0f32, -1.0, 2.0])?;
//! cuda_algorithms::sort(&gpu, &mut values)?;
//! assert_eq!(values.to_vec()?, [-1.0, 2.0, 3.0]);
//! assert_eq!(cuda_algorithms::reduce(&gpu, &values, cuda_algorithms::Sum)?, 4.0);
//! # Ok(())
//! # }
//! ```
//!
//! A call queues its work on the `Gpu`'s stream and returns at once, unless it returns a value to
//! the host. Its scratch memory stays with that stream for the next call; see `Gpu::scratch_bytes`.
//!
//! Kernels for the common types are precompiled. A `Listed<Crate>` bound requires a kernel instance
//! that is either precompiled or listed in your kernel crate; see
//! [`cuda_algorithms_kernels::kernels`]. rustc infers `Crate`.

mod attention;
mod fft;
mod gemm;
mod histogram;
mod launch;
mod map;
mod random;
mod reduce;
mod rows;
mod scan;
mod scratch;
mod segmented;
mod sivia;
mod sort;
mod sparse;
mod stored;
mod top_k;
mod transpose;

pub use attention::{AttentionOptions, AttentionScalar, attention};
#[allow(deprecated)]
pub use cuda_algorithms_kernels::Itself;
pub use cuda_algorithms_kernels::{
    Convert, Endpoint, Epilogue, EvenBins, Function, Identity, Inclusion, Interval, Linear, Max,
    Min, Operator, Sum, Verdict, Within,
};
pub use fft::{Direction, fft, fft_2d, irfft, rfft};
#[allow(deprecated)]
pub use gemm::Factor;
pub use gemm::{BatchedOperand, Operand, Scalar, fused_gemm, gemm, gemm_batched, gemv};
pub use half::{bf16, f16};
pub use histogram::histogram;
pub use map::map;
pub use num_complex::Complex32;
pub use random::{fill_normal, fill_uniform};
pub use reduce::{
    argmax, argmax_by, argmin, argmin_by, dot, dot_into, map_reduce, reduce, reduce_into,
};
pub use rows::{RowScalar, layer_norm, rms_norm, softmax};
pub use scan::{exclusive_scan, inclusive_scan, reduce_by_key, select, unique};
pub use segmented::segmented_reduce;
pub use sivia::{Paving, Sivia};
pub use sort::{Order, Payload, sort, sort_by, sort_pairs, sort_pairs_by};
pub use sparse::Csr;
pub use top_k::top_k;
pub use transpose::transpose;

use cust::Gpu;
use cust::gpu::{Result, Slice, SliceMut};

/// Lets the traits gain methods without breaking anyone.
mod sealed {
    pub trait Sealed {}

    macro_rules! sealed {
        ($($type:ty),*) => { $(impl Sealed for $type {})* };
    }
    sealed!(u32, u64, usize, i32, i64, isize, f32, f64, half::f16, half::bf16);
}

/// `f32` and `f64`.
pub trait Float: cuda_algorithms_kernels::precompiled::sparse::Value + sealed::Sealed {
    #[doc(hidden)]
    fn fill(
        gpu: &Gpu,
        values: SliceMut<Self>,
        seed_and_stream: [u64; 2],
        is_normal: bool,
    ) -> Result;
    #[doc(hidden)]
    fn multiply(
        gpu: &Gpu,
        matrix: &Csr<Self>,
        vector: Slice<Self>,
        output: SliceMut<Self>,
    ) -> Result;
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Float for $type {
            fn fill(gpu: &Gpu, values: SliceMut<Self>, seed_and_stream: [u64; 2], is_normal: bool) -> Result {
                random::fill(gpu, values, seed_and_stream, is_normal)
            }

            fn multiply(gpu: &Gpu, matrix: &Csr<Self>, vector: Slice<Self>, output: SliceMut<Self>) -> Result {
                sparse::multiply(gpu, matrix, vector, output)
            }
        }
    )*};
}

floats!(f32, f64);
