//! One block of memory that kernels can address.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use memmap2::MmapRaw;

use super::table;

/// What the driver aligns and pads its allocations to.
const GRANULE: u64 = 512;
/// New memory starts with this many bytes of [`POISON`], so that nothing relies on zeros. The
/// rest stays untouched, so that a huge buffer costs only the pages that are used.
const POISONED_BYTES: u64 = 1 << 20;
const POISON: u8 = 0xcd;

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
    /// Host memory registered with `cuMemHostRegister`.
    Registered,
    /// From a kernel's `malloc`.
    Heap,
    Array,
    Variable(String),
    ManagedVariable(String),
    Constant(String),
}

impl Kind {
    pub fn is_host_accessible(&self) -> bool {
        matches!(self, Self::Managed | Self::Pinned | Self::Registered | Self::ManagedVariable(_))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device => f.write_str("device buffer"),
            Self::Managed => f.write_str("managed buffer"),
            Self::Pinned | Self::Registered => f.write_str("mapped host buffer"),
            Self::Heap => f.write_str("heap block"),
            Self::Array => f.write_str("array"),
            Self::Variable(name) | Self::ManagedVariable(name) => write!(f, "global `{name}`"),
            Self::Constant(name) => write!(f, "constant `{name}`"),
        }
    }
}

/// A limit on the total size of some allocations, and their current total.
#[derive(Default)]
pub struct Budget {
    pub limit: AtomicU64,
    pub used: AtomicU64,
}

pub struct Request {
    pub kind: Kind,
    pub size: u64,
    pub align: u64,
    /// The context that it belongs to.
    pub owner: usize,
    pub budget: Option<Arc<Budget>>,
    /// Whether to record which bytes have been written.
    pub tracked: bool,
}

pub struct Allocation {
    pub address: u64,
    pub size: u64,
    /// The size with the padding that a GPU lets a kernel access without a fault.
    pub padded_size: u64,
    pub host: *mut u8,
    pub kind: Kind,
    pub owner: usize,
    pub freed: AtomicBool,
    /// Managed memory that is attached to the host, on a board whose kernels then cannot use it.
    pub is_host_only: AtomicBool,
    /// For each byte, whether anything has written it.
    pub written: Option<Box<[AtomicU8]>>,
    pub(super) budget: Option<Arc<Budget>>,
    storage: Option<(*mut u8, Layout)>,
    _mapping: Option<MmapRaw>,
}

