//! What the tests that run kernels have in common. They run unchanged on the emulator and on a GPU.

mod gpu;
mod process;
mod random;

pub use gpu::{Gpu, all_checks, poisoned, upload};
pub use process::{in_own_process, in_own_process_with, output_of_own_process, skip};
pub use random::Random;
