//! The driver's C functions, by subject.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod arguments;
mod attributes;
mod context;
mod copy;
mod device;
#[cfg(unix)]
mod external;
mod image;
mod launch;
mod memory;
mod module;
mod stream;
mod tensor_map;

use std::cell::Cell;
use std::ffi::c_void;

use crate::error::{Error, Result};
use crate::settings::Platform;

pub struct Entry {
    /// Its exported name, and any others for the same function.
    names: &'static [(&'static str, u32)],
    address: *const c_void,
}

/// Defines C functions and lists them in `ENTRIES`. A name may be followed by `@` and the first
/// driver version that has it. A body returns a `Result`, which becomes the result code.
macro_rules! entries {
    ($(
        fn $name:ident $(@ $since:literal)? $(| $alias:ident $(@ $alias_since:literal)?)*
            ($($argument:ident: $type:ty),* $(,)?) $body:block
    )+) => {
        $(unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            $crate::api::to_result_code(&mut || $body)
        })+

        pub const ENTRIES: &[$crate::api::Entry] = &[$($crate::api::Entry {
            names: &[
                (stringify!($name), 0 $(+ $since)?),
                $((stringify!($alias), 0 $(+ $alias_since)?),)*
            ],
            address: $name as *const std::ffi::c_void,
        }),+];
    };
}
use entries;

thread_local! {
    static REPORT: Cell<Option<Box<str>>> = const { Cell::new(None) };
}

pub fn to_result_code(body: &mut dyn FnMut() -> Result) -> u32 {
    let Err(error) = Error::catch(body) else { return 0 };
    // A thread that is ending has no use for the report.
    _ = REPORT.try_with(|report| report.set(Some(error.report)));
    error.code as u32
}

unsafe extern "C" fn warpsmithEmulatorTakeReport(buffer: *mut u8, capacity: usize) -> usize {
    let take = |slot: &Cell<Option<Box<str>>>| {
        let report = slot.take().unwrap_or_default();
        let length = report.len();
        if !buffer.is_null() {
            // SAFETY: the caller provides `capacity` bytes.
            unsafe { buffer.copy_from(report.as_ptr(), length.min(capacity)) };
        }
        slot.set((buffer.is_null() || length > capacity).then_some(report));
        length
    };
    REPORT.try_with(take).unwrap_or(0)
}

const TABLES: &[&[Entry]] = &[
    context::ENTRIES,
    copy::ENTRIES,
    device::ENTRIES,
    #[cfg(unix)]
    external::ENTRIES,
    image::ENTRIES,
    launch::ENTRIES,
    memory::ENTRIES,
    module::ENTRIES,
    stream::ENTRIES,
    tensor_map::ENTRIES,
    &[Entry {
        names: &[("warpsmithEmulatorTakeReport", 0)],
        address: warpsmithEmulatorTakeReport as _,
    }],
];

pub fn lookup(name: &str) -> Option<*const c_void> {
    // If the settings are invalid, offer every function, so that `cuInit` can report the error.
    let driver = Platform::get().map_or(u32::MAX, |platform| platform.board.driver);
    let offers =
        |entry: &&Entry| entry.names.iter().any(|&(own, since)| own == name && since <= driver);
    TABLES.iter().copied().flatten().find(offers).map(|entry| entry.address)
}
