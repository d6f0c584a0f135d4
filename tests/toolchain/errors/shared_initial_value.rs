#[cuda_std::address_space(shared)]
static mut TILE: [u32; 64] = [0; 64];

#[cuda_std::kernel]
pub unsafe fn count(i: usize) {
    unsafe { TILE[i] += 1 }
}
