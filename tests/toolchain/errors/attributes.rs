use cuda_std::*;

#[kernel]
pub unsafe fn returns() -> u32 { 1 }

#[kernel]
pub async unsafe fn waits() {}

#[kernel]
pub unsafe fn aliases(out: &mut [u32]) { out[0] = 1 }

#[kernel(fast)]
pub unsafe fn unknown_option() {}

#[address_space(local)]
static PRIVATE: u32 = 0;

#[address_space(texture)]
static IMAGE: u32 = 0;

#[externally_visible]
pub fn mangled() {}

#[kernel(typed)]
pub fn already_typed() {}

#[kernel(min_blocks(2))]
pub unsafe fn no_block_size() {}

#[kernel(shared_bytes(1024))]
pub unsafe fn launched_by_name() {}
