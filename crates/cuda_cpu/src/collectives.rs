//! The threads that wait at barriers and warp operations, and the checks that take the place of the
//! build's proof.

use std::collections::VecDeque;
use std::ptr::{self, NonNull};

use cust_core::native::{Context, Pause, Request, Site, Uniform};

pub const ALL_TOGETHER: &str = "all threads of a block must reach each barrier together, and all lanes of a warp each warp operation";

/// A coroutine's index.
pub type Id = u32;

/// What the threads at one collective must agree on.
#[derive(Clone, Copy)]
struct Call {
    site: Site,
    uniform: Uniform,
    /// The first thread that made it.
    thread: u32,
}

/// The threads that wait at one collective.
#[derive(Default)]
struct Meeting {
    call: Option<Call>,
    waiting: Vec<Id>,
    votes: u32,
}

/// Threads that have diverged: one of them, its call, and the message.
pub struct Divergence(pub u32, pub Site, pub String);

pub struct Collectives {
    /// The coroutines that can go on, each with its answer.
    pub ready: VecDeque<(Id, u32)>,
    /// Those that go on when no other can.
    pub paused: Vec<(Id, Pause)>,
    threads: u32,
    block: Meeting,
    warps: Vec<Meeting>,
    /// By thread.
    shuffles: Vec<NonNull<Request>>,
}

fn thread_of(context: &Context) -> u32 {
    context.thread[1].get() * context.threads[0] + context.thread[0].get()
}

impl Meeting {
    /// Returns whether that makes `count`.
    #[inline(always)]
    fn join(
        &mut self,
        (id, context): (Id, &Context),
        (site, uniform): (Site, Uniform),
        [vote, count]: [u32; 2],
    ) -> Result<bool, Box<Divergence>> {
        let first =
            self.call.get_or_insert_with(|| Call { site, uniform, thread: thread_of(context) });
        if first.uniform != uniform || !ptr::eq(first.site, site) && first.site != site {
            return Err(first.against(site, context));
        }
        self.waiting.push(id);
        self.votes += vote;
        Ok(self.waiting.len() == count as usize)
    }

    fn end(&mut self) -> impl DoubleEndedIterator<Item = (Id, u32)> {
        let votes = std::mem::take(&mut self.votes);
        self.call = None;
        self.waiting.drain(..).map(move |id| (id, votes))
    }
}

impl Call {
    #[cold]
    fn against(&self, site: Site, context: &Context) -> Box<Divergence> {
        let Self { site: other, thread, .. } = *self;
        let message = match site == other {
            true => format!(
                "this thread and thread {thread} reach this call with different tiles, sizes or ranges, \
                 which must be the same in all"
            ),
            false => {
                format!("this thread waits here, and thread {thread} at {other}; {ALL_TOGETHER}")
            }
        };
        Divergence(thread_of(context), site, message).into()
    }
}

impl Collectives {
    pub fn new(threads: u32) -> Self {
        let (ready, paused, block) = Default::default();
        let warps = (0..threads.div_ceil(32)).map(|_| Meeting::default()).collect();
        Self { ready, paused, threads, block, warps, shuffles: Vec::new() }
    }

    #[inline(always)]
    pub fn barrier(
        &mut self,
        who: (Id, &Context),
        site: Site,
        vote: bool,
    ) -> Result<(), Box<Divergence>> {
        if self.block.join(who, (site, who.1.uniform.get()), [vote.into(), self.threads])? {
            self.ready.extend(self.block.end());
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `request` must be a ballot or a shuffle, and stay valid while its thread waits.
    pub unsafe fn warp_operation(
        &mut self,
        who @ (_, context): (Id, &Context),
        request: NonNull<Request>,
    ) -> Result<(), Box<Divergence>> {
        // SAFETY: the caller's promise.
        let (site, kind, vote) = match unsafe { *request.as_ref() } {
            Request::Ballot { site, vote } => (site, usize::MAX, vote),
            Request::Shuffle { site, size, .. } => (site, size, false),
            _ => unreachable!("the caller has checked"),
        };
        let (thread, call) = (thread_of(context) as usize, (site, context.uniform.get().and(kind)));
        self.shuffles.resize(self.threads as usize, request);
        self.shuffles[thread] = request;
        let warp = &mut self.warps[thread / 32];
        if warp.join(who, call, [u32::from(vote) << (thread % 32), 32])? {
            // SAFETY: all lanes wait in this call.
            unsafe { exchange(&self.shuffles[thread / 32 * 32..][..32]) };
            // The lanes go on first, while their stacks are in the cache.
            warp.end().rev().for_each(|lane| self.ready.push_front(lane));
        }
        Ok(())
    }

    /// For when all threads wait, or have returned.
    pub fn describe_deadlock(&self) -> Divergence {
        let mut stuck =
            self.warps.iter().chain([&self.block]).filter_map(|it| Some((it.call?, it)));
        let (Call { site, thread, .. }, meeting) = stuck.next().expect("some thread waits");
        let all = match ptr::eq(meeting, &self.block) {
            true => format!("the block's {} threads", self.threads),
            false => "a warp's 32 lanes".into(),
        };
        let others = match stuck.next_back() {
            Some((other, _)) => format!("thread {} waits at {}", other.thread, other.site),
            None => "the others have returned".into(),
        };
        let count = meeting.waiting.len();
        Divergence(
            thread,
            site,
            format!("only {count} of {all} reach this call, and {others}; {ALL_TOGETHER}"),
        )
    }

    pub fn take_waiting(&mut self) -> Vec<Id> {
        let meetings = self.warps.iter_mut().chain([&mut self.block]).flat_map(Meeting::end);
        meetings.map(|(id, _)| id).chain(self.paused.drain(..).map(|(id, _)| id)).collect()
    }
}

/// # Safety
///
/// The requests must be valid.
unsafe fn exchange(lanes: &[NonNull<Request>]) {
    for request in lanes {
        // SAFETY: the caller's promise, and the two values have one size.
        unsafe {
            if let Request::Shuffle { to, size, lane, .. } = *request.as_ref()
                && let Request::Shuffle { from, size: theirs, .. } = *lanes[lane].as_ref()
                && size == theirs
            {
                match size {
                    4 => to.copy_from_nonoverlapping(from, 4),
                    _ => to.copy_from_nonoverlapping(from, size),
                }
            }
        }
    }
}
