//! Devices and their contexts.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::handles::{self, Handle, Object};
use super::queue;
use crate::board::Board;
use crate::cpu::FIRST_ORDINAL;
use crate::error::{Error, Result, ensure, error};
use crate::exec::{Environment, Limits};
use crate::memory::{self, Allocation, Budget, Kind, Request};
use crate::settings::{Platform, Settings};
use crate::{lock, observe};

const DEFAULT_HEAP: u64 = 8 << 20;

static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

thread_local! {
    static STACK: RefCell<Vec<Arc<Context>>> = const { RefCell::new(Vec::new()) };
}

pub struct Device {
    pub board: &'static Board,
    pub memory: Arc<Budget>,
    pub primary: Arc<Context>,
    /// How often the primary context has been retained.
    pub retained: Mutex<u32>,
}

impl Device {
    pub fn initialize() -> Result {
        let Platform { board, devices, .. } = *Platform::get()?;
        let device = |ordinal| {
            let memory = Arc::new(Budget { limit: board.memory.into(), ..Budget::default() });
            let primary = Context::new(ordinal, board, memory.clone());
            Self { board, memory, primary, retained: Mutex::new(0) }
        };
        observe::report_at_exit();
        DEVICES.get_or_init(|| {
            let ordinals = 0..devices as i32;
            ordinals.clone().chain(ordinals.map(|it| it + FIRST_ORDINAL)).map(device).collect()
        });
        Ok(())
    }

    /// Without their twins for the CPU device.
    pub fn all() -> Result<&'static [Self]> {
        let both = DEVICES.get().ok_or_else(|| error!(NotInitialized, "call cuInit first"))?;
        Ok(&both[..both.len() / 2])
    }

    pub fn get(ordinal: i32) -> Result<&'static Self> {
        let all = Self::all()?;
        DEVICES.get().into_iter().flatten().find(|it| it.primary.device == ordinal).ok_or_else(
            || {
                error!(
                    InvalidDevice,
                    "there is no device {ordinal} among {}; WARPSMITH_DEVICES sets how many",
                    all.len()
                )
            },
        )
    }
}

pub struct Context {
    pub handle: Handle,
    pub device: i32,
    pub board: &'static Board,
    pub active: AtomicBool,
    pub memory: Arc<Budget>,
    pub heap: Arc<Budget>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub flags: u32,
    /// A sticky error: as on a GPU, the context is unusable after it.
    pub failure: Option<Error>,
    pub limits: Limits,
    pub peers: Vec<Handle>,
    pub cache_config: u32,
}

impl Object for Context {
    const NOUN: &str = "context";
}

impl Context {
    /// Makes a context that is not active yet.
    pub fn new(device: i32, board: &'static Board, memory: Arc<Budget>) -> Arc<Self> {
        let heap = Arc::new(Budget { limit: DEFAULT_HEAP.into(), ..Budget::default() });
        let (handle, active, state) =
            (handles::reserve(), AtomicBool::new(false), Mutex::default());
        let context = Arc::new(Self { handle, device, board, active, memory, heap, state });
        handles::insert_at(handle, 0, context.clone());
        context
    }

    pub fn from_handle(handle: Handle) -> Result<Arc<Self>> {
        handles::get(handle)
            .map_err(|_| error!(InvalidContext, "{handle:#x} is not a context, or was destroyed"))
    }

    /// Works on the calling thread's stack of contexts.
    pub fn with_stack<T>(work: impl FnOnce(&mut Vec<Arc<Self>>) -> T) -> Result<T> {
        Device::all()?;
        STACK
            .try_with(|stack| work(&mut stack.borrow_mut()))
            .map_err(|_| error!(InvalidContext, "the thread is ending"))
    }

    /// The calling thread's context, even if it has failed.
    pub fn current_even_if_failed() -> Result<Arc<Self>> {
        let context = Self::with_stack(|stack| stack.last().cloned())?;
        let context =
            context.ok_or_else(|| error!(InvalidContext, "this thread has no current context"))?;
        ensure!(
            context.active.load(Relaxed),
            ContextIsDestroyed,
            "the current context was destroyed or reset"
        );
        Ok(context)
    }

    pub fn current() -> Result<Arc<Self>> {
        let context = Self::current_even_if_failed()?;
        context.status()?;
        Ok(context)
    }

    pub fn is_cpu(&self) -> bool {
        self.device >= FIRST_ORDINAL
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn status(&self) -> Result {
        self.state().failure.clone().map_or(Ok(()), Err)
    }

    pub fn synchronize(&self) -> Result {
        queue::finish(|work| work.context.handle == self.handle)?;
        self.status()
    }

    pub fn environment(&self) -> Environment {
        let state = self.state();
        let (peers, heap) = (state.peers.clone(), self.heap.clone());
        Environment { board: self.board, context: self.handle, peers, limits: state.limits, heap }
    }

    pub fn allocate(&self, kind: Kind, size: u64, align: u64) -> Result<Arc<Allocation>> {
        // Native code does not record what it writes.
        let tracked = kind == Kind::Device && !self.is_cpu() && Settings::current()?.checks.init;
        let budget = (kind != Kind::Pinned).then(|| self.memory.clone());
        // Only PTX reads a module's constant memory, and it needs addresses in that space.
        let is_real = self.is_cpu() && !matches!(kind, Kind::Constant(_));
        let request = Request { kind, size, align, owner: self.handle, budget, tracked };
        Allocation::with_address(request, is_real).ok_or_else(|| {
            let free = self.board.memory - self.memory.used.load(Relaxed);
            error!(
                OutOfMemory,
                "no room for {size} bytes: the device has {free} free, which the host must supply"
            )
        })
    }

    /// Finishes the context's work, frees all that it owns and restores its initial state.
    pub fn reset(&self) {
        super::stream::forget_captures_of(self.handle);
        // The reset clears any sticky error.
        _ = self.synchronize();
        self.active.store(false, Relaxed);
        handles::remove_owned_by(self.handle);
        let owned = memory::owned_by(self.handle);
        observe::record_leaks(self, &owned);
        owned.iter().for_each(|allocation| _ = memory::release(allocation));
        *self.state() = State::default();
        self.heap.limit.store(DEFAULT_HEAP, Relaxed);
    }
}
