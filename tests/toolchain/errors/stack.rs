use core::mem::MaybeUninit;

#[cuda_std::kernel]
pub unsafe fn histogram() {
    let mut bins = MaybeUninit::<[u32; 200_000]>::uninit();
    core::hint::black_box(&mut bins);
}
