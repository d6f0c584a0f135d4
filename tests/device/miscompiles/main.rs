//! Code that LLVM or ptxas once compiled wrongly gives the CPU's answer, and needs its workaround.

mod exhaustive;

use cust::prelude::*;
use test_kernels::miscompiles::case::{Case, Input, Output};
use test_kernels::miscompiles::{CASES, call_results};
use test_support::{Gpu, Random, in_own_process_with, poisoned, ptx, run, skip, upload};

struct Build {
    name: &'static str,
    capability: (u32, u32),
    ptx: &'static str,
    without_workarounds: &'static str,
}

macro_rules! builds {
    ($($name:literal $capability:expr),*) => {
        [$(Build {
            name: $name,
            capability: $capability,
            ptx: ptx!("miscompiles_", $name),
            without_workarounds: ptx!("miscompiles_", $name, "_without"),
        }),*]
    };
}

fn device() -> Device {
    cust::init(CudaFlags::empty()).unwrap();
    Device::get_device(0).unwrap()
}

/// Those that the device runs.
fn builds() -> impl Iterator<Item = Build> {
    let all = builds!("default"(5, 3), "sm_90"(9, 0), "dev"(9, 0));
    all.into_iter().filter(|build| build.capability <= device().compute_capability().unwrap())
}

fn cases() -> impl Iterator<Item = &'static Case> {
    CASES.iter().copied().flatten()
}

fn inputs(case: &Case) -> Vec<Input> {
    let example =
        |words: &&[i128]| std::array::from_fn(|i| words.get(i).map_or(0, |&it| it as u64));
    let random = Random::new(1).vec(2000, |random| [(); 8].map(|()| random.awkward_bits()));
    case.examples.iter().map(example).chain(random).collect()
}

/// The first input for which the device does not give the CPU's output.
fn difference(gpu: &Gpu, case: &Case) -> Option<String> {
    let inputs = inputs(case);
    let (on_device, outputs) = (upload(&inputs), poisoned::<Output>(inputs.len()));
    let blocks = inputs.len().div_ceil(64) as u32;
    let (from, to) = (on_device.as_device_ptr(), outputs.as_device_ptr());
    if let Err(report) = run!(gpu, case.name, blocks, 64; from, inputs.len(), to) {
        return Some(report.to_string());
    }
    inputs.iter().zip(outputs.as_host_vec().unwrap()).find_map(|(&input, found)| {
        let right = (case.on_cpu)(input);
        (found != right).then(|| format!("{input:x?} gives {found:x?}, and on the CPU {right:x?}"))
    })
}

