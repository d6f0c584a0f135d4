//! The list of passes. Each has a file of its own, whose first lines say what it is for, and an
//! example of its work in `tests`.

mod address_spaces;
mod atomic_scopes;
mod atomics;
mod block_shape;
mod block_storage;
mod check_features;
mod check_memory;
mod check_symbols;
mod chosen_nans;
mod constant_offsets;
mod constant_tables;
mod contraction;
mod convergence;
mod current_kernel;
mod entries;
mod fast_path;
mod function_attributes;
mod function_numbers;
mod half_precision;
mod indirect_calls;
mod internalize;
mod line_numbers;
mod math;
mod optimize;
mod outer_loops;
mod panic_exits;
mod panic_messages;
mod panic_sites;
mod pointer_merges;
mod resources;
mod saturating_casts;
mod shared_markers;
#[cfg(test)]
mod tests;
mod uneven_loops;
mod uniformity;
mod unroll;
mod vector_accesses;

pub use panic_messages::PanicMessage;

use crate::diagnostic::Outcome;
use crate::link::Linker;
use crate::unit::Unit;

/// A function and its name.
type Pass = (fn(&mut Unit) -> Outcome, &'static str);

macro_rules! named {
    ($($pass:path),* $(,)?) => { &[$(($pass, stringify!($pass))),*] };
}

/// These decide what else is needed, so they run again after each piece of code is linked.
const WHILE_LINKING: &[Pass] =
    named![panic_messages::intercept, math::run, half_precision::convert_in_hardware];

const PIPELINE: &[Pass] = named![
    entries::run,
    internalize::run,
    address_spaces::run,
    shared_markers::run,
    function_attributes::run,
    convergence::run,
    block_storage::protect,
    contraction::run,
    panic_messages::resolve,
    optimize::inline,
    panic_messages::finish,
    atomic_scopes::run,
    unroll::run,
    indirect_calls::run,
    function_numbers::run,
    uniformity::run,
    block_storage::run,
    panic_exits::decide,
    optimize::resolve_pointers,
    block_shape::run,
    outer_loops::run,
    fast_path::for_kernels,
    fast_path::for_loops,
    optimize::run,
    uneven_loops::run,
    half_precision::forbid_contraction,
    panic_sites::run,
    current_kernel::run,
    panic_exits::lower,
    atomics::run,
    constant_tables::run,
    optimize::clean_up,
    check_symbols::run,
    check_memory::run,
    check_features::run,
    resources::run,
    constant_offsets::run,
    vector_accesses::run,
    chosen_nans::run,
    saturating_casts::run,
    pointer_merges::run,
    line_numbers::run,
];

pub fn link(unit: &mut Unit, linker: &mut Linker) -> Outcome {
    while linker.link_next(unit)? {
        WHILE_LINKING.iter().try_for_each(|(pass, _)| pass(unit))?;
    }
    Ok(())
}

pub fn run(unit: &mut Unit) -> Outcome {
    PIPELINE.iter().try_for_each(|(pass, _)| pass(unit))?;
    if let Err(problem) = unit.module.verify() {
        panic!("a pass left invalid IR: {problem}");
    }
    Ok(())
}
