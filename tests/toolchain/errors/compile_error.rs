#[cuda_std::kernel]
pub unsafe fn halve(out: *mut u32) {
    unsafe { *out = 0.5 }
}
