//! How a safe kernel that is compiled for the host calls the CPU device that runs it.
//!
//! What each thread does at each collective is inline. A switch of stacks inside a call would make the CPU
//! mispredict two returns, which takes longer than all the rest.

use core::alloc::Layout;
use core::cell::Cell;
use core::panic::Location;
use core::ptr::NonNull;

/// The user's call of a collective.
pub type Site = &'static Location<'static>;

/// Why a thread waits.
#[derive(Clone, Copy)]
pub enum Request {
    /// For the block. The answer counts the votes.
    Barrier { site: Site, vote: bool },
    /// For the warp. The answer has a bit for each vote.
    Ballot { site: Site, vote: bool },
    /// For the warp, and then the value at `lane`'s `from` has been copied to this thread's `to`.
    Shuffle { site: Site, from: *const u8, to: *mut u8, size: usize, lane: usize },
    /// The others should run for a while.
    Pause(Pause),
    /// The coroutine has no thread left.
    Idle,
}

/// Why a thread pauses. The later, the more likely it waits for another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pause {
    /// Only for the sake of the cache.
    Turn,
    /// After an atomic operation that is seldom a way to wait, such as an addition.
    Update,
    /// After any other.
    Poll,
}

/// It resumes with the answer, or with `None` if the thread must stop. The request stays valid until then.
#[cfg(feature = "coroutines")]
pub type Yielder = corosensei::Yielder<Option<u32>, NonNull<Request>>;
#[cfg(not(feature = "coroutines"))]
pub enum Yielder {}

/// What must be the same in all threads at a collective: the depth of nesting of tiles in 8 bits, their
/// number so far in 24, and a hash of other values in 32.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Uniform(u64);

impl Uniform {
    pub fn depth(self) -> usize {
        usize::from(self.0 as u8)
    }

    pub fn tiles(self) -> u32 {
        self.0 as u32 >> 8
    }

    #[inline(always)]
    pub fn and(self, value: usize) -> Self {
        let hash =
            (self.0.rotate_left(32) ^ value as u64 ^ 1 << 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(hash >> 32 << 32 | u64::from(self.0 as u32))
    }

    pub fn with_tile(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(0x101)).and(bytes)
    }

    #[inline(always)]
    pub fn without_tile(self) -> Self {
        Self(self.0.wrapping_sub(1))
    }
}

/// The latest tile, which the block's other threads are about to ask for too.
#[derive(Clone, Copy)]
pub struct Tile {
    pub before: Uniform,
    pub bytes: usize,
    pub after: Uniform,
    pub start: *mut u8,
}

/// The state of the running thread. Each array starts with x.
#[derive(Default)]
pub struct Context {
    /// A loop over threads may run on through the blocks to the right, and x then passes the width.
    pub thread: [Cell<u32>; 2],
    pub threads: [u32; 2],
    pub block: Cell<[u32; 3]>,
    pub blocks: [u32; 3],
    pub uniform: Cell<Uniform>,
    /// `None` if the thread cannot wait: it is one of several in a loop, or it is unwinding.
    pub yielder: Cell<Option<NonNull<Yielder>>>,
    pub tile: Cell<Option<Tile>>,
    /// Its atomic operations since it started, or since any thread last paused.
    pub atomics: Cell<u8>,
}

impl Context {
    /// `threadIdx` and `blockIdx`.
    #[inline(always)]
    pub fn indices(&self) -> [[u32; 3]; 2] {
        let ([x, y], [first, row, plane], width) =
            (&self.thread, self.block.get(), self.threads[0]);
        let (x, passed) =
            if x.get() < width { (x.get(), 0) } else { (x.get() % width, x.get() / width) };
        [[x, y.get(), 0], [first + passed, row, plane]]
    }

    /// Lets other threads run until the request has been met, and returns the answer.
    ///
    /// # Safety
    ///
    /// A shuffle's pointers must be valid for its size, and its lane must be below 32.
    #[inline(always)]
    pub unsafe fn wait(&self, device: &dyn Device, request: Request) -> u32 {
        #[cfg(feature = "coroutines")]
        if let Some(yielder) = self.yielder.get() {
            let ([x, y], uniform) = (&self.thread, self.uniform.get());
            let at = [x.get(), y.get()];
            // SAFETY: it is the yielder of the running coroutine.
            let answer = unsafe { yielder.as_ref() }.suspend(NonNull::from(&request));
            x.set(at[0]);
            y.set(at[1]);
            self.uniform.set(uniform);
            self.yielder.set(Some(yielder));
            return answer.unwrap_or_else(|| device.stop());
        }
        device.cannot_wait(&request);
        0
    }
}

/// The CPU device's part, on one core.
pub trait Device {
    /// A barrier must follow before the next tile at that depth.
    fn allocate(&self, bytes: usize, element: Layout, site: Site) -> Tile;
    /// Ends this thread, whose wait was in vain.
    fn stop(&self) -> !;
    /// Ends this thread with a report, unless it may go on without waiting.
    fn cannot_wait(&self, request: &Request);
    fn sample(&self, texture: u64, at: [f32; 2]) -> [u32; 4];
    /// # Safety
    ///
    /// `texel` must be valid for `size` bytes.
    unsafe fn write_surface(&self, surface: u64, at: [u32; 2], texel: *const u8, size: usize);
}

#[derive(Clone, Copy)]
struct Running(NonNull<Context>, NonNull<dyn Device>);

std::thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
}

/// Lets the kernels that `work` runs on this thread use `context` and `device`.
pub fn enter(context: &Context, device: &(impl Device + 'static), work: impl FnOnce()) {
    struct Leave(Option<Running>);

    impl Drop for Leave {
        fn drop(&mut self) {
            RUNNING.set(self.0);
        }
    }

    let device: &dyn Device = device;
    let _leave = Leave(RUNNING.replace(Some(Running(context.into(), device.into()))));
    work();
}

/// `None` outside a kernel.
#[inline(always)]
pub fn try_with<R>(work: impl FnOnce(&Context, &dyn Device) -> R) -> Option<R> {
    let Running(context, device) = RUNNING.get()?;
    // SAFETY: `enter` borrows both until it takes them away again.
    Some(unsafe { work(context.as_ref(), device.as_ref()) })
}

/// Panics outside a kernel.
#[inline(always)]
#[track_caller]
pub fn with<R>(work: impl FnOnce(&Context, &dyn Device) -> R) -> R {
    match try_with(work) {
        Some(result) => result,
        None => panic!("this runs only on the GPU, or in a kernel on the CPU device"),
    }
}

/// A static in shared memory. The host has one copy of it for all blocks, so the CPU device must
/// refuse a kernel that writes it.
pub struct SharedStatic {
    pub name: &'static str,
    pub bytes: fn() -> *const [u8],
}

inventory::collect!(SharedStatic);

pub use inventory::submit;

pub fn shared_statics() -> impl Iterator<Item = &'static SharedStatic> {
    inventory::iter::<SharedStatic>.into_iter()
}
