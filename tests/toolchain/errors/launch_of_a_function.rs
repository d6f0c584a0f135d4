use cuda_std::device_launch::Stream;

unsafe fn child() {}

#[cuda_std::kernel]
pub unsafe fn parent() {
    let stream = Stream::BLOCK;
    unsafe { cuda_std::launch!(child<<<1, 1, 0, stream>>>()) }.ok();
}
