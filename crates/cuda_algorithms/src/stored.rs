//! The generic kernels as release 0.50.0 had them, since users' stored PTX may hold their instances.
//!
//! A call finds its kernel by fingerprints. One covers the kernel's module path and the tokens of
//! its signature and body. The other covers its parameters' layouts, including the names of `Plain`
//! structs and of their fields, which therefore cannot be renamed.
//!
//! Whoever edits or moves a released kernel lists its old fingerprints here, and keeps the host's
//! calls correct for both versions. `tests/compat/algorithms` fails until then.

use cuda_algorithms_kernels::kernels::{self, plan};
use cuda_algorithms_kernels::{Endpoint, Function};
use cuda_std::__private::{Fingerprint, Parameter};
use cuda_std::atomic::AtomicU64;
use cuda_std::prelude::{Block, Grid, Out, Plain};

/// A kernel whose released version takes the same arguments.
pub trait Released {
    /// `Signature::source` and `Signature::layout`, as they were.
    const FINGERPRINTS: [Fingerprint; 2];
}

macro_rules! released {
    ($(impl[$($generics:tt)*] $kernel:ty = $source:literal ($($parameter:ty),*) $($constant:ident)?;)*) => {$(
        impl<$($generics)*> Released for $kernel {
            const FINGERPRINTS: [Fingerprint; 2] = [
                Fingerprint($source),
                Fingerprint::EMPTY $(.and(<$parameter as Parameter>::LAYOUT))* $(.number($constant as u64))?,
            ];
        }
    )*};
}

// The blocks of its scans and its sort take their tiles by index and not by ticket.
released! {
    impl[T: Plain, F: Function<T, Output: Plain>] kernels::map<T, F> = 0x0435_dd14_edc2_d22e
        (&[T], F, Out<'_, F::Output, 4>);
    impl[T: Plain, Op: Plain, F: Function<T, Output: Plain>] kernels::reduce<T, Op, F> = 0xb375_d392_d8fa_1001
        (Block<512>, Grid, &[T], F, Op, &[F::Output], *mut [F::Output]);
    impl[T: Plain] kernels::dot<T> = 0x88c3_5422_f987_ae22
        (Block<512>, Grid, &[T], &[T], &[T], *mut [T]);
    impl[T: Plain, F: Function<T, Output: Plain>] kernels::extreme<T, F> = 0xc572_ca90_d6ab_bf07
        (Block<512>, Grid, &[T], F, bool, &[plan::Found<F::Output>], *mut [plan::Found<F::Output>]);
    impl[T: Plain, Op: Plain] kernels::scan<T, Op> = 0xc525_f883_c89c_418e
        (Block<512>, &[T], Op, bool, *mut [T], *mut [u64]);
    impl[T: Plain, F: Plain] kernels::select<T, F> = 0xe528_892a_4519_1dd4
        (Block<512>, &[T], F, *mut [T], *mut [usize], *mut [u64]);
    impl[T: Plain] kernels::unique<T> = 0x524a_7cd7_5139_0be3
        (Block<512>, &[T], *mut [T], *mut [usize], *mut [u64]);
    impl[K: Plain, T: Plain, Op: Plain] kernels::reduce_by_key<K, T, Op> = 0x5da0_cd18_c29e_3143
        (Block<512>, &[K], &[T], Op, *mut [K], *mut [T], *mut [usize], *mut [u64]);
    impl[T: Plain, F: Plain] kernels::histogram<T, F> = 0xdc05_3db8_f7b4_3595
        (Block<512>, Grid, &[T], F, *mut [u64]);
    impl[T: Plain, F: Plain, V: Plain] kernels::sort<T, F, V> = 0xb347_0756_9963_e536
        (Block<256>, Grid, plan::Step, F, &[T], &[V], *mut [T], *mut [V], *mut [u64], *mut [u32]);
    impl[T: Endpoint, const N: usize, F: Plain, Data: Plain] kernels::sivia<T, N, F, Data> = 0xdd46_4444_003e_6fd1
        (Block<256>, F, &[Data], T, &[plan::Sides<T, N>], Out<'_, u8>, &AtomicU64, *mut [plan::Sides<T, N>], *mut [plan::Tally<T, N>]) N;
}
