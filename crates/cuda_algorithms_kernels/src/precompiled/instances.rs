//! The generic kernels' precompiled instances. `docs/algorithms.md` has the same list.
#![allow(deprecated, reason = "the names in an instance are part of its fingerprint")]
#![allow(unused_imports, reason = "a build may have only some of the families")]

use cuda_std::{bf16, f16, instances};

use super::decoding::{attend_in_parts, merge_parts};
use crate::kernels::*;
use crate::{Convert, EvenBins, Itself, Linear, Max, Min, Sum, Within};

macro_rules! families {
    ($($feature:literal { $($instances:tt)* })*) => {$(
        #[cfg(any(not(target_os = "cuda"), feature = $feature))]
        instances!($($instances)*);
    )*};
}

macro_rules! numbers {
    ($($type:ident),*) => {$(
        families! {
            "precompiled-map" { map<$type, Linear<$type>> }
            "precompiled-reduce" {
                reduce<$type, Sum>, reduce<$type, Min>, reduce<$type, Max>, extreme<$type, Itself>
            }
            "precompiled-segmented" {
                segmented_reduce<$type, Sum>, segmented_reduce<$type, Min>, segmented_reduce<$type, Max>
            }
            "precompiled-top-k" { top_k<$type> }
            "precompiled-scan" { scan<$type, Sum>, scan<$type, Min>, scan<$type, Max> }
            "precompiled-select" {
                select<$type, Within<$type>>, unique<$type>,
                reduce_by_key<u32, $type, Sum>, reduce_by_key<u64, $type, Sum>
            }
            "precompiled-histogram" { histogram<$type, EvenBins<$type>> }
            "precompiled-sort" { sort<$type, Itself>, sort<$type, Itself, u32>, sort<$type, Itself, u64> }
        }
    )*};
}

numbers!(u32, i32, f32, u64, i64, f64);

families! {
    "precompiled-map" {
        map<f32, Convert<f16>>, map<f32, Convert<bf16>>, map<f32, Convert<f64>>,
        map<f16, Convert<f32>>, map<bf16, Convert<f32>>, map<f64, Convert<f32>>
    }
    "precompiled-top-k" { top_k<f16>, top_k<bf16> }
    "precompiled-reduce" { dot<f32>, dot<f64> }
    "precompiled-histogram" { histogram<u8, Itself>, histogram<u16, Itself>, histogram<u32, Itself> }
}

macro_rules! attention {
    ($($type:ident),*) => {$(
        #[cfg(any(not(target_os = "cuda"), all(feature = "precompiled-attention", target_feature = "compute_90a")))]
        instances!(attention<$type, 64, 128, 64, 256>, attention<$type, 128, 128, 128, 256>);
        #[cfg(any(not(target_os = "cuda"), all(feature = "precompiled-attention", not(target_feature = "compute_90a"))))]
        instances!(
            attention<$type, 64, 128, 128, 256>, attention<$type, 128, 128, 64, 256>,
            attend_in_parts<$type, 64>, attend_in_parts<$type, 128>, merge_parts<$type>,
        );
    )*};
}

attention!(f16, bf16);
