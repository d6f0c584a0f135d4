//! Set inversion by bisection, depth first in batches.

use std::fmt;
use std::marker::PhantomData;

use cuda_algorithms_kernels::kernels::plan::{SIVIA_THREADS, Sides, Tally, fate};
use cuda_algorithms_kernels::{Endpoint, Inclusion, Interval, Verdict, kernels};
use cust::Gpu;
use cust::gpu::library::invalid;
use cust::gpu::{Buffer, Listed, Plain, Result};

use crate::launch::launch_released;

/// Enough boxes to fill any device.
const MAX_BATCH_LEN: usize = 1 << 21;
/// The list grows by this factor, so that small searches take little memory.
const GROWTH: usize = 8;
const DEFAULT_MEMORY: usize = 512 << 20;

/// A search for the points of a box that are in a set (SIVIA).
///
/// Boxes that the set's [`Inclusion`] test cannot classify are bisected, until no side exceeds
/// `eps`. Pending boxes are kept in a stack on the device, and each step tests a batch from its
/// top, with one thread for each box. When memory runs short the batches shrink; no box is ever
/// dropped.
///
/// A side that starts as a single number is a fixed parameter, and volumes leave it out.
pub struct Sivia<'a, T, const N: usize, F, Data = T, Crate = ()> {
    gpu: &'a Gpu,
    inclusion: F,
    data: Buffer<Data>,
    eps: T,
    /// The most bisections on the path to any box.
    depth: usize,
    max_boxes: usize,
    stack: Buffer<Sides<T, N>>,
    waiting: usize,
    batch: Buffer<Sides<T, N>>,
    batch_len: usize,
    fates: Buffer<u8>,
    pushed: Buffer<u64>,
    tallies: Buffer<Tally<T, N>>,
    /// The total of the earlier, smaller `tallies` buffers.
    carried: Tally<T, N>,
    tested: u64,
    cut: u64,
    listing: PhantomData<Crate>,
}

/// What a search has classified. The set contains all inner boxes. Once the search has ended, the
/// set lies within the union of the inner and the boundary boxes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Paving<T: Endpoint, const N: usize> {
    /// The volume of the inner boxes, rounded down.
    pub inner_volume: f64,
    /// The volume of the inner and the boundary boxes, rounded up.
    pub outer_volume: f64,
    /// The bounding box of the inner and the boundary boxes, if there are any.
    pub hull: Option<[Interval<T>; N]>,
    /// Boxes that lie in the set.
    pub inner_boxes: u64,
    /// Boxes that could not be classified, and are too small to bisect.
    pub boundary_boxes: u64,
    /// Boxes that lie outside the set.
    pub outside_boxes: u64,
    /// Those three kinds, and the boxes that were bisected.
    pub tested_boxes: u64,
}

impl<'a, T: Endpoint, const N: usize, F: Inclusion<T, N, Data>, Data: Plain, Crate>
    Sivia<'a, T, N, F, Data, Crate>
