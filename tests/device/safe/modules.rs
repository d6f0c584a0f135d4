//! Each kernel is a module of its own, which is loaded when it is first launched.

use cust::Gpu;
use cust::error::CudaError;
use cust::gpu::Result;
use cust::graph::Graph;
use cust_core::embedded::{self, Embedded, Role};
use cust_core::manifest::Manifest;
use test_kernels::safe::fast_code::four_each;
use test_kernels::safe::launches::{self, offsets, step};
use test_support::{assert_refused, in_own_process};

use crate::RELEASE;

/// The PTX with some modules replaced by text that no driver takes.
fn with_broken(is_broken: impl Fn(&str, Role) -> bool) -> String {
    let (code, mut modules) = embedded::split(RELEASE);
    for module in &mut modules {
        if module.header.kernels.iter().any(|(name, _)| is_broken(name, module.header.role)) {
            *module = Embedded::new(module.header.clone(), Some(".version 6.0\n.target sm_53\n?"));
        }
    }
    embedded::join(code, &modules)
}

#[test]
fn a_launch_loads_only_the_entry_that_it_needs() -> Result {
    if !crate::launches_ptx() {
        return Ok(());
    }
    let gpu = Gpu::open(&with_broken(|name, role| name != "step" || role != Role::Unchecked))?;
    let (input, mut output) = (gpu.upload(&[1, 2])?, gpu.zeros(2)?);
    gpu.launch(step(&input, 3, &mut output))?;
    assert_eq!(output.to_vec()?, [4, 7]);
    assert_refused(gpu.launch(step(input.slice(..1), 3, &mut output)), "PTX");
    assert_refused(gpu.launch(four_each(&input, &mut output)), "PTX");
    assert_refused(gpu.preload(), "PTX");
    Ok(())
}

#[test]
fn without_its_modules_the_ptx_gives_the_same() -> Result {
    let gpu = Gpu::open(embedded::split(RELEASE).0)?;
    let (input, mut output) = (gpu.upload(&[1, 2])?, gpu.zeros(2)?);
    gpu.launch(step(&input, 3, &mut output))?;
    assert_eq!(output.to_vec()?, [4, 7]);
    gpu.launch(step(input.slice(..1), 3, &mut output))?;
    assert_refused(output.to_vec(), "the len is 1 but the index is 1");
    Ok(())
}

#[test]
fn a_constant_reaches_modules_that_load_before_and_after_it_is_set() -> Result {
    let (code, mut modules) = embedded::split(RELEASE);
    let is_wanted = |it: &Embedded| it.header.kernels.iter().all(|(name, _)| name == "offsets");
    modules.retain(is_wanted);
    for preloads in [false, true] {
        let gpu = Gpu::open(&embedded::join(code, &modules))?;
        gpu.set(&launches::OFFSET, &1)?;
        if preloads {
            gpu.preload()?;
        }
        gpu.set(&launches::other::OFFSET, &2)?;
        let mut both = gpu.zeros(1)?;
        gpu.launch(offsets(1, &mut both))?;
        assert_eq!(both.to_vec()?, [[1, 2]]);
        gpu.set(&launches::OFFSET, &3)?;
        gpu.launch(offsets(1, &mut both))?;
        assert_eq!(both.to_vec()?, [[3, 2]]);
    }
    Ok(())
}

#[test]
fn a_kernels_first_launch_can_be_recorded_or_captured() {
    let run = || -> Result {
        let gpu = Gpu::open(RELEASE)?;
        let (input, mut output) = (gpu.upload(&[1, 2, 3, 4, 5])?, gpu.zeros(4)?);
        let recorded = gpu.record(|recorder| recorder.launch(step(&input, 3, &mut output)))?;
        gpu.replay(&recorded)?;
        assert_eq!(output.to_vec()?, [4, 7, 10, 13]);

        // The second is not aligned, so it needs the other entry.
        let captured = Graph::capture::<CudaError>(gpu.stream(), || {
            gpu.launch(four_each(&input, &mut output)).unwrap();
            gpu.launch(four_each(input.slice(1..), &mut output)).unwrap();
            Ok(())
        });
        // SAFETY: the buffers outlive the wait, and nothing else uses them.
        unsafe { captured.unwrap().launch(gpu.stream()) }.unwrap();
        gpu.stream().synchronize().unwrap();
        assert_eq!(output.to_vec()?, [10, 17, 24, 31]);
        Ok(())
    };
    // Other tests' plain copies would invalidate the capture.
    in_own_process(|| run().unwrap());
}

#[test]
fn each_gpu_has_its_own_statics() -> Result {
    for ptx in [RELEASE, embedded::split(RELEASE).0, RELEASE] {
        let gpu = Gpu::open(ptx)?;
        let mut sum = gpu.zeros(1)?;
        gpu.set(&launches::OFFSET, &100)?;
        for _ in 0..2 {
            gpu.launch(launches::draw_tickets(&mut sum).threads(64))?;
            assert_eq!(sum.get(0)?, 4950, "the first launch draws all tickets");
        }
    }
    // The CPU device runs all other kernels as native code.
    for ptx in [RELEASE, crate::DEV] {
        let manifest = Manifest::from_ptx(ptx).unwrap().unwrap();
        let with_state = manifest.kernels.iter().filter(|it| it.has_state);
        assert_eq!(Vec::from_iter(with_state.map(|it| &it.name)), ["draw_tickets"]);
    }
    Ok(())
}
