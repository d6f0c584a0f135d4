//! Runs the `bandwidth` kernels at the sizes that the profile's test uses, for `ncu` to count:
//!
//! ```sh
//! ncu --metrics l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum,\
//! l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum,\
//! l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum traffic
//! ```

fn main() {
    emulator_tests::STRIDES.into_iter().for_each(emulator_tests::run_bandwidth);
}
