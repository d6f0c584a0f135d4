//! Runs blocks on one core, one at a time.
//!
//! A coroutine starts thread after thread, until one must wait. That thread keeps the coroutine, and
//! another one starts the rest. So a kernel with no collective never switches stacks.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cust_core::manifest::Location;
use cust_core::native::{self, Context, Device, Pause, Request, Site, Tile, Uniform, Yielder};

use crate::collectives::ALL_TOGETHER;
use crate::grid::Run;
use crate::tiles::Tiles;
use crate::{panics, scheduler};

/// How long a block may wait on atomics before one more block is started beside it.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Worker {
    pub run: Arc<Run>,
    pub context: Context,
    pub threads: u32,
    arguments: Vec<*const ()>,
    /// This core's blocks after the current one.
    blocks: Cell<(u64, u64)>,
    next_thread: Cell<u32>,
    /// The threads that have started and not ended.
    active: Cell<u32>,
    /// Whether a thread of this block has panicked.
    pub has_failed: Cell<bool>,
    waits_since: Cell<Option<Instant>>,
    tiles: RefCell<Tiles>,
}

impl Worker {
    /// Runs `blocks`, and then more until the launch has none left.
    pub fn run(run: Arc<Run>, blocks: Range<u64>) {
        let [rows, cols] = run.launch.kernel.signature.shape.block().map(|it| it as u32);
        let this = Rc::new(Self {
            context: Context {
                threads: [cols, rows],
                blocks: run.launch.grid,
                ..Context::default()
            },
            threads: rows * cols,
            arguments: run
                .launch
                .arguments
                .iter()
                .map(|it| it.start().cast_const().cast())
                .collect(),
            blocks: Cell::new((blocks.start + 1, blocks.end)),
            next_thread: 0.into(),
            active: 0.into(),
            has_failed: false.into(),
            waits_since: None.into(),
            tiles: RefCell::default(),
            run,
        });
        this.context.block.set(this.coordinates_of(blocks.start));
        native::enter(&this.context, &*this, || scheduler::run(this.clone()));
    }

    pub fn has_new_threads(&self) -> bool {
        self.next_thread.get() < self.threads
    }

    pub fn skip_new_threads(&self) {
        self.next_thread.set(self.threads);
    }

    pub fn has_active_threads(&self) -> bool {
        self.active.get() > 0
    }

    /// This block's threads have paused. They may wait for a block on another core, or for one that a GPU
    /// would have started by now.
    pub fn let_other_blocks_run(&self, cause: Pause) {
        if cause == Pause::Poll {
            std::thread::yield_now();
        }
        if cause > Pause::Turn {
            let since = self.waits_since.take().unwrap_or_else(Instant::now);
            match since.elapsed() < PATIENCE {
                true => self.waits_since.set(Some(since)),
                false => self.run.add_worker(),
            }
        }
    }

    fn coordinates_of(&self, block: u64) -> [u32; 3] {
        let [width, height, _] = self.context.blocks.map(u64::from);
        [block % width, block / width % height, block / width / height].map(|it| it as u32)
    }

    /// Returns whether there is one.
    pub fn next_block(&self) -> bool {
        let ((next, end), [x, y, z]) = (self.blocks.get(), self.context.block.get());
        let blocks = if next < end { Some(next..end) } else { self.run.take_blocks() };
        let Some(blocks) = blocks.filter(|_| !self.run.has_given_up()) else { return false };
        let is_beside = blocks.start == next && x + 1 < self.context.blocks[0];
        self.context.block.set(if is_beside {
            [x + 1, y, z]
        } else {
            self.coordinates_of(blocks.start)
        });
        self.blocks.set((blocks.start + 1, blocks.end));
        self.next_thread.set(0);
        self.has_failed.set(false);
        self.waits_since.set(None);
        self.context.tile.set(None);
        self.tiles.borrow_mut().reset();
        true
    }

    /// Runs threads, also of later blocks, until none is left that could start.
    pub fn start_threads(&self, yielder: &Yielder) {
        while self.has_new_threads() || !self.has_active_threads() && self.next_block() {
            self.context.yielder.set(Some(yielder.into()));
            self.start_thread();
        }
    }