// SAFETY: the bytes are only reached through raw pointers. Threads race on them only where the
// emulated program does, and then each read still yields some integer.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Allocates memory and enters it in the table, unless there is no room.
    pub fn new(request: Request) -> Option<Arc<Self>> {
        Self::with_address(request, false)
    }

    /// Like `new`. If `is_real`, even device memory has the address of its bytes.
    pub fn with_address(request: Request, is_real: bool) -> Option<Arc<Self>> {
        let Request { kind, size, align, owner, budget, tracked } = request;
        let granule = if kind == Kind::Heap { 16 } else { GRANULE };
        let (padded_size, align) =
            (size.max(1).checked_next_multiple_of(granule)?, align.max(granule));
        let fits = |budget: &Budget, used: u64| {
            used.checked_add(padded_size).filter(|&total| total <= budget.limit.load(Relaxed))
        };
        if let Some(budget) = &budget {
            fits(budget, budget.used.load(Relaxed))?;
        }
        // A small alignment lets the system hand out zero pages lazily; we align by hand.
        let layout =
            Layout::from_size_align(padded_size.checked_add(align)?.try_into().ok()?, 16).ok()?;
        // SAFETY: the size is not zero.
        let storage = Some(unsafe { alloc_zeroed(layout) }).filter(|start| !start.is_null())?;
        let host = storage.wrapping_add(storage.align_offset(align as usize));
        let mut allocation = Self::at(host, size, kind, owner);
        (allocation.padded_size, allocation.storage) = (padded_size, Some((storage, layout)));
        if !is_real && !allocation.kind.is_host_accessible() {
            allocation.address = super::reserve(&allocation.kind, padded_size, align)?;
        }
        if matches!(allocation.kind, Kind::Device | Kind::Heap) {
            // SAFETY: the range lies inside the new storage.
            unsafe { host.write_bytes(POISON, padded_size.min(POISONED_BYTES) as usize) };
        }
        if tracked {
            let flags = Box::into_raw(vec![0u8; padded_size as usize].into_boxed_slice());
            // SAFETY: `AtomicU8` has the layout of `u8`.
            allocation.written = Some(unsafe { Box::from_raw(flags as *mut [AtomicU8]) });
        }
        if let Some(budget) = &budget {
            budget.used.fetch_update(Relaxed, Relaxed, |used| fits(budget, used)).ok()?;
        }
        allocation.budget = budget;
        table::insert(allocation)
    }

    /// Enters the host's own memory in the table, unless some of it already is.
    ///
    /// # Safety
    ///
    /// The memory must stay valid until it is released and no kernel or copy uses it.
    pub unsafe fn register(host: *mut u8, size: u64, owner: usize) -> Option<Arc<Self>> {
        table::insert(Self::at(host, size, Kind::Registered, owner))
    }

    /// Enters a mapped file in the table as device memory, unless there is no room.
    #[cfg_attr(not(unix), allow(dead_code))]
    pub fn import(mapping: MmapRaw, owner: usize, is_real: bool) -> Option<Arc<Self>> {
        let mut allocation =
            Self::at(mapping.as_mut_ptr(), mapping.len() as u64, Kind::Device, owner);
        if !is_real {
            allocation.address = super::reserve(&allocation.kind, allocation.size, GRANULE)?;
        }
        allocation._mapping = Some(mapping);
        table::insert(allocation)
    }

    fn at(host: *mut u8, size: u64, kind: Kind, owner: usize) -> Self {
        let (address, freed) = (host as u64, AtomicBool::new(false));
        Self {
            address,
            size,
            padded_size: size,
            host,
            kind,
            owner,
            freed,
            is_host_only: AtomicBool::new(false),
            written: None,
            budget: None,
            storage: None,
            _mapping: None,
        }
    }

    pub fn contains(&self, offset: u64, size: u64) -> bool {
        offset.checked_add(size).is_some_and(|end| end <= self.size)
    }

    /// Copies `bytes` to `offset`, if they fit.
    #[must_use]
    pub fn write(&self, offset: u64, bytes: &[u8]) -> bool {
        let fits = self.contains(offset, bytes.len() as u64);
        if fits {
            // SAFETY: the range was just checked.
            unsafe { self.host.add(offset as usize).copy_from(bytes.as_ptr(), bytes.len()) };
            self.mark_written(offset, bytes.len() as u64);
        }
        fits
    }

    /// Fills `bytes` from `offset`, if there are that many.
    #[must_use]
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> bool {
        let fits = self.contains(offset, bytes.len() as u64);
        if fits {
            // SAFETY: the range was just checked.
            unsafe { self.host.add(offset as usize).copy_to(bytes.as_mut_ptr(), bytes.len()) };
        }
        fits
    }

    /// The flags for a range of bytes, if this allocation keeps any.
    pub fn written_flags(&self, offset: u64, size: u64) -> Option<&[AtomicU8]> {
        Some(&self.written.as_ref()?[offset as usize..][..size as usize])
    }

    pub fn mark_written(&self, offset: u64, size: u64) {
        self.written_flags(offset, size)
            .into_iter()
            .flatten()
            .for_each(|flag| flag.store(1, Relaxed));
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of {} bytes at {:#x}", self.kind, self.size, self.address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some((storage, layout)) = self.storage {
            // SAFETY: `new` allocated it with this layout.
            unsafe { dealloc(storage, layout) };
        }
    }
}
