//! Copies between memory spaces, and atomics on less than a word.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU16};

use cuda_std::prelude::*;

/// Memory for eight words that is shared memory on the device, where each thread has its own.
#[inline(always)]
fn with_shared<R>(words: [u64; 8], work: impl FnOnce(*mut u64) -> R) -> R {
    #[cfg(target_os = "cuda")]
    // SAFETY: blocks have at most 64 threads.
    let own = unsafe {
        cuda_std::shared_array![[u64; 8]; 64].add(cuda_std::thread::thread_idx_x() as usize)
    };
    #[cfg(not(target_os = "cuda"))]
    let own: *mut [u64; 8] = &mut [0; 8];
    // SAFETY: no other thread uses it.
    unsafe { own.write(words) };
    work(own.cast())
}

cases! {
    #[needs(copies_between_spaces)]
    fn copy_from_shared_to_local(words: [u64; 8]) -> [u64; 8] {
        let (mut local, len) = ([0; 8], words[0] as usize % 9);
        // SAFETY: both have eight words.
        with_shared(words, |shared| unsafe { core::ptr::copy(shared, (&raw mut local).cast(), len) });
        local
    }

    fn copy_from_local_to_shared(words: [u64; 8]) -> [u64; 8] {
        // SAFETY: both have eight words.
        with_shared([0; 8], |shared| unsafe {
            core::ptr::copy((&raw const words).cast(), shared, words[0] as usize % 9);
            shared.cast::<[u64; 8]>().read()
        })
    }

    fn flags_from_two_calls(x: u64, y: u64) -> u64 {
        let (first, second) = (has_bit(x, y), has_bit(y, x));
        (x.rotate_left(32) ^ u64::from(first)).wrapping_mul(y | 1).rotate_left(32) ^ u64::from(second)
    }

    fn carries_from_two_calls(x: u64, y: u64) -> [u64; 4] {
        let ((a, first), (b, second)) = (carried_sum(x, y), carried_sum(y, y));
        [a, first.into(), b, second.into()]
    }

    #[needs(subword_atomics)]
    fn swap_of_a_static_byte(x: u16) -> (bool, u16) {
        static FLAG: AtomicBool = AtomicBool::new(false);
        static SHORTS: [AtomicU16; 3] = [const { AtomicU16::new(0) }; 3];
        (FLAG.swap(false, Relaxed), SHORTS[usize::from(x % 3)].fetch_min(x, Relaxed))
    }
}

#[inline(never)]
fn has_bit(bits: u64, index: u64) -> bool {
    bits >> (index % 64) & 1 == 1
}

#[inline(never)]
fn carried_sum(x: u64, y: u64) -> (u64, bool) {
    x.overflowing_add(y)
}

#[inline(never)]
fn negate_first(table: &mut [i16; 7]) {
    table[0] = table[0].wrapping_neg();
}

#[inline(never)]
fn changed(mut table: [i16; 7]) -> [i16; 7] {
    negate_first(&mut table);
    table
}

#[cuda_std::kernel]
fn copy_of_a_parameter(table: [i16; 7], out: Out<[i16; 7]>) {
    for (_, out) in out {
        *out = changed(table);
    }
}

#[cfg(target_os = "cuda")]
#[cuda_std::kernel]
unsafe fn own_assembly(x: u64, out: *mut u32) {
    let low: u32;
    // SAFETY: arithmetic on registers, and one thread runs.
    unsafe {
        cuda_std::asm!(
            "{{ .reg .b32 tmp; mov.b64 {{tmp, {0}}}, {1}; xor.b32 {0}, {0}, tmp; }}",
            out(reg32) low,
            in(reg64) x,
        );
        out.write(low);
    }
}
