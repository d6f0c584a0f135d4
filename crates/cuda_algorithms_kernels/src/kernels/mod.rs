//! The kernels to list in `cuda_std::instances!`, so that the host's calls work on your own types.
//!
//! | the host calls | list | where |
//! | --- | --- | --- |
//! | `map` | `map<T, F>` | `F` is the [`Function`](crate::Function) |
//! | `reduce`, `map_reduce` | `reduce<T, Op>`, `reduce<T, Op, F>` | `Op` is the [`Operator`](crate::Operator) |
//! | `segmented_reduce` | `segmented_reduce<T, Op>` | |
//! | `dot` | `dot<T>` | |
//! | `argmin_by`, `argmax_by` | `extreme<T, F>` | |
//! | `inclusive_scan`, `exclusive_scan` | `scan<T, Op>` | |
//! | `select`; `unique` | `select<T, F>`; `unique<T>` | |
//! | `reduce_by_key` | `reduce_by_key<K, T, Op>` | `K` is the key |
//! | `histogram` | `histogram<T, F>` | |
//! | `sort_by`, `sort_pairs_by` | `sort<T, F>`, `sort<T, F, V>` | `V` is the value |
//! | `top_k` | `top_k<T>` | |
//! | `fused_gemm` | `fused_gemm<T, E, K>` | `E` is the [`Epilogue`](crate::Epilogue); `K` elements make 128 bytes |
//! | `Sivia` | `sivia<T, N, F>`, `sivia<T, N, F, Data>` | `F` is the [`Inclusion`](crate::Inclusion) |
//!
//! List only instances that are not precompiled, because rustc cannot choose between two listings
//! of one instance. The functions that have the same names as these types are not part of the
//! public interface.
#![allow(missing_docs, reason = "`plan` is hidden")]
#![allow(clippy::missing_safety_doc, reason = "only `cuda_algorithms` launches these")]

// A kernel's tokens are part of its fingerprint, so whatever it names must keep that name; see
// `cuda_algorithms/src/stored.rs`. In these names a round is one iteration of an unrolled loop.
mod bisection;
mod by_key;
mod flash_attention;
mod fold;
mod histograms;
mod lanes;
mod look_back;
mod maps;
mod products;
mod reductions;
mod scans;
mod segments;
mod selections;
mod sorts;
mod ticket;
mod top;

pub use bisection::sivia;
pub use by_key::reduce_by_key;
#[cfg(any(not(target_os = "cuda"), feature = "precompiled"))]
pub(crate) use flash_attention::attend;
pub use flash_attention::attention;
pub use histograms::histogram;
pub use maps::map;
pub use products::fused_gemm;
pub use reductions::{dot, extreme, reduce};
pub use scans::scan;
pub use segments::segmented_reduce;
pub use selections::{select, unique};
pub use sorts::sort;
pub use top::top_k;

/// The sizes and types that the host's calls must agree on.
#[doc(hidden)]
pub mod plan {
    pub use super::bisection::{Sides, THREADS as SIVIA_THREADS, Tally, fate};
    pub use super::by_key::{Run, SMALL_TILE as BY_KEY_SMALL_TILE, TILE as BY_KEY_TILE};
    pub use super::histograms::THREADS as HISTOGRAM_THREADS;
    pub use super::lanes::Lanes;
    pub use super::look_back::{THREADS as SCAN_THREADS, slots};
    pub use super::products::{Store, gemm_nn, gemm_tn, gemm_tt};
    pub use super::reductions::{Found, THREADS as REDUCE_THREADS, TILE as REDUCE_TILE};
    pub use super::scans::tile as scan_tile;
    pub use super::segments::{LOADS as SEGMENT_LOADS, THREADS as SEGMENT_THREADS};
    pub use super::selections::tile as select_tile;
    pub use super::sorts::{
        DIGITS, NoValue, Step, THREADS as SORT_THREADS, released_tile as released_sort_tile,
        tile as sort_tile,
    };
    pub use super::top::MAX_K;
}
