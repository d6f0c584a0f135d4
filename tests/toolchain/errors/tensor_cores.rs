use cuda_std::async_copy;
use cuda_std::prelude::*;
use cuda_std::tensor::wgmma;

#[kernel]
pub unsafe fn too_new() {
    async_copy::commit();
    unsafe { wgmma::commit() };
}
