use cuda_std::atomic::Ordering::Relaxed;
use cuda_std::atomic::{AtomicF32, AtomicU32};
use cuda_std::prelude::*;

#[kernel]
pub fn gather(values: &[u32], indices: &[usize], gathered: Out<u32>) {
    for (i, gathered) in gathered {
        *gathered = values[indices[i]]; // gather
    }
}

#[kernel]
pub fn read_at(matrix: In2<u32>, row: usize, col: usize, value: Out<u32>) {
    value.for_each(|(_, value)| *value = matrix.at(row, col)); // read_at
}

#[inline(never)]
fn take_ticket(counter: &AtomicU32) -> usize {
    counter.fetch_add(1, Relaxed) as usize
}

/// Uses what atomics return, and retries one, but waits for nobody.
#[kernel(for_each)]
pub fn greatest_of_tickets(_: usize, values: &[f32], counter: &AtomicU32, greatest: &AtomicF32) {
    greatest.fetch_max(values[take_ticket(counter)], Relaxed); // tickets
}

/// If the thread that panics only exited, the others would wait for ever.
#[kernel]
pub fn hold_a_lock(_: Block<1>, values: &[u32], lock: &AtomicU32) {
    while lock.compare_exchange(0, 1, Relaxed, Relaxed).is_err() {}
    lock.store(values[0], Relaxed); // lock
}

#[kernel]
pub fn read_past_a_tile(block: Block<32>, shift: usize, values: Out<u32>) {
    let value = block.share(1, |all| all[block.thread() + shift]); // tile
    values.for_each(|(_, mine)| *mine = value);
}
