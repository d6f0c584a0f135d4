//! Runs the `bandwidth` kernels at the sizes that the profile's test uses, for `ncu` to count.

fn main() {
    emulator_tests::STRIDES.into_iter().for_each(emulator_tests::run_bandwidth);
}
