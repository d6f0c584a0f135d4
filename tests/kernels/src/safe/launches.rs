use cuda_std::atomic::AtomicU32;
use cuda_std::atomic::Ordering::Relaxed;
use cuda_std::glam::{Mat4, Vec3A};
use cuda_std::prelude::*;

#[kernel]
pub fn step(input: &[u32], factor: u32, output: Out<u32>) {
    for (i, output) in output {
        *output = input[i].wrapping_mul(factor).wrapping_add(1);
    }
}

/// [`step`] with a factor of 3, `rounds` times: slow enough for a missing wait to show.
#[kernel]
pub fn slow_steps(rounds: u32, values: Out<u32>) {
    for (_, value) in values {
        *value = (0..rounds).fold(*value, |value, _| value.wrapping_mul(3).wrapping_add(1));
    }
}

#[kernel]
pub fn count_threads(count: &AtomicU32) {
    count.fetch_add(1, Relaxed);
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
pub struct Mixed {
    pub small: u8,
    pub wide: u128,
    pub point: Vec3A,
    pub matrix: Mat4,
}

#[kernel]
pub fn echo(flag: bool, byte: i8, mixed: Mixed, _nothing: [u8; 0], half: f16, out: Out<Mixed>) {
    let small = u8::from(flag) + byte.unsigned_abs() + half.to_bits() as u8;
    out.for_each(|(_, out)| *out = Mixed { small, ..mixed });
}

/// Both sides give it one size, but not the same offsets.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Askew {
    #[cfg(target_os = "cuda")]
    pub second: u32,
    pub first: u32,
    #[cfg(not(target_os = "cuda"))]
    pub second: u32,
}

#[kernel(for_each)]
pub fn first_of(i: usize, pairs: &[Askew], first: &mut u32) {
    *first = pairs[i].first;
}

cuda_std::constant! {
    pub static OFFSET: u32;
    pub static ASKEW: Askew;
}

pub mod other {
    cuda_std::constant! {
        pub static OFFSET: u32;
    }
}

#[kernel(for_each)]
pub fn offsets(_: usize, both: &mut [u32; 2]) {
    *both = [*OFFSET + ASKEW.first, *other::OFFSET];
}

#[kernel(reduce(T::default(), Ord::max))]
pub fn greatest<T: Plain + Default + Ord>(i: usize, values: &[T]) -> T {
    values[i]
}

cuda_std::instances!(greatest<u8>, greatest<u64>);

#[kernel(sum)]
pub fn sum_of_indices(i: usize) -> u64 {
    i as u64
}

/// The two sides swap these, and their fingerprints are the same.
#[cfg(target_os = "cuda")]
pub mod swapped {
    pub type First<'a> = &'a [u64];
    pub type Second<'a> = [u64; 6];
}

#[cfg(not(target_os = "cuda"))]
pub mod swapped {
    pub type First<'a> = [u64; 6];
    pub type Second<'a> = &'a [u64];
}

#[kernel]
pub fn add_swapped(first: swapped::First<'_>, second: swapped::Second<'_>, sum: Out<u64>) {
    sum.for_each(|(_, sum)| *sum = first[0] + second[0]);
}

/// The threads draw [`OFFSET`] tickets from a static, and each adds up those that it has drawn.
#[kernel]
pub fn draw_tickets(sum: &AtomicU32) {
    static NEXT: core::sync::atomic::AtomicU32 = core::sync::atomic::AtomicU32::new(0);
    let tickets = core::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed));
    sum.fetch_add(tickets.take_while(|&it| it < *OFFSET).sum(), Relaxed);
}
