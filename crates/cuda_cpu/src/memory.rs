//! Memory that launches reuse: threads' stacks and blocks' shared memory.

use std::alloc::{self, Layout};
use std::io;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use corosensei::stack::{DefaultStack, StackPointer};

use crate::lock;

/// Twice a GPU's most, since a debug build's frames are larger.
const STACK_BYTES: usize = 1 << 20;
/// Each takes two mappings, and Linux allows a process 65,530.
pub const MAX_STACKS: usize = 1 << 14;
/// As on an H100.
pub const TILE: Layout = match Layout::from_size_align(227 << 10, 4096) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

pub static STACKS: Mutex<Vec<Stack>> = Mutex::new(Vec::new());
pub static TILES: Mutex<Vec<Bytes>> = Mutex::new(Vec::new());

/// Stacks start at different offsets in their pages, or their tops would share a few sets of the cache.
pub struct Stack(DefaultStack, usize);

impl Stack {
    pub fn take() -> io::Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let new = || {
            Ok(Self(DefaultStack::new(STACK_BYTES)?, MADE.fetch_add(1, Relaxed) % 64 * 7 % 64 * 64))
        };
        lock(&STACKS).pop().map_or_else(new, Ok)
    }
}

// SAFETY: the same stack and guard page, less under a page at its base.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        // Windows commits only the first page of a new stack.
        let offset = if cfg!(windows) { 0 } else { self.1 };
        StackPointer::new(self.0.base().get() - offset).expect("it is inside the stack")
    }

    fn limit(&self) -> StackPointer {
        self.0.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.0.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, limit: usize, guaranteed_bytes: usize) {
        self.0.update_teb_fields(limit, guaranteed_bytes);
    }
}

/// Aligned bytes, which start as zeros.
pub struct Bytes(NonNull<u8>, Layout);

// SAFETY: it owns the bytes, and lends them only as a raw pointer.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    pub fn new(layout: Layout) -> Self {
        let layout =
            Layout::from_size_align(layout.size().max(1), layout.align()).expect("it is small");
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        Self(start.unwrap_or_else(|| alloc::handle_alloc_error(layout)), layout)
    }

    pub fn take_tile() -> Self {
        lock(&TILES).pop().unwrap_or_else(|| Self::new(TILE))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start(), self.1) };
    }
}
