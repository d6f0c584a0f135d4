use std::collections::HashMap;

#[cuda_std::kernel]
pub unsafe fn tally() {
    HashMap::<u32, u32>::new();
    Vec::<u32>::new();
}
