//! What a user would write to use the algorithms on types of their own.

use cuda_algorithms_kernels::{Function, Identity, Operator, Philox, Sum, kernels};
use cuda_std::prelude::*;

/// `x -> scale * x + offset`, with padding. Composing them is not commutative.
#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
pub struct Step {
    pub scale: u64,
    pub offset: u32,
}

#[derive(Clone, Copy, Plain)]
pub struct Compose;

impl Operator<Step> for Compose {
    fn identity(self) -> Step {
        Step { scale: 1, offset: 0 }
    }

    fn combine(self, first: Step, then: Step) -> Step {
        let offset = first.offset.wrapping_mul(then.scale as u32).wrapping_add(then.offset);
        Step { scale: first.scale.wrapping_mul(then.scale), offset }
    }
}

pub type Point = [i16; 3];

/// One coordinate of a point.
#[derive(Clone, Copy, Plain)]
pub struct Axis(pub u8);

impl Function<Point> for Axis {
    type Output = i16;

    fn apply(self, [x, y, z]: Point) -> i16 {
        [x, y].get(usize::from(self.0)).copied().unwrap_or(z)
    }
}

#[derive(Clone, Copy, Plain)]
pub struct Octant;

impl Function<Point> for Octant {
    type Output = u8;

    fn apply(self, point: Point) -> u8 {
        point.iter().fold(0, |bits, &it| bits << 1 | u8::from(it < 0))
    }
}

#[derive(Clone, Copy, Plain)]
pub struct IsAbove(pub i16);

impl Function<Point> for IsAbove {
    type Output = bool;

    fn apply(self, point: Point) -> bool {
        point[2] > self.0
    }
}

#[derive(Clone, Copy, Plain)]
pub struct Widen;

impl Function<u8> for Widen {
    type Output = u64;

    fn apply(self, byte: u8) -> u64 {
        byte.into()
    }
}

/// Panics for zero.
#[derive(Clone, Copy, Plain)]
pub struct Reciprocal;

impl Function<u8> for Reciprocal {
    type Output = u8;

    fn apply(self, value: u8) -> u8 {
        255 / value
    }
}

/// A key that depends on who asks, as no key should.
#[derive(Clone, Copy, Plain)]
pub struct Fickle;

impl Function<u32> for Fickle {
    type Output = u8;

    fn apply(self, _: u32) -> u8 {
        (thread::thread_idx_x() * thread::grid_dim_x() + cuda_std::misc::clock() as u32) as u8
    }
}

/// Exclusive or, on a value that is too large for each thread to have a slot of shared memory.
#[derive(Clone, Copy, Plain)]
pub struct Each;

impl Operator<[u64; 25]> for Each {
    fn identity(self) -> [u64; 25] {
        [0; 25]
    }

    fn combine(self, left: [u64; 25], right: [u64; 25]) -> [u64; 25] {
        core::array::from_fn(|at| left[at] ^ right[at])
    }
}

cuda_std::instances!(
    kernels::reduce<[u64; 25], Each>,
    kernels::segmented_reduce<[u64; 25], Each>,
    kernels::reduce<Step, Compose>,
    kernels::segmented_reduce<Step, Compose>,
    kernels::scan<Step, Compose>,
    kernels::reduce_by_key<u8, Step, Compose>,
    kernels::reduce<u8, Sum, Widen>,
    kernels::scan<u8, Sum>,
    kernels::map<Point, Axis>,
    kernels::extreme<Point, Axis>,
    kernels::extreme<u8, Identity>,
    kernels::extreme<u8, Reciprocal>,
    kernels::select<Point, IsAbove>,
    kernels::histogram<Point, Octant>,
    kernels::sort<Point, Axis>,
    kernels::sort<Point, Octant, Step>,
    kernels::sort<u32, Fickle>,
);

#[kernel(for_each)]
pub fn philox_blocks(i: usize, inputs: &[[u32; 6]], output: &mut [u32; 4]) {
    let [a, b, c, d, low, high] = inputs[i];
    *output = Philox::block([a, b, c, d], [low, high]);
}

/// The next launch after an algorithm that left its count on the device.
#[kernel]
pub fn negate_first(count: &[usize], values: Out<i32>) {
    values.filter(|(index, _)| *index < count[0]).for_each(|(_, value)| *value = -*value);
}

/// Adds to each value its input. The last thread reads `excess` places further, and may panic.
#[kernel(for_each)]
pub fn add_input(i: usize, input: &[u32], excess: usize, value: &mut u32) {
    *value = value.wrapping_add(input[if i + 1 == input.len() { i + excess } else { i }]);
}