#[test]
fn each_case_gives_the_answer_of_the_cpu() {
    let mut differences = String::new();
    for build in builds() {
        let gpu = Gpu::load(build.ptx);
        for case in cases() {
            let found = difference(&gpu, case);
            differences.extend(found.map(|it| format!("\n{} ({}): {it}", case.name, build.name)));
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// `cargo xtask workarounds` collects these lines.
fn is_needed(pass: &str) {
    println!("\nneeded: {pass}");
}

/// If this fails after an upgrade of LLVM or the driver, the workaround may no longer be needed.
#[test]
fn each_workaround_is_needed() {
    if device().compute_capability().unwrap() != (9, 0) {
        return skip("the bugs were seen on sm_90");
    }
    let is_emulated = device().is_emulated();
    let mut passing = Vec::new();
    for case in cases() {
        let Some(pass) = case.needs.or(case.needs_on_gpu.filter(|_| !is_emulated)) else {
            continue;
        };
        // A wrong kernel may fault, which ends the process's use of the device.
        let output = in_own_process_with(case.name, &[("WARPSMITH_JIT_OPT_LEVEL", "4")], || {
            let fails = |it: Build| difference(&Gpu::load(it.without_workarounds), case).is_some();
            println!("fails: {}", builds().any(fails));
        });
        // Only the emulator checks accesses to the byte. Behind the table may lie another kernel's copy.
        let can_see = is_emulated
            || !["swap_of_a_static_byte", "sum_cut_to_a_signed_byte"].contains(&case.name);
        match output.filter(|_| can_see) {
            Some(output) if output.contains("fails: false") => passing.push((case.name, pass)),
            Some(_) => is_needed(pass),
            None => {}
        }
    }
    assert!(passing.is_empty(), "these pass without their workaround: {passing:?}");
}

/// The same for the bugs that show only in the code of another workaround.
#[test]
fn bool_loads_and_signed_bytes_are_needed() {
    let gpu = Gpu::load(ptx!("miscompiles_with_some"));
    let fails = |name| difference(&gpu, cases().find(|it| it.name == name).unwrap()).is_some();
    assert!(fails("flags_from_two_calls"));
    is_needed("bool_loads");
    let is_optimised = std::env::var("WARPSMITH_JIT_OPT_LEVEL").ok().is_none_or(|it| it == "4");
    if device().is_emulated() || device().compute_capability().unwrap() != (9, 0) || !is_optimised {
        return skip("the other bug was seen in optimised machine code for sm_90");
    }
    assert!(fails("byte_that_is_extended_twice"));
    is_needed("signed_bytes");
}

fn call_results_are_right(ptx: &'static str) -> bool {
    let (gpu, rows) = (Gpu::load(ptx), poisoned::<[u64; 15]>(256));
    run!(gpu, "results_of_earlier_calls", 1, 256; rows.as_device_ptr(), rows.len()).unwrap();
    rows.as_host_vec().unwrap().into_iter().eq((0..=u8::MAX).map(call_results::find_row))
}

#[test]
fn the_result_of_a_call_outlives_later_calls() {
    for build in builds() {
        assert!(call_results_are_right(build.ptx), "{}", build.name);
    }
}

#[test]
fn a_bug_of_ptxas_goes_with_its_optimiser() {
    if device().is_emulated() || device().compute_capability().unwrap() != (9, 0) {
        return skip("the bug was seen in machine code for sm_90");
    }
    for (level, is_right) in [("4", false), ("0", true)] {
        in_own_process_with(level, &[("WARPSMITH_JIT_OPT_LEVEL", level)], || {
            assert_eq!(call_results_are_right(ptx!("miscompiles_sm_90_without")), is_right);
        });
    }
    is_needed("return_registers");
}

#[test]
fn an_unknown_optimisation_level_is_refused() {
    in_own_process_with("", &[("WARPSMITH_JIT_OPT_LEVEL", "off")], || {
        let _context = cust::quick_init().unwrap();
        Module::from_ptx(ptx!("miscompiles_default"), &[]).unwrap_err();
        assert!(cust::error::last_report().unwrap().to_string().contains("it must be 0 to 4"));
    });
}

#[test]
fn a_copy_of_a_parameter_has_its_values() {
    let copy = |ptx| {
        let (gpu, table) = (Gpu::load(ptx), [-3i16, 1, 4, 1, 5, 9, 2]);
        let out = poisoned::<[i16; 7]>(1);
        run!(gpu, "copy_of_a_parameter", 1, 256; table, out.as_device_ptr(), 1usize).ok()?;
        out.as_host_vec().ok()?.pop()
    };
    let right = Some([3, 1, 4, 1, 5, 9, 2]);
    for build in builds() {
        assert_eq!(copy(build.ptx), right, "{}", build.name);
        if build.name == "dev" {
            in_own_process_with("", &[], || assert_ne!(copy(build.without_workarounds), right));
            is_needed("local_copies");
        }
    }
}

/// A run would need 16 GiB, so this reads the PTX.
#[test]
fn words_4_gib_apart_are_both_loaded() {
    let loads = |ptx: &str| {
        let (_, kernel) = ptx.split_once(".entry words_4_gib_apart(").unwrap();
        kernel.split_once("\n}\n").unwrap().0.matches("ld.global").count()
    };
    assert_eq!(loads(ptx!("miscompiles_default")), 2);
    assert!(loads(ptx!("miscompiles_default_without")) < 2);
    is_needed("extended_indices");
}

#[test]
fn inline_assembly_is_not_rewritten() {
    for build in builds() {
        let (gpu, out) = (Gpu::load(build.ptx), poisoned::<u32>(1));
        run!(gpu, "own_assembly", 1, 1; 0xf0_0000_000f_u64, out.as_device_ptr()).unwrap();
        assert_eq!(out.as_host_vec().unwrap(), [0xff], "{}", build.name);
    }
}
