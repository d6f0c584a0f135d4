use core::mem::MaybeUninit;

use cuda_std::*;

#[address_space(shared)]
static mut TILE: MaybeUninit<[f32; 10_000]> = MaybeUninit::uninit();

#[address_space(constant)]
#[unsafe(no_mangle)]
static mut WEIGHTS: [f32; 10_000] = [0.0; 10_000];

#[address_space(constant)]
#[unsafe(no_mangle)]
static mut BIASES: [f32; 7000] = [0.0; 7000];

#[unsafe(no_mangle)]
static mut START: *mut f32 = (&raw mut TILE).cast();

#[kernel]
pub unsafe fn blur(i: usize, out: *mut [*mut f32; 2]) {
    let halo = shared_array![f32; 3000];
    unsafe {
        *out = [halo, (&raw mut TILE).cast()];
        WEIGHTS[i] = BIASES[i];
    }
}
