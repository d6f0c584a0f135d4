#![feature(link_llvm_intrinsics)]
#![allow(internal_features)]

unsafe extern "C" {
    #[link_name = "llvm.nvvm.redux.sync.add"]
    safe fn sum_of_warp(value: u32, mask: u32) -> u32;
}

#[cuda_std::kernel]
pub unsafe fn sum(value: *mut u32) {
    unsafe { *value = sum_of_warp(*value, u32::MAX) }
}
