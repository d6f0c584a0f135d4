//! One piece of a stream's work, in a form that can be run now or kept for a graph.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use cust_core::expression::{Expression, Input};
use cust_core::typed::{Cover, Sink, Size};

use super::grid::GridRequirements;
use super::kernels::{Code, Entry, Kernel};
use super::panics::Reports;
use super::storage::{Storage, Use};
use super::{Gpu, Result, Target, invalid};
use crate::core::function::{BlockSize, GridSize, Shape};
use crate::core::resource::lock;
use crate::core::stream::Stream;

thread_local! {
    /// Kept between launches, so that a launch allocates nothing.
    static SPARE: Cell<(Packed, Vec<Use>)> = Cell::default();
    static POINTERS: Cell<Vec<*mut c_void>> = Cell::default();
    static VALUES: Cell<Vec<u64>> = Cell::default();
}

#[derive(Clone)]
pub struct Step {
    pub work: Work,
    pub uses: Vec<Use>,
}

#[derive(Clone)]
pub enum Work {
    Launch { kernel: Arc<Entry>, grid: GridSize, shared_bytes: u32, arguments: Packed },
    Copy { from: Address, to: Address, bytes: usize },
    Zero { start: u64, bytes: usize },
}

#[derive(Clone, Copy)]
pub enum Address {
    Host(u64),
    Device(u64),
}

/// Launch arguments, one after the other.
#[derive(Clone, Default)]
pub struct Packed {
    bytes: Vec<MaybeUninit<u8>>,
    places: Vec<Range<usize>>,
}

impl Packed {
    #[cfg(feature = "cpu")]
    pub fn each(&self) -> impl Iterator<Item = &[MaybeUninit<u8>]> {
        self.places.iter().map(|place| &self.bytes[place.clone()])
    }

    fn evaluate(
        &mut self,
        expression: &Expression,
        grid: GridSize,
        block: BlockSize,
    ) -> Option<u64> {
        let (start, len) = (self.bytes.as_mut_ptr(), self.bytes.len());
        // SAFETY: for all that the compiler knows the assembly writes these bytes, so a struct's
        // padding counts as initialised. The kernel may read a word that includes some.
        let bytes: &[u8] = unsafe {
            std::arch::asm!("/* {} */", in(reg) start, options(nostack, preserves_flags));
            std::slice::from_raw_parts(start.cast(), len)
        };
        let along = |axis: u8, sizes: [u32; 3]| sizes.get(usize::from(axis)).map(|&it| it.into());
        let read = |input| match input {
            Input::Grid(axis) => along(axis, [grid.x, grid.y, grid.z]),
            Input::Block(axis) => along(axis, [block.x, block.y, block.z]),
            Input::Argument { index, offset, bytes: count } => {
                let rest = bytes
                    .get(self.places.get(usize::from(index))?.start + usize::from(offset)..)?;
                match rest.first_chunk() {
                    Some(&word) if count == 8 => Some(u64::from_le_bytes(word)),
                    _ => Some(
                        rest.get(..count.into())?
                            .iter()
                            .rfold(0, |sum, &it| sum << 8 | u64::from(it)),
                    ),
                }
            }
        };
        let mut values = VALUES.take();
        let result = expression.evaluate(read, &mut values);
        VALUES.set(values);
        result
    }
}

impl Work {
    pub fn reports(&self) -> Reports {
        match self {
            Self::Launch { kernel, .. } => kernel.reports,
            Self::Copy { .. } | Self::Zero { .. } => Reports::Nowhere,
        }
    }

    /// A panic goes to the record of `stream_index`.
    ///
    /// # Safety
    ///
    /// The memory must be alive and free of conflicting work until this has run.
    pub unsafe fn queue(&self, stream: &Stream, stream_index: usize) -> Result {
        let (context, raw) = (stream.context(), stream.as_inner());
        // SAFETY: the caller's promise; a launch's arguments are those of its kernel.
        unsafe {
            match *self {
                Self::Copy { bytes: 0, .. } | Self::Zero { bytes: 0, .. } => Ok(()),
                Self::Zero { start, bytes } => {
                    context.call(|it| it.cuMemsetD8Async(start, 0, bytes, raw))
                }
                Self::Copy { from, to, bytes } => context.call(|driver| match (from, to) {
                    (Address::Host(from), Address::Device(to)) => {
                        driver.cuMemcpyHtoDAsync_v2(to, from as *const _, bytes, raw)
                    }
                    (Address::Device(from), Address::Host(to)) => {
                        driver.cuMemcpyDtoHAsync_v2(to as *mut _, from, bytes, raw)
                    }
                    // Pinned memory is mapped at its own address.
                    (
                        Address::Device(from) | Address::Host(from),
                        Address::Device(to) | Address::Host(to),
                    ) => driver.cuMemcpyDtoDAsync_v2(to, from, bytes, raw),
                }),
                Self::Launch { ref kernel, grid, shared_bytes, ref arguments } => {
                    #[cfg_attr(not(feature = "cpu"), allow(clippy::infallible_destructuring_match))]
                    let module = match &kernel.code {
                        Code::Module(module) => module,
                        #[cfg(feature = "cpu")]
                        Code::Native(it) => return it.queue(stream, stream_index, grid, arguments),
                    };
                    let shared_bytes =
                        kernel.shared.on_stream(shared_bytes, stream_index, &kernel.name)?;
                    let function = module.function(&kernel.name)?;
                    let (mut pointers, base) =
                        (POINTERS.take(), arguments.bytes.as_ptr().cast_mut());
                    pointers.clear();
                    pointers.extend(arguments.places.iter().map(|it| base.add(it.start).cast()));
                    let shape =
                        Shape { grid, block: kernel.block, shared_bytes, is_cooperative: false };
                    let result = function.check_count_and_queue(stream, shape, &pointers);
                    POINTERS.set(pointers);
                    result
                }
            }
        }
    }
}

