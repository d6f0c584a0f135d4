//! The record into which a stream's kernels write their first panic.

use std::mem::offset_of;
use std::ptr;

use cust_core::panic_record::{PanicRecord, STREAMS_SYMBOL, StreamList, StreamNode};
use cust_core::panic_report::PanicReport;

use super::Result;
use super::modules::Modules;
use super::storage::Allocation;
use crate::core::memory::registry::Kind;
use crate::core::module::Module;
use crate::core::stream::Stream;
use crate::core::unordered;
use crate::error::{ErrorReport, KernelPanic};

/// No kernel that can panic may be running when it is dropped.
pub struct StreamRecord {
    node: Allocation,
    record: Allocation,
    /// For kernels that run as native code.
    #[cfg(feature = "cpu")]
    pub native: std::sync::Arc<cuda_cpu::Record>,
}

impl StreamRecord {
    /// Appends a record for the new `stream` to the linked list that ends in `last`. The stream's
    /// context must be current.
    pub fn new(stream: &Stream, last: Option<&Self>) -> Result<Self> {
        let node = Allocation::new::<StreamNode>(Kind::Device, 1)?;
        let record = Allocation::new::<PanicRecord>(Kind::Pinned, 1)?;
        #[cfg(feature = "cpu")]
        let written = record.address as usize + offset_of!(PanicRecord, written);
        let this = Self {
            node,
            record,
            #[cfg(feature = "cpu")]
            // SAFETY: no kernel runs once the record is dropped.
            native: unsafe { cuda_cpu::Record::new(written as *mut u32) }.into(),
        };
        // SAFETY: just allocated.
        unsafe { this.record().write_bytes(0, 1) };
        let node = StreamNode { state: 0, record: this.record(), next: ptr::null_mut() };
        // SAFETY: no launch reads either place before this stream's first.
        unsafe {
            write(stream, this.node.address, &node)?;
            if let Some(last) = last {
                write(
                    stream,
                    last.node.address + offset_of!(StreamNode, next) as u64,
                    &this.node.address,
                )?;
            }
        }
        Ok(this)
    }

    /// Pinned memory is mapped at its own address.
    fn record(&self) -> *mut PanicRecord {
        self.record.address as *mut _
    }

    /// Gives the list that starts here to a module that has not run yet.
    pub fn connect(&self, module: &Module, index: usize) -> Result {
        if !module.reports.to_streams {
            return Ok(());
        }
        let (address, bytes) = module.find_static(STREAMS_SYMBOL)?;
        let list = StreamList { first: self.node.address as *mut _, module: index as u64 };
        let (from, bytes) = ((&raw const list).cast(), bytes.min(size_of::<StreamList>()));
        // SAFETY: within the static.
        unsafe { unordered::write(&*module.context().enter()?, address, from, bytes) }
    }

    pub fn has_panic(&self) -> bool {
        #[cfg(feature = "cpu")]
        if self.native.has_panic() {
            return true;
        }
        // SAFETY: the record is alive; a kernel may be writing it.
        unsafe { (&raw const (*self.record()).written).read_volatile() != 0 }
    }

    /// Waits for the stream, and lets its next panic claim the record.
    pub fn release(&self, stream: &Stream) -> Result {
        let state = self.node.address + offset_of!(StreamNode, state) as u64;
        let (context, raw) = (stream.context(), stream.as_inner());
        // SAFETY: the state is a `u32`, and this follows all kernels that use it.
        context.call(|it| unsafe { it.cuMemsetD32Async(state, 0, 1, raw) })?;
        stream.wait()
    }

    /// Empties the record, whose stream must be idle.
    pub fn take(&mut self, modules: &Modules) -> Option<ErrorReport> {
        // SAFETY: the record is alive, and no kernel uses it.
        let record = unsafe { self.record().replace(std::mem::zeroed()) };
        #[cfg(feature = "cpu")]
        if let Some(report) = self.native.take() {
            return Some(ErrorReport::of_survived(KernelPanic::new(report)));
        }
        let manifest = modules.loaded.get(record.module as usize)?.manifest()?;
        Some(ErrorReport::of_survived(KernelPanic::new(PanicReport::decode(&record, manifest)?)))
    }
}

/// # Safety
///
/// `address` must have room for a `T`, which nothing else uses meanwhile.
unsafe fn write<T>(stream: &Stream, address: u64, value: &T) -> Result {
    let (from, raw) = (ptr::from_ref(value).cast(), stream.as_inner());
    // SAFETY: the caller's promise; the copy is waited for.
    unsafe {
        stream.context().call(|it| it.cuMemcpyHtoDAsync_v2(address, from, size_of::<T>(), raw))?;
        stream.context().call(|it| it.cuStreamSynchronize(raw))
    }
}
