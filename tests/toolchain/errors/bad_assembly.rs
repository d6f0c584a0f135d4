#![feature(asm_experimental_arch)]

#[cuda_std::kernel]
pub unsafe fn guess() {
    unsafe { core::arch::asm!("frobnicate.u32 1;") }
}