    /// Runs the next thread. If it is the first of its warp and ends without waiting, then no collective
    /// can take place there, and the others run in a loop.
    fn start_thread(&self) {
        let (first, entry) = (self.next_thread.get(), &self.run.launch.kernel.entry);
        let width = self.context.threads[0];
        self.next_thread.set(first + 1);
        self.active.update(|count| count + 1);
        self.context.uniform.set(Uniform::default());
        self.context.atomics.set(0);
        self.run_row(first / width, first % width..first % width + 1);
        self.active.update(|count| count - 1);
        // Had it waited, the next thread would have started.
        let is_alone = self.next_thread.get() == first + 1 && !self.has_active_threads();
        if !is_alone || entry.has_atomics || self.has_failed.get() || first % 32 != 0 {
            return;
        }
        self.context.yielder.set(None);
        if entry.may_cooperate {
            // Another warp may still have warp operations.
            let end = self.threads.min(first + 32);
            for row in first / width..end.div_ceil(width) {
                let start = row * width;
                self.run_row(row, (first + 1).saturating_sub(start)..width.min(end - start));
            }
            self.next_thread.set(end);
        } else if first == 0 {
            self.run_strip();
        }
    }

    /// Runs the rest of this block and this core's blocks to its right, row by row, as a loop nest would.
    fn run_strip(&self) {
        let ([width, height], [x, y, z]) = (self.context.threads, self.context.block.get());
        let (next, end) = self.blocks.get();
        let more = (end - next).min((self.context.blocks[0] - 1 - x).into()) as u32;
        (0..height).for_each(|row| self.run_row(row, (row == 0).into()..(1 + more) * width));
        self.context.block.set([x + more, y, z]);
        self.blocks.set((next + u64::from(more), end));
        self.next_thread.set(self.threads);
    }

    /// As on a GPU, the threads after one that panics still run.
    fn run_row(&self, row: u32, Range { mut start, end }: Range<u32>) {
        let (entry, [x, y]) = (&self.run.launch.kernel.entry, &self.context.thread);
        while start < end {
            x.set(start);
            y.set(row);
            // SAFETY: the arguments are the kernel's, and each thread runs once, at its own position.
            let run = || unsafe { (entry.run)(self.arguments.as_ptr(), (end - start) as usize) };
            let Err(payload) = panic::catch_unwind(AssertUnwindSafe(run)) else { return };
            panics::describe(payload).into_iter().for_each(|(at, message)| self.fail(at, message));
            start = if self.run.has_given_up() { end } else { x.get() + 1 };
        }
    }

    pub fn fail(&self, location: Location, message: String) {
        let [thread, block] = self.context.indices();
        self.run.fail(block, thread, location, message);
        self.has_failed.set(true);
    }

    fn refuse(&self, site: Site, message: String) -> ! {
        self.fail(panics::location_of(site), message);
        self.stop()
    }
}

impl Device for Worker {
    fn allocate(&self, bytes: usize, element: Layout, site: Site) -> Tile {
        let tile = self.tiles.borrow_mut().allocate(self.context.uniform.get(), bytes, element);
        let tile = tile.unwrap_or_else(|message| self.refuse(site, message));
        self.context.tile.set(Some(tile));
        tile
    }

    fn stop(&self) -> ! {
        self.context.yielder.set(None);
        panics::stop()
    }

    fn cannot_wait(&self, request: &Request) {
        let (Request::Barrier { site, .. }
        | Request::Ballot { site, .. }
        | Request::Shuffle { site, .. }) = request
        else {
            return;
        };
        // A destructor that runs after a panic must neither wait nor panic.
        if !panics::IS_UNWINDING.get() {
            let hint = match self.run.launch.kernel.entry.may_cooperate {
                true => "",
                false => ". If only some blocks make it, call it on a `Block` parameter",
            };
            self.refuse(
                site,
                format!(
                    "an earlier thread has returned without making this call; {ALL_TOGETHER}{hint}"
                ),
            );
        }
    }

    fn sample(&self, texture: u64, at: [f32; 2]) -> [u32; 4] {
        cuda_emulator::cpu::sample(texture, at).expect("the texture has been destroyed")
    }

    unsafe fn write_surface(&self, surface: u64, at: [u32; 2], texel: *const u8, size: usize) {
        // SAFETY: the caller's promise, and a pixel has no padding.
        let texel = unsafe { std::slice::from_raw_parts(texel, size) };
        assert!(
            cuda_emulator::cpu::write_surface(surface, at, texel),
            "the surface has been destroyed"
        );
    }
}
