//! The instances of the tensor cores' product for `gemm` of 16-bit floats.

use cuda_std::matrix::{Fragment, OutFragment3};
use cuda_std::prelude::*;

use super::{Element, Scale};
use crate::kernels::fused_gemm;
use crate::kernels::plan::{Store, gemm_nn, gemm_tn, gemm_tt};

/// The scale of a product whose output holds `T`.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Scaled<T>(pub Scale<f32>, pub [T; 0]);

impl<T: Element<Sum = f32> + Default> Store<f32> for Scaled<T> {
    type Input = T;
    type Output = T;

    #[inline(always)]
    fn store<const THREADS: usize, const R: usize, const C: usize>(
        self,
        block: Block<THREADS>,
        sums: Fragment<f32, R, C>,
        _: In2<T>,
        output: OutFragment3<T, R, C>,
    ) {
        let mut sums = sums.map(|_, sum| self.0.alpha * sum);
        if self.0.beta != 0.0 {
            sums = sums.zip(output.load(block), |sum, old| sum + self.0.beta * old.widen());
        }
        output.store(sums.map(|_, sum| T::narrow(sum)));
    }
}

macro_rules! layouts {
    ($($name:ident)*) => { $(layouts!($name, f16); layouts!($name, bf16);)* };
    ($name:ident, $type:ident) => {
        cuda_std::instances!($name<$type, Scaled<$type>, 64, 128, 128>);
        #[cfg(any(not(target_os = "cuda"), target_feature = "compute_90a"))]
        cuda_std::instances!($name<$type, Scaled<$type>, 64>, $name<$type, Scaled<$type>, 128, 64, 64, 128>);
    };
}

layouts!(gemm_nn fused_gemm gemm_tn gemm_tt);
