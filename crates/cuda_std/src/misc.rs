//! Clocks and hooks for tools.

use crate::gpu_only;

/// Stops in the debugger. With none attached, the kernel fails.
#[gpu_only]
#[inline(always)]
pub fn breakpoint() {
    // SAFETY: touches no memory.
    unsafe { asm!("brkpt;") };
}

/// Adds one to a profiler's counter.
///
/// # Panics
///
/// If `counter` is above 7; the others are reserved.
#[gpu_only]
#[inline(always)]
#[track_caller]
pub fn profiler_counter(counter: u32) {
    macro_rules! events {
        ($($number:literal)*) => {
            match counter {
                // SAFETY: touches no memory.
                $($number => unsafe { asm!(concat!("pmevent ", $number, ";"), options(nomem, nostack)) },)*
                _ => panic!("there is no profiler counter {counter}; use 0 to 7"),
            }
        };
    }
    events!(0 1 2 3 4 5 6 7)
}

/// The cycle counter of this thread's multiprocessor.
#[gpu_only]
#[inline(always)]
pub fn clock() -> u64 {
    volatile_register!("clock64" as u64 in reg64)
}
