#![feature(asm_experimental_arch, f128, link_llvm_intrinsics)]
#![allow(internal_features)]

unsafe extern "C" {
    #[link_name = "llvm.x86.rdtsc"]
    safe fn cycles() -> u64;
}

fn pause() {
    unsafe { core::arch::asm!("nanosleep.u32 100;") }
}

#[cuda_std::kernel]
pub unsafe fn wait(time: *mut u64, wide: *mut f128) {
    pause();
    unsafe {
        *time = cycles();
        *wide *= 3.0;
    }
}
