//! Writes a panic into the host's record, then traps.
//!
//! In a release build the compiler replaces each panic by a call of [`__warpsmith_report_site`],
//! and the handler is not linked. Nothing here may panic.

use core::fmt::{self, Write};
use core::panic::{Location, PanicInfo};

use cust_core::panic_record::{NO_SITE, PanicRecord, Text};

use crate::atomic::AtomicU32;
use crate::atomic::Ordering::Relaxed;
use crate::thread;

/// Set by the host when it loads the module.
#[unsafe(no_mangle)]
static mut __warpsmith_panic_record: *mut PanicRecord = core::ptr::null_mut();

/// In device memory, since a Jetson has no atomics that reach the host's.
static STATE: AtomicU32 = AtomicU32::new(FREE);
const FREE: u32 = 0;
const CLAIMED: u32 = 1;
const COMPLETE: u32 = 2;

/// How often a thread looks for the first one to finish, before its own trap ends them both.
const PATIENCE: u32 = 1 << 17;

unsafe extern "C" {
    safe fn __warpsmith_current_kernel() -> u32;
    #[link_name = "llvm.trap"]
    safe fn trap() -> !;
}

#[panic_handler]
fn format_and_report(info: &PanicInfo) -> ! {
    report(NO_SITE, info.location(), |record| {
        // First, so that the place gets out even if formatting panics in its turn.
        record.written = 1;
        write!(TextWriter(&mut record.message), "{}", info.message()).ok();
    })
}

#[unsafe(no_mangle)]
extern "C" fn __warpsmith_report_site(
    site: u32,
    a: u64,
    b: u64,
    c: u64,
    location: Option<&Location>,
) -> ! {
    report(site, location, |record| record.operands = [a, b, c])
}

#[inline(always)]
fn report(site: u32, location: Option<&Location>, fill: impl FnOnce(&mut PanicRecord)) -> ! {
    // SAFETY: only the host writes it, before any launch.
    let record = unsafe { __warpsmith_panic_record };
    if !record.is_null() {
        if STATE.fetch_max(CLAIMED, Relaxed) == FREE {
            // SAFETY: the host mapped a record there, and this thread alone has claimed it.
            let record = unsafe { &mut *record };
            (record.site, record.kernel) = (site, __warpsmith_current_kernel());
            record.block = thread::block_idx().to_array();
            record.thread = thread::thread_idx().to_array();
            if let Some(location) = location {
                (record.line, record.column) = (location.line(), location.column());
                TextWriter(&mut record.file).write_str(location.file()).ok();
            }
            fill(record);
            thread::system_fence();
            record.written = 1;
            thread::system_fence();
            STATE.store(COMPLETE, Relaxed);
        }
        // After the branch and not in its `else`: before sm_70 that could starve the writer.
        for _ in 0..PATIENCE {
            crate::__private::unroll::<1>();
            if STATE.load(Relaxed) == COMPLETE {
                break;
            }
        }
    }
    trap()
}

struct TextWriter<'a, const N: usize>(&'a mut Text<N>);

impl<const N: usize> Write for TextWriter<'_, N> {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let start = self.0.len;
        for (slot, byte) in self.0.bytes.iter_mut().skip(start as usize).zip(text.bytes()) {
            crate::__private::unroll::<1>();
            *slot = byte;
        }
        self.0.len = start.saturating_add(text.len() as u32);
        Ok(())
    }
}
