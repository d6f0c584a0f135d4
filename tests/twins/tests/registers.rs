//! Holds the twins' speed without a GPU: what ptxas makes of each must stay within recorded bounds.

use cuda_builder::tooling::{self, KernelUsage};
use cuda_builder::{CudaBuilder, NvvmArch, PanicReports};

/// Registers and stack bytes for an H100, as they were when `docs/performance.md` was measured.
/// None spills. The stack is for the panic report, and is touched only by a panic.
const BOUNDS: [(&str, u32, u32); 1] = [("black_scholes", 0, 0)];

/// What an H100's driver would make of the PTX that the benchmark embeds.
fn usage(reports: PanicReports) -> Option<Vec<KernelUsage>> {
    let folder = tempfile::tempdir().unwrap();
    let builder = CudaBuilder::new("kernels").arch(NvvmArch::Compute53).panic_reports(reports);
    let ptx = builder.copy_to(folder.path().join("twins.ptx")).build().unwrap();
    let has_libdevice = tooling::find_libdevice().unwrap().is_some();
    let assembled = tooling::assemble(&ptx, "sm_90").unwrap().filter(|_| has_libdevice);
    if assembled.is_none() {
        test_support::skip("it needs ptxas and libdevice; `cargo xtask test` fetches them");
    }
    Some(assembled?.kernels)
}

#[test]
fn registers_spills_and_stack_stay_within_their_bounds() {
    let Some(kernels) = usage(PanicReports::Brief) else { return };
    assert_eq!(kernels.len(), BOUNDS.len());
    let is_over = |found: &&KernelUsage| {
        let (_, registers, stack) = BOUNDS.iter().find(|(name, ..)| *name == found.name).unwrap();
        found.registers > *registers || found.stack_bytes > *stack || found.spilled_bytes > 0
    };
    let over: Vec<_> = kernels.iter().filter(is_over).collect();
    assert!(over.is_empty(), "{over:#?}");
}

#[test]
fn a_panic_report_costs_at_most_two_registers_more_than_a_trap() {
    let Some((reporting, trapping)) = usage(PanicReports::Brief).zip(usage(PanicReports::Off))
    else {
        return;
    };
    let mut over: Vec<_> = reporting.iter().zip(&trapping).collect();
    over.retain(|(reporting, trapping)| reporting.registers > trapping.registers + 2);
    assert!(over.is_empty(), "{over:#?}");
}
