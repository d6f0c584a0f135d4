//! `#[unroll]` and launch bounds, each beside the same kernel without it.

use test_support::{Gpu, poisoned, run};

use crate::scratch::{Scratch, entry, has_tool};

/// Each copy of a loop's body shows as one `pmevent`.
const LOOPS: &str = r#"
#![allow(unsafe_op_in_unsafe_fn)]
use cuda_std::misc::profiler_counter;
use cuda_std::{kernel, unroll_hints};

#[kernel] pub unsafe fn short() { for _ in 0..8 { profiler_counter(0) } }
#[kernel] pub unsafe fn short_never() { #[unroll(1)] for _ in 0..8 { profiler_counter(0) } }
#[kernel] pub unsafe fn long() { for _ in 0..1500 { profiler_counter(0) } }
#[kernel] pub unsafe fn long_fully() { #[unroll] for _ in 0..1500 { profiler_counter(0) } }
#[kernel] pub unsafe fn long_by_five() { #[unroll(5)] for _ in 0..1500 { profiler_counter(0) } }

#[unroll_hints]
fn sum<const N: u32>(values: &[u32], count: usize) -> u32 {
    let mut total = 0;
    #[unroll(N)]
    for i in 0..count {
        total ^= values[i];
    }
    total
}

#[kernel] pub unsafe fn by_two(values: &[u32], n: usize, out: *mut u32) { *out = sum::<2>(values, n) }
#[kernel] pub unsafe fn by_32(values: &[u32], n: usize, out: *mut u32) { *out = sum::<32>(values, n) }
"#;

const BOUNDED: &str = r#"
#![allow(unsafe_op_in_unsafe_fn)]
use cuda_std::kernel;

const THREADS: usize = 1024;

#[inline(always)]
unsafe fn reverse(values: *mut u32) {
    let held: [u32; 80] = core::array::from_fn(|i| values.add(i).read_volatile());
    (0..80).for_each(|i| values.add(i).write_volatile(held[79 - i]));
}

#[kernel] pub unsafe fn unbounded(values: *mut u32) { reverse(values) }
#[kernel(launch_bounds(THREADS, 2))] pub unsafe fn two_blocks(values: *mut u32) { reverse(values) }
#[kernel(launch_bounds(96))] pub unsafe fn small(out: *mut u32) { *out.add(cuda_std::thread::index() as usize) = 1 }
"#;

#[test]
fn unroll_sets_the_number_of_copies() {
    let kernels = Scratch::new(LOOPS);
    kernels.build_ptx(&[]);
    let ptx = kernels.read("out");
    let copies = |kernel| entry(&ptx, kernel).matches("pmevent").count();
    assert_eq!(["short", "short_never"].map(copies), [8, 1]);
    assert!(entry(&ptx, "short_never").contains("nounroll"), "ptxas would unroll it");
    assert!(![5, 1500].contains(&copies("long")));
    assert_eq!(["long_by_five", "long_fully"].map(copies), [5, 1500]);

    // Beside the unrolled loop there are a few for the remainder and for failing launches.
    let terms = |kernel| entry(&ptx, kernel).matches("xor.b32").count();
    assert!(terms("by_two") < 8 && terms("by_32") >= 32, "{:?}", ["by_two", "by_32"].map(terms));
}

#[test]
fn launch_bounds_limit_the_block_and_the_registers() {
    let kernels = Scratch::new(BOUNDED);
    let listing = kernels.build_ptx(&[]);
    let (gpu, out) = (Gpu::load(&kernels.read("out")), poisoned::<u32>(97));
    run!(gpu, "small", 1, 96; out.as_device_ptr()).unwrap();
    let refusal = run!(gpu, "small", 1, 97; out.as_device_ptr()).unwrap_err().to_string();
    assert!(refusal.contains("this kernel allows 96"), "{refusal}");

    if has_tool("ptxas") {
        let registers = |kernel| -> u32 {
            let mut words = listing.split_whitespace().skip_while(|word| *word != kernel);
            words.nth(1).unwrap().parse().unwrap()
        };
        assert!(registers("unbounded") >= 80 && registers("two_blocks") <= 32, "{listing}");
    }
}

#[test]
fn the_list_of_kernels_shows_shared_memory_that_a_launch_sizes() {
    let kernel = |name: &str, cols: &str| {
        format!(
            "#[kernel] pub fn {name}(block: Block<32>, n: usize, out: Out<usize>) {{
                block.tile([1, {cols}], |_, x| x, |tile| out.for_each(|(_, out)| *out = tile.at(0, n / 2)));
            }}\n"
        )
    };
    if has_tool("ptxas") {
        let source =
            ["use cuda_std::prelude::*;".into(), kernel("fixed", "8"), kernel("sized", "n")];
        let printed = Scratch::new(&source.concat()).build_ptx(&[]);
        let row = |name| printed.lines().find(|line| line.trim().starts_with(name)).unwrap();
        assert!(
            row("fixed").ends_with(" 64") && row("sized").ends_with(" 0 + dynamic"),
            "{printed}"
        );
    }
}