struct Collector {
    arguments: Packed,
    uses: Vec<Use>,
    requirements: GridRequirements,
}

impl Sink for Collector {
    fn bytes(&mut self, value: &[MaybeUninit<u8>]) {
        let Packed { bytes, places } = &mut self.arguments;
        if !value.is_empty() {
            bytes.resize(bytes.len().next_multiple_of(16), MaybeUninit::new(0));
            places.push(bytes.len()..bytes.len() + value.len());
            bytes.extend_from_slice(value);
        }
    }

    fn uses(&mut self, memory: &dyn Any, writes: bool) {
        let storage: &Arc<Storage> =
            memory.downcast_ref().expect("only this crate's views use memory");
        self.uses.push(Use { storage: storage.clone(), writes, is_download: false });
    }

    fn cover(&mut self, parameter: &'static str, cover: Cover) {
        self.requirements.add(parameter, cover);
    }

    fn cover_sized(&mut self, parameter: &'static str, cover: Cover, size: Size) {
        self.requirements.add(parameter, cover);
        self.requirements.longest = self.requirements.longest.max(size[2].saturating_mul(size[3]));
    }
}

impl Gpu {
    pub(super) fn queue_launch(
        &self,
        kernel: Arc<Kernel>,
        pass: impl FnOnce(&mut dyn Sink),
        asked: Cover,
    ) -> Result {
        self.with_launch(&kernel, pass, asked, |work, uses| self.submit(work, uses))
    }

    /// Checks a launch and chooses its entry and grid. If it has anything to do, `submit` gets it.
    pub(super) fn with_launch(
        &self,
        kernel: &Kernel,
        pass: impl FnOnce(&mut dyn Sink),
        asked: Cover,
        submit: impl Fn(&Work, &[Use]) -> Result,
    ) -> Result {
        let (arguments, uses) = SPARE.take();
        let mut collector =
            Collector { arguments, uses, requirements: GridRequirements::default() };
        pass(&mut collector);
        collector.requirements.add("", asked);
        self.submit_collected(kernel, collector, &submit)
    }

    fn submit_collected(
        &self,
        kernel: &Kernel,
        collector: Collector,
        submit: &dyn Fn(&Work, &[Use]) -> Result,
    ) -> Result {
        let Collector { mut arguments, mut uses, requirements } = collector;
        let Entry { name, block, .. } = &*kernel.entry;
        let refuse = |detail| invalid(&format!("launching `{name}`"), detail);
        let Some(grid) = requirements.grid(kernel).map_err(refuse)? else { return Ok(()) };
        let mut evaluate = |expression: &_| arguments.evaluate(expression, grid, *block);
        let fallback = kernel.fallback.as_ref();
        let entry = match fallback.filter(|it| evaluate(&it.precondition).unwrap_or(0) == 0) {
            None => kernel.entry.clone(),
            Some(fallback) => match fallback.entry.get() {
                Some(entry) => entry.clone(),
                None => self.shared.lock().find_fallback(fallback, name)?,
            },
        };
        let shared_bytes = match &entry.shared.by_arguments {
            Some(bytes) => entry.shared.check(evaluate(bytes).unwrap_or(u64::MAX), name)?,
            None => entry.shared.least,
        };
        let work = Work::Launch { kernel: entry, grid, shared_bytes, arguments };
        let result = submit(&work, &uses);
        if let Work::Launch { mut arguments, .. } = work {
            arguments.bytes.clear();
            arguments.places.clear();
            uses.clear();
            SPARE.set((arguments, uses));
        }
        result
    }

    /// `uses` must name all the memory that `work` touches, which the caller has borrowed.
    pub(super) fn submit(&self, work: &Work, uses: &[Use]) -> Result {
        uses.iter().for_each(Use::clear_leaked_borrows);
        self.submit_recorded(work, uses)
    }

    /// Like `submit`, when the caller's borrows have ended. So the host's are taken to be alive.
    pub(super) fn submit_recorded(&self, work: &Work, uses: &[Use]) -> Result {
        match self.target {
            Target::Stream(stream_index) => {
                super::graph::refuse_inside_record("work on another `Gpu` than the closure's")?;
                // SAFETY: the work is ordered after all that conflicts with `uses`, which outlive it.
                self.shared.queue(stream_index, uses, work.reports(), |stream| unsafe {
                    work.queue(stream, stream_index)
                })
            }
            Target::Recording(ref steps) => {
                self.shared.check_owner(uses)?;
                lock(steps).push(Step { work: work.clone(), uses: uses.to_vec() });
                Ok(())
            }
        }
    }
}
