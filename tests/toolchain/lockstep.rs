//! A loop that waits for a thread of its own warp, which never ends where warps run in lockstep.

use test_support::{Gpu, in_own_process_with, run, upload};

use crate::scratch::Scratch;

const SPIN_LOCK: &str = "use core::sync::atomic::{AtomicU32, Ordering::*};
#[cuda_std::kernel]
pub unsafe fn count(words: &[AtomicU32; 2]) {
    let [lock, counter] = words;
    while lock.swap(1, Acquire) == 1 {}
    counter.store(counter.load(Relaxed) + 1, Relaxed);
    lock.store(0, Release);
}";

fn count(ptx: &str) -> Result<u32, String> {
    let (gpu, words) = (Gpu::load(ptx), upload(&[0u32; 2]));
    run!(gpu, "count", 1, 32; words.as_device_ptr()).map_err(|report| report.to_string())?;
    Ok(words.as_host_vec().unwrap()[1])
}

#[test]
fn a_spin_lock_gets_a_warning_at_its_line_before_sm_70() {
    let kernels = Scratch::new(SPIN_LOCK);
    let printed = kernels.build_ptx(&["--arch", "sm_62"]);
    assert!(printed.contains("warning: this loop never ends before sm_70"), "{printed}");
    assert!(printed.contains("src/lib.rs:5:"), "{printed}");
    let printed = kernels.build_ptx(&["--arch", "sm_70"]);
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn a_loop_on_compare_and_swap_gets_the_warning_only_if_it_can_wait() {
    let swap = "word.compare_exchange(old, new, Acquire, Relaxed)";
    let retry = format!("match {swap} {{ Ok(_) => break, Err(found) => old = found }}");
    let reload = "old = word.load(Relaxed);";
    let on_found = format!(
        "let (Ok(found) | Err(found)) = {swap}; match found {{ 0 | 2 | 5 => {{}}, _ => break }}"
    );
    let until_done =
        format!("while {swap}.is_err() {{ if done.load(Relaxed) == 1 {{ continue 'again }} }}");
    let loops = [
        (false, format!("loop {{ let new = old * 3; {retry} }}")),
        (false, format!("while old < new {{ {retry} }}")),
        (false, format!("loop {{ {reload} if old >= new || {swap}.is_ok() {{ break }} }}")),
        (false, "_ = word.fetch_update(Acquire, Relaxed, |it| it.checked_sub(new));".into()),
        (true, format!("while {swap}.is_err() {{}}")),
        (true, format!("loop {{ {reload} if old < new && {swap}.is_ok() {{ break }} }}")),
        (true, format!("loop {{ {reload} if {swap}.is_ok() && old < new {{ break }} }}")),
        (true, format!("loop {{ {reload} {on_found} }}")),
        (true, format!("loop {{ {on_found} old = found }}")),
        (true, format!("'again: loop {{ {reload} {until_done} break }}")),
    ];
    let mut source =
        "#![allow(unused)] use core::sync::atomic::{AtomicU32, Ordering::*};\n".to_owned();
    for (n, (_, code)) in loops.iter().enumerate() {
        source += &format!(
            "#[cuda_std::kernel] pub unsafe fn loop_{n}(word: &AtomicU32, done: &AtomicU32, new: u32) \
             {{ let mut old = word.load(Relaxed); {code} done.store(1, Release) }}\n"
        );
    }
    let printed = Scratch::new(&source).build_ptx(&["--arch", "sm_62"]);
    for (n, (can_wait, code)) in loops.iter().enumerate() {
        assert_eq!(
            printed.contains(&format!("in kernel `loop_{n}`")),
            *can_wait,
            "{code}\n{printed}"
        );
    }
}

#[test]
fn a_spin_lock_ends_unless_the_module_runs_in_lockstep() {
    let ptx = || {
        let kernels = Scratch::new(SPIN_LOCK);
        kernels.build_ptx(&[]);
        kernels.read("out")
    };
    let on = |board| [("WARPSMITH_BOARD", board), ("WARPSMITH_DEADLOCK_MS", "100")];
    let hangs = |ptx: &str| assert!(count(ptx).unwrap_err().contains("cannot wait for each other"));
    in_own_process_with("tx2", &on("tx2"), || hangs(&ptx()));
    in_own_process_with("h100", &on("h100"), || {
        let ptx = ptx();
        assert_eq!(count(&ptx), Ok(32));
        // Without the manifest the host leaves the target as it is.
        hangs(&ptx.replace("// warpsmith-manifest", "//"));
    });
}
