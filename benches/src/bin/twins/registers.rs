//! Holds the twins' speed without a GPU: what ptxas makes of each must stay within recorded bounds.

use std::fs;

use cuda_builder::tooling::{self, KernelUsage};
use cuda_builder::{CudaBuilder, NvvmArch, PanicReports};
use cust_core::embedded::{self, Embedded, Role};

/// Registers, bytes of stack and bytes spilled for an H100. 56 bytes of stack are for the panic
/// report, and only a panic touches them.
const BOUNDS: [(&str, u32, u32, u32); 56] = [
    ("back_project", 27, 56, 0),
    ("bfs_level", 16, 56, 0),
    ("bilateral", 32, 0, 0),
    ("black_scholes", 21, 0, 0),
    ("box_overlaps", 30, 0, 0),
    ("cast_rays", 20, 0, 0),
    ("census", 32, 0, 0),
    ("cloud_in_cell", 32, 0, 0),
    ("conv_layer", 30, 0, 0),
    ("covariance", 32, 0, 0),
    ("crc32", 22, 0, 0),
    ("cross_entropy", 28, 0, 0),
    ("csr_times_vector", 32, 56, 0),
    ("depth_normals", 26, 0, 0),
    ("doitgen", 32, 0, 0),
    ("edit_distance", 135, 56, 0),
    ("eliminate", 14, 0, 0),
    ("fast_corners", 32, 0, 0),
    ("fdtd", 18, 0, 0),
    ("floyd_warshall", 14, 0, 0),
    ("forward_kinematics", 26, 88, 0),
    ("gesummv", 31, 0, 0),
    ("harris", 32, 0, 0),
    ("hash_lookup", 18, 0, 0),
    ("histogram", 26, 56, 0),
    ("hotspot", 24, 0, 0),
    ("kmeans_assign", 32, 0, 0),
    ("lattice_boltzmann", 47, 0, 0),
    ("lennard_jones", 32, 64, 4),
    ("likelihood", 32, 56, 0),
    ("match_descriptors", 36, 0, 0),
    ("matmul_naive", 32, 0, 0),
    ("matmul_registers", 126, 0, 0),
    ("matmul_tiled", 32, 0, 0),
    ("median_filter", 28, 0, 0),
    ("mri_q", 30, 32, 0),
    ("n_body", 32, 0, 0),
    ("normal_equations", 60, 0, 0),
    ("pathfinder", 18, 0, 0),
    ("ray_tracer", 38, 56, 0),
    ("reduction", 26, 56, 0),
    ("resize", 30, 56, 0),
    ("scan", 24, 56, 0),
    ("search_sorted", 16, 0, 0),
    ("sha256", 114, 0, 0),
    ("sin_and_exp", 25, 32, 0),
    ("skinning", 40, 0, 0),
    ("srad", 21, 0, 0),
    ("stencil_3d", 32, 56, 0),
    ("stencil_5x5", 32, 0, 0),
    ("stereo_sad", 40, 0, 0),
    ("syrk", 30, 0, 0),
    ("transpose", 32, 56, 0),
    ("tridiagonal", 56, 56, 0),
    ("vector_add", 12, 0, 0),
    ("voxel_hash", 19, 0, 0),
];

/// What an H100's driver would make of the entries that the benchmark starts.
fn usage(reports: PanicReports) -> Option<Vec<KernelUsage>> {
    let builder = CudaBuilder::new("kernels").arch(NvvmArch::Compute53).panic_reports(reports);
    let file = builder.build_args(&["--features", "twins"]).build().unwrap();
    let mut modules = embedded::split(&fs::read_to_string(&file).unwrap()).1;
    modules.retain(|it| it.header.role == Role::Unchecked);
    let (folder, has_libdevice) =
        (tempfile::tempdir().unwrap(), tooling::find_libdevice().unwrap());
    let assemble = |module: Embedded| {
        let file = folder.path().join("module.ptx");
        fs::write(&file, module.ptx().unwrap().unwrap()).unwrap();
        Some(tooling::assemble(&file, "sm_90").unwrap()?.kernels.remove(0))
    };
    let mut kernels: Option<Vec<_>> = modules.into_iter().map(assemble).collect();
    // The `unsafe` ones have only their named entry.
    if let Some((kernels, all)) = kernels.as_mut().zip(tooling::assemble(&file, "sm_90").unwrap()) {
        let names = Vec::from_iter(kernels.iter().map(|it| it.name.clone()));
        kernels.extend(all.kernels.into_iter().filter(|it| !names.contains(&it.name)));
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
    }
    kernels.filter(|_| has_libdevice.is_some()).or_else(|| {
        test_support::skip_missing_tool(
            "it needs ptxas and libdevice; `cargo xtask test` fetches them",
        );
        None
    })
}

#[test]
fn registers_spills_and_stack_stay_within_their_bounds() {
    let Some(kernels) = usage(PanicReports::Brief) else { return };
    assert_eq!(kernels.len(), BOUNDS.len(), "{kernels:?}");
    let is_over = |found: &&KernelUsage| {
        let &(_, registers, stack, spilled) =
            BOUNDS.iter().find(|(name, ..)| *name == found.name).unwrap();
        found.registers > registers || found.stack_bytes > stack || found.spilled_bytes > spilled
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
    // `docs/performance.md` states the known misses, which do not lower the occupancy.
    let allowed = |name: &str| match name {
        "scan" => 10,
        "likelihood" => 16,
        _ => 2,
    };
    over.retain(|(reporting, trapping)| {
        reporting.registers > trapping.registers + allowed(&reporting.name)
    });
    assert!(over.is_empty(), "{over:#?}");
}
