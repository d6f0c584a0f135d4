use cuda_std::prelude::*;

#[kernel]
fn keeps_an_input_for_ever(_values: &'static [u32]) {}

#[kernel]
fn keeps_a_view_for_ever(_values: In2<'static, u32>) {}

fn main() {}
