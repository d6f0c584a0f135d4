//! Workarounds for bugs in LLVM 22 and in ptxas, one in each file.
//!
//! Each file names the upstream report, where there is one. `tests/kernels/src/miscompiles` has
//! code that goes wrong without the workaround, so an upgrade shows which can be deleted.

pub mod absolute_values;
pub mod bool_loads;
pub mod chosen_nans;
pub mod constant_offsets;
pub mod copies_between_spaces;
pub mod extended_indices;
pub mod guarded_shifts;
pub mod high_halves;
pub mod local_copies;
pub mod nan_limits;
pub mod narrow_negation;
pub mod pointer_merges;
pub mod return_registers;
pub mod sign_bits;
pub mod signed_bytes;
pub mod subword_atomics;
pub mod truncated_indices;
pub mod truncating_stores;
pub mod widened_loads;
pub mod widened_shifts;
pub mod zero_comparisons;
pub mod zero_limits;

/// LLVM's options that turn a buggy transformation off, each under a name to skip it by.
pub const LLVM_OPTIONS: &[(&str, &str)] = &[
    // Straight-line strength reduction takes `sext(x + c)` for `sext(x) + c` even where the sum
    // wraps, and computes wrong addresses. The merge in `slice::sort` is one victim.
    ("strength_reduction", "-opt-disable=slsr"),
    // A loop that only resembles a CRC becomes a look-up in a table, at an index that is poison.
    // https://github.com/llvm/llvm-project/pull/207231
    ("crc_tables", "-disable-loop-idiom-hashrecognize"),
];
