//! Runs the warps of one block in turn.

use super::barrier::{BARRIERS, Gathering};
use super::grid::Worker;
use super::interpreter::{Executor, Pause};
use super::launch::{Launch, coordinates};
use super::warp::{State, Warp};
use crate::error::{Code, Error, Result};
use crate::ir::{Mask, Pc, first_lane};

/// What a block's threads share.
pub struct BlockState {
    pub linear: u64,
    pub index: [u32; 3],
    /// Shared memory from address 0.
    pub shared: Vec<u128>,
    pub barriers: [Gathering; BARRIERS],
    /// The barriers at which some threads have arrived.
    pub open_barriers: u32,
    /// Threads that have returned since the last barrier, each with its last store.
    pub departures: Vec<(u32, Pc)>,
}

/// Its storage serves one block after another.
pub struct Block {
    pub state: BlockState,
    pub warps: Vec<Warp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    Finished,
    Working,
    /// Some thread waits in a loop for memory to change.
    Spinning,
}

impl Block {
    pub fn new(launch: &Launch) -> Self {
        let shared_end = launch.kernel.dynamic_shared_start + launch.shape.dynamic_shared;
        let state = BlockState {
            linear: 0,
            index: [0; 3],
            shared: vec![u128::from_ne_bytes([0xcd; 16]); shared_end.div_ceil(16) as usize],
            barriers: Default::default(),
            open_barriers: 0,
            departures: Vec::new(),
        };
        let warps =
            (0..launch.shape.threads().div_ceil(32)).map(|index| Warp { index, ..Warp::default() });
        Self { state, warps: warps.collect() }
    }

    pub fn start(&mut self, worker: &mut Worker, linear: u64) {
        let launch = worker.launch;
        (self.state.linear, self.state.index) = (linear, coordinates(linear, launch.shape.grid));
        self.state.departures.clear();
        for warp in &mut self.warps {
            let threads = (launch.shape.threads() - warp.index * 32).min(32);
            warp.start(worker.program, launch.kernel.index, Mask::MAX >> (32 - threads));
        }
    }

    /// Gives each warp a turn.
    pub fn run_round(
        &mut self,
        worker: &mut Worker,
        between_turns: &mut dyn FnMut(),
    ) -> Result<Round> {
        let mut order: [u8; 32] = std::array::from_fn(|warp| warp as u8);
        let order = &mut order[..self.warps.len()];
        if let Some(random) = &mut worker.random {
            random.shuffle(order);
        }
        let (mut round, mut ran) = (Round::Working, false);
        for warp in order.iter().map(|&warp| usize::from(warp)) {
            if !self.warps[warp]
                .strands
                .iter()
                .any(|strand| matches!(strand.state, State::Ready | State::Yielded))
            {
                continue;
            }
            ran = true;
            between_turns();
            match Executor::new(worker, &mut self.state, &mut self.warps[warp]).run()? {
                Pause::Barrier(arrival) => self.record_arrival(worker, warp, arrival)?,
                pause => {
                    if matches!(pause, Pause::Spinning) {
                        round = Round::Spinning;
                    }
                    self.release_barriers(worker)?;
                }
            }
        }
        if self.warps.iter().all(|warp| warp.live() == 0) {
            worker
                .observers
                .iter_mut()
                .for_each(|observer| observer.block_finished(self.state.linear));
            Ok(Round::Finished)
        } else if ran {
            Ok(round)
        } else {
            Err(self.stuck(worker, "deadlock: every thread of the block waits for another"))
        }
    }

    /// Reports that the block cannot go on, with the places at which its threads wait.
    pub fn stuck(&mut self, worker: &mut Worker, message: &str) -> Error {
        let mut waits = Vec::new();
        for warp in &self.warps {
            waits.extend(warp.strands.iter().map(|&strand| (warp.index, strand)));
        }
        // The likeliest culprit comes first: a loop, then an exchange, then a barrier.
        waits.sort_by_key(|(_, strand)| match strand.state {
            State::Ready | State::Yielded => (0, strand.pc),
            State::AtCollective => (1, strand.pc),
            State::AtBarrier(_) => (2, strand.pc),
        });
        let (culprit, at) = waits[0];
        waits.dedup_by_key(|(_, strand)| strand.pc);
        let mut message = message.to_owned();
        let mut executor =
            Executor::new(worker, &mut self.state, &mut self.warps[culprit as usize]);
        executor.at = at;
        if let Some(members) = executor.collective_at(&at).and_then(|collective| collective.members)
        {
            let mask = executor
                .warp
                .registers(at.frame, executor.program)
                .get(members, first_lane(at.lanes));
            message = format!(
                "wrong warp mask: {mask:#010x} names lanes that never arrive with that mask"
            );
        }
        let others = waits.iter().skip(1).take(4).map(|(warp, strand)| {
            let thread =
                executor.worker.launch.thread_name(warp * 32 + first_lane(strand.lanes) as u32);
            format!("  {thread} waits {}", executor.program.place(strand.pc))
        });
        executor.fault_with(
            Code::LaunchFailed,
            at.lanes,
            &message,
            &others.collect::<Vec<_>>().join("\n"),
        )
    }
}
