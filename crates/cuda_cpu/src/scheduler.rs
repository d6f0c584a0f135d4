//! Chooses which of a block's coroutines runs next.

use std::panic::Location;
use std::ptr::NonNull;
use std::rc::Rc;

use corosensei::CoroutineResult::Yield;
use cust_core::native::{Pause, Request};

use crate::collectives::{Collectives, Divergence, Id};
use crate::memory::{STACKS, Stack};
use crate::worker::Worker;
use crate::{lock, panics};

type Coroutine = corosensei::Coroutine<Option<u32>, NonNull<Request>, (), Stack>;

struct Scheduler {
    worker: Rc<Worker>,
    coroutines: Vec<Coroutine>,
    idle: Vec<Id>,
    /// Threads that have reached the wrong collective.
    diverged: Vec<Id>,
    collectives: Collectives,
}

/// Returns when the launch has no block left for this core.
pub fn run(worker: Rc<Worker>) {
    let (collectives, (coroutines, idle, diverged)) =
        (Collectives::new(worker.threads), Default::default());
    let mut this = Scheduler { worker, coroutines, idle, diverged, collectives };
    loop {
        while let Some((id, answer)) = this.collectives.ready.pop_front() {
            this.resume(id, Some(answer));
        }
        if this.worker.has_new_threads() {
            let id = this.idle.pop().or_else(|| this.add_coroutine());
            this.collectives.ready.extend(id.map(|id| (id, 0)));
        } else if this.worker.has_active_threads() {
            this.wake_or_stop();
        } else if !this.worker.next_block() {
            break;
        }
    }
    this.coroutines.iter_mut().for_each(|it| _ = it.resume(None));
    lock(&STACKS).extend(this.coroutines.into_iter().rev().map(Coroutine::into_stack));
}

impl Scheduler {
    #[inline(always)]
    fn resume(&mut self, id: Id, answer: Option<u32>) {
        let Yield(request) = self.coroutines[id as usize].resume(answer) else { return };
        let who = (id, &self.worker.context);
        // SAFETY: a request stays valid until its coroutine is resumed.
        let joined = unsafe {
            match request.as_ref() {
                &Request::Barrier { site, vote } => self.collectives.barrier(who, site, vote),
                Request::Ballot { .. } | Request::Shuffle { .. } => {
                    self.collectives.warp_operation(who, request)
                }
                &Request::Pause(cause) => return self.collectives.paused.push((id, cause)),
                Request::Idle => return self.idle.push(id),
            }
        };
        if let Err(divergence) = joined {
            self.report(*divergence);
            self.diverged.push(id);
        }
    }

    #[cold]
    fn report(&self, Divergence(thread, site, message): Divergence) {
        let ([x, y], width) = (&self.worker.context.thread, self.worker.context.threads[0]);
        x.set(thread % width);
        y.set(thread / width);
        self.worker.fail(panics::location_of(site), message);
    }

    #[inline(never)]
    fn add_coroutine(&mut self) -> Option<Id> {
        let stack = Stack::take().inspect_err(|error| {
            let message = format!("the CPU device cannot get a stack for a thread: {error}");
            self.worker.fail(panics::location_of(Location::caller()), message);
            self.worker.skip_new_threads();
        });
        let worker = self.worker.clone();
        self.coroutines.push(Coroutine::with_stack(stack.ok()?, move |yielder, _| {
            loop {
                worker.start_threads(yielder);
                if yielder.suspend(NonNull::from(&Request::Idle)).is_none() {
                    return;
                }
            }
        }));
        Some(self.coroutines.len() as Id - 1)
    }

    /// All threads have started, and all that are left wait.
    #[inline(never)]
    fn wake_or_stop(&mut self) {
        let Collectives { paused, ready, .. } = &mut self.collectives;
        // After a panic, those that may wait in vain stop. The others finish their work first.
        let has_panic = self.worker.run.launch.record.has_panic();
        let mut likeliest_wait = None;
        for (id, cause) in paused.extract_if(.., |it| !has_panic || it.1 == Pause::Turn) {
            ready.push_back((id, 0));
            likeliest_wait = likeliest_wait.max(Some(cause));
        }
        if let Some(cause) = likeliest_wait {
            return self.worker.let_other_blocks_run(cause);
        }
        if paused.is_empty() && !self.worker.has_failed.get() {
            self.report(self.collectives.describe_deadlock());
        }
        // The last of them goes on to the next block, so none may be left in a meeting by then.
        for id in [self.collectives.take_waiting(), std::mem::take(&mut self.diverged)].concat() {
            self.resume(id, None);
        }
    }
}
