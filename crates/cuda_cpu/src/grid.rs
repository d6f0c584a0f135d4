//! Deals a launch's blocks out to the cores.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, RwLock};

use cust_core::manifest::Location;
use cust_core::native::{SharedStatic, shared_statics};
use cust_core::panic_report::PanicReport;
use cust_core::typed::{NativeEntry, Signature};
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::memory::{Bytes, MAX_STACKS};
use crate::worker::Worker;
use crate::{Constants, Record, lock, panics};

/// After this many, no more blocks start. Each takes microseconds, and every thread may have one.
const MAX_PANICS: usize = 1 << 12;
/// A grid of any size gets this many blocks for each core, so that the cores finish together.
const BLOCKS_PER_CORE: usize = 16;
/// Each is a thread of the system.
const MAX_WORKERS: usize = 1 << 9;

/// The thread that runs a launch works too. `None` on one core, or if the system refuses threads.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|index| format!("CPU device {index}"));
    let count = cuda_emulator::cpu::threads() - 1;
    (count > 0).then(|| pool.num_threads(count).build().ok())?
});

/// Held while a launch runs, with the constants that the statics now hold.
static INSTALLED: Mutex<Option<Arc<Constants>>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Kernel {
    pub signature: Signature,
    pub entry: NativeEntry,
}

impl Kernel {
    /// How many blocks run at once.
    fn cores(&self) -> usize {
        let all = 1 + HELPERS.as_ref().map_or(0, ThreadPool::current_num_threads);
        all.min(self.max_workers())
    }

    fn max_workers(&self) -> usize {
        let [rows, cols] = self.signature.shape.block();
        (MAX_STACKS / (rows * cols)).min(MAX_WORKERS)
    }

    /// The blocks for a grid of any size. With atomics they may wait for each other, so all must run at once.
    pub fn resident_blocks(&self) -> usize {
        self.cores() * if self.entry.has_atomics { 1 } else { BLOCKS_PER_CORE }
    }
}

pub struct Launch {
    pub(crate) kernel: Kernel,
    pub(crate) grid: [u32; 3],
    pub(crate) arguments: Vec<Bytes>,
    pub(crate) record: Arc<Record>,
}

/// One run of a launch, which a graph may repeat.
pub(crate) struct Run {
    pub launch: Arc<Launch>,
    next_block: AtomicU64,
    blocks: u64,
    /// The blocks that a core takes at a time.
    chunk: u64,
    workers: AtomicUsize,
    panics: AtomicUsize,
    /// Each core reads it while it works.
    working: RwLock<()>,
}

impl Launch {
    /// # Safety
    ///
    /// `arguments` must be the launch arguments of `kernel`, in which a slice is two. Their memory
    /// must be alive and free of conflicting work whenever this runs.
    pub unsafe fn new<'a>(
        kernel: Kernel,
        grid: [u32; 3],
        arguments: impl Iterator<Item = &'a [MaybeUninit<u8>]>,
        record: Arc<Record>,
    ) -> Self {
        let mut bytes = arguments.flatten();
        let arguments = kernel.entry.parameters.iter().map(|&layout| {
            let raw = Bytes::new(layout);
            for (offset, &byte) in bytes.by_ref().take(layout.size()).enumerate() {
                // SAFETY: within the layout.
                unsafe { raw.start().cast::<MaybeUninit<u8>>().add(offset).write(byte) };
            }
            raw
        });
        Self { kernel, grid, arguments: arguments.collect(), record }
    }

    /// Returns when all blocks have run. Launches take turns, since each has all cores.
    pub fn run(self: &Arc<Self>, constants: Arc<Constants>) {
        let mut installed = lock(&INSTALLED);
        if !installed.as_ref().is_some_and(|it| Arc::ptr_eq(it, &constants)) {
            // SAFETY: the lock keeps other launches out.
            unsafe { constants.install(installed.as_deref()) };
            *installed = Some(constants);
        }
        panics::install_hook();
        let blocks: u64 = self.grid.map(u64::from).iter().product();
        let cores = blocks.min(self.kernel.cores() as u64);
        let run = Arc::new(Run {
            launch: self.clone(),
            next_block: 0.into(),
            blocks,
            chunk: if self.kernel.entry.has_atomics {
                1
            } else {
                (blocks / cores / 32).clamp(1, 512)
            },
            workers: (cores as usize).into(),
            panics: 0.into(),
            working: RwLock::new(()),
        });
        let statics = Vec::from_iter(shared_statics().map(|it| (it, Vec::from_iter(content(it)))));
        for helpers in (1..cores).filter_map(|_| HELPERS.as_ref()) {
            let run = run.clone();
            helpers.spawn(move || run.work());
        }
        run.work();
        // A helper that starts after this finds no block left.
        drop(run.working.write());
        if let Some((written, _)) =
            statics.iter().find(|(it, before)| content(it).ne(before.iter().copied()))
        {
            let message = format!(
                "it writes `{}`, a static in shared memory, which the CPU device does not have; \
                 use a tile of its `Block`, or WARPSMITH_DEVICE=emulator",
                written.name
            );
            run.fail([0; 3], [0; 3], panics::unknown_location(), message);
        }
    }
}

fn content(shared: &SharedStatic) -> impl Iterator<Item = u8> {
    let bytes = (shared.bytes)();
    // SAFETY: within the static. A volatile read gives whatever bits it holds.
    (0..bytes.len()).map(move |at| unsafe { bytes.cast::<u8>().add(at).read_volatile() })
}

impl Run {
    fn work(self: &Arc<Self>) {
        let _working = self.working.read();
        if let Some(blocks) = self.take_blocks() {
            Worker::run(self.clone(), blocks);
        }
    }

    /// Starts the next block on a new thread, if there is room. Without one, the waiting goes on.
    pub fn add_worker(self: &Arc<Self>) {
        if self.next_block.load(Relaxed) < self.blocks
            && self.workers.fetch_add(1, Relaxed) < self.launch.kernel.max_workers()
        {
            let run = self.clone();
            _ = std::thread::Builder::new().spawn(move || run.work());
        }
    }

    /// Blocks start in order, so one that waits for an earlier one never waits in vain.
    pub fn take_blocks(&self) -> Option<Range<u64>> {
        let first = self.next_block.fetch_add(self.chunk, Relaxed);
        (first < self.blocks).then(|| first..self.blocks.min(first + self.chunk))
    }

    pub fn has_given_up(&self) -> bool {
        self.panics.load(Relaxed) >= MAX_PANICS
    }

    pub fn fail(&self, block: [u32; 3], thread: [u32; 3], location: Location, message: String) {
        if self.panics.fetch_add(1, Relaxed) == 0 {
            let kernel = self.launch.kernel.signature.name.into();
            self.launch.record.set(PanicReport { kernel, block, thread, location, message });
        }
        if self.has_given_up() {
            self.next_block.fetch_max(self.blocks, Relaxed);
        }
    }
}
