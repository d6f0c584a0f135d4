#![feature(thread_local)]

use core::cell::Cell;

unsafe extern "C" {
    safe fn getpid() -> u32;
    safe fn cudaSetDevice(device: u32) -> u32;
    safe fn __nv_nonesuch(x: u32) -> u32;
    safe static errno: u32;
}

#[thread_local]
static CALLS: Cell<u32> = Cell::new(0);

fn process() -> u32 {
    getpid()
}

#[inline(never)]
fn seed() -> u32 {
    [1, 2].map(|factor| factor * process())[1]
}

#[cuda_std::kernel]
pub unsafe fn random(out: *mut u32) {
    CALLS.set(CALLS.get() + 1);
    unsafe { *out = seed() + errno + cudaSetDevice(0) + __nv_nonesuch(CALLS.get()) }
}

#[cuda_std::kernel]
pub unsafe fn größe() {}