where
    kernels::sivia<T, N, F, Data>: Listed<Crate>,
{
    /// A search in `start`, which must be bounded. `data` is passed to each test.
    pub fn new(
        gpu: &'a Gpu,
        inclusion: F,
        data: &[Data],
        start: [Interval<T>; N],
        eps: T,
    ) -> Result<Self> {
        let least_width: f64 = eps.into();
        if least_width.is_nan() || least_width <= 0.0 {
            return Err(invalid("`Sivia`", format!("`eps` must be positive, and is {eps:?}")));
        }
        if let Some(side) = start.iter().find(|side| !side.width().into().is_finite()) {
            return Err(invalid("`Sivia`", format!("a side must have a finite width: {side:?}")));
        }
        // A midpoint's rounding can cost each side up to two more bisections.
        let cuts = |side: &Interval<T>| (side.width().into().log2() - least_width.log2()).ceil();
        let search = Self {
            gpu,
            inclusion,
            data: gpu.upload(data)?,
            eps,
            depth: 1 + start.iter().map(|side| cuts(side).max(0.0) as usize + 2).sum::<usize>(),
            max_boxes: 0,
            stack: gpu.upload(&[start.map(|side| [side.lo(), side.hi()])])?,
            waiting: 1,
            batch: gpu.zeros(0)?,
            batch_len: 0,
            fates: gpu.zeros(0)?,
            pushed: gpu.zeros(1)?,
            tallies: gpu.zeros(0)?,
            carried: Tally::NONE,
            tested: 0,
            cut: 0,
            listing: PhantomData,
        };
        Ok(search.memory(DEFAULT_MEMORY))
    }

    /// Limits the device memory for boxes, which is 512 MiB by default. The search always reserves
    /// at least two boxes for each level of bisection.
    #[must_use]
    pub fn memory(self, bytes: usize) -> Self {
        // The last quarter is for the batch, and for the old stack while it grows.
        let max_boxes = bytes / 4 * 3 / size_of::<Sides<T, N>>().max(1);
        Self { max_boxes: max_boxes.max(2 * self.depth), ..self }
    }

    /// Runs all remaining steps.
    pub fn finish(mut self) -> Result<Paving<T, N>> {
        while self.step()? {}
        self.paving()
    }

    /// Tests a batch and waits for it. Returns false if no box was left.
    pub fn step(&mut self) -> Result<bool> {
        // A step adds at most as many boxes as it takes. One box at a time adds at most `depth` in
        // all, and a batch that leaves room for that at each level keeps later batches large.
        let room = self.max_boxes.saturating_sub(self.waiting + self.depth);
        let len = (room / self.depth.max(16)).clamp(1, MAX_BATCH_LEN).min(self.waiting);
        self.batch_len = 0;
        if len == 0 {
            return Ok(false);
        }
        self.reserve(len)?;
        let (gpu, rest) = (self.gpu, self.waiting - len);
        gpu.copy(self.stack.slice(rest..self.waiting), self.batch.slice_mut(..len))?;
        gpu.clear(&mut self.pushed)?;
        let call = kernels::sivia::<T, N, F, Data>(
            self.inclusion,
            &self.data,
            self.eps,
            self.batch.slice(..len),
            self.fates.slice_mut(..len),
            &mut self.pushed,
            self.stack.slice_mut(rest..),
            &mut self.tallies,
        );
        launch_released(gpu, call)?;
        let pushed = self.pushed.get(0)?;
        (self.waiting, self.batch_len) = (rest + pushed as usize, len);
        self.tested += len as u64;
        self.cut += pushed / 2;
        Ok(true)
    }

    /// Makes room for a batch of `len` and for its halves.
    fn reserve(&mut self, len: usize) -> Result {
        let gpu = self.gpu;
        if self.waiting + len > self.stack.len() {
            let needed = self.waiting + len;
            let sizes = std::iter::successors(Some(self.max_boxes), |size| Some(size / GROWTH));
            let size = sizes.take_while(|&size| size >= needed).last().unwrap_or(needed);
            let mut stack = gpu.zeros(size)?;
            gpu.copy(self.stack.slice(..self.waiting), stack.slice_mut(..self.waiting))?;
            self.stack = stack;
        }
        if len > self.batch.len() {
            let size = (4 * len).min(self.max_boxes / 16).min(MAX_BATCH_LEN).max(len);
            let tallies = gpu.upload(&vec![Tally::NONE; size.div_ceil(SIVIA_THREADS)])?;
            (self.carried, self.tallies) = (self.total()?, tallies);
            (self.batch, self.fates) = (gpu.zeros(size)?, gpu.zeros(size)?);
        }
        Ok(())
    }

    fn total(&self) -> Result<Tally<T, N>> {
        Ok(self.tallies.to_vec()?.into_iter().fold(self.carried, Tally::join))
    }

    /// The boxes that the last step classified, in any order. `Unknown` marks a boundary box.
    pub fn settled(&self) -> Result<Vec<([Interval<T>; N], Verdict)>> {
        let batch = self.batch.slice(..self.batch_len).to_vec()?;
        let fates = self.fates.slice(..self.batch_len).to_vec()?;
        let settled = batch.into_iter().zip(fates).filter_map(|(sides, fate)| match fate {
            fate::INNER => Some((intervals(sides), Verdict::Inside)),
            fate::BOUNDARY => Some((intervals(sides), Verdict::Unknown)),
            fate::OUTSIDE => Some((intervals(sides), Verdict::Outside)),
            _ => None,
        });
        Ok(settled.collect())
    }

    /// How many boxes have been tested so far.
    pub fn tested(&self) -> u64 {
        self.tested
    }

    /// The totals so far. The volumes' last digits depend on the order in which blocks ran.
    pub fn paving(&self) -> Result<Paving<T, N>> {
        let Tally { inner_boxes, boundary_boxes, inner_volume, outer_volume, hull } =
            self.total()?;
        let kept = inner_boxes + boundary_boxes;
        Ok(Paving {
            inner_volume,
            outer_volume,
            hull: (kept > 0).then(|| intervals(hull)),
            inner_boxes,
            boundary_boxes,
            outside_boxes: self.tested - self.cut - kept,
            tested_boxes: self.tested,
        })
    }
}

fn intervals<T: Endpoint, const N: usize>(sides: Sides<T, N>) -> [Interval<T>; N] {
    sides.map(|[lo, hi]| Interval::new(lo, hi))
}

impl<T, const N: usize, F, Data, Crate> fmt::Debug for Sivia<'_, T, N, F, Data, Crate> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Sivia");
        fields.field("tested", &self.tested).field("waiting", &self.waiting).finish_non_exhaustive()
    }
}
