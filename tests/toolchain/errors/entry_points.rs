use cuda_std::prelude::*;

mod first {
    #[cuda_std::kernel]
    pub unsafe fn twin() {}
}

#[kernel]
pub unsafe fn twin() {}

#[kernel]
pub unsafe fn by_value(_table: [u32; 1025]) {}

#[kernel(launch_bounds(2048))]
pub unsafe fn crowded() {}

#[kernel]
pub unsafe fn malloc(out: *mut Box<u32>) {
    unsafe { out.write(Box::new(1)) }
}
