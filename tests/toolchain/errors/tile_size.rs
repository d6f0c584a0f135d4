use cuda_std::prelude::*;

#[kernel]
pub fn sized_at_run_time(block: Block<64>, rows: usize, values: Out<u32>) {
    let first = block.tile([rows, 8], |_, _| 1, |tile| tile.at(0, 0));
    values.for_each(|(_, value)| *value = first);
}
