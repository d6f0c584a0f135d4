pub fn index() -> u32 {
    cuda_std::thread::index_1d()
}
