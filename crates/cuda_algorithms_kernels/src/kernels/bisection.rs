//! One step of set inversion: each thread tests a box, and classifies it or pushes its halves.

use cuda_std::atomic::{AtomicU64, Ordering::Relaxed};
use cuda_std::float::RoundedOps;
use cuda_std::float::Rounding::{Down, Up};
use cuda_std::prelude::*;

use crate::{Endpoint, Inclusion, Interval, Verdict};

pub const THREADS: usize = 256;

/// The two bounds of each side.
pub type Sides<T, const N: usize> = [[T; 2]; N];

/// How a box was classified. A box that was bisected has none of these values.
pub mod fate {
    pub const INNER: u8 = 1;
    pub const BOUNDARY: u8 = 2;
    pub const OUTSIDE: u8 = 3;
}

/// The totals over some classified boxes.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Tally<T, const N: usize> {
    pub inner_boxes: u64,
    pub boundary_boxes: u64,
    /// Rounded down.
    pub inner_volume: f64,
    /// Of the inner and the boundary boxes, rounded up.
    pub outer_volume: f64,
    pub hull: Sides<T, N>,
}

impl<T: Endpoint, const N: usize> Tally<T, N> {
    pub const NONE: Self = Self {
        inner_boxes: 0,
        boundary_boxes: 0,
        inner_volume: 0.0,
        outer_volume: 0.0,
        hull: [[T::INFINITY, T::NEG_INFINITY]; N],
    };

    #[inline(always)]
    fn of(sides: Sides<T, N>, is_inner: bool) -> Self {
        let (mut least, mut most) = (1.0, 1.0);
        for [lo, hi] in sides.map(|side| side.map(Into::<f64>::into)) {
            if lo < hi {
                least = hi.sub_rounded(lo, Down).mul_rounded(least, Down);
                most = hi.sub_rounded(lo, Up).mul_rounded(most, Up);
            }
        }
        Self {
            inner_boxes: is_inner.into(),
            boundary_boxes: (!is_inner).into(),
            inner_volume: if is_inner { least } else { 0.0 },
            outer_volume: most,
            hull: sides,
        }
    }

    #[inline(always)]
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self {
            inner_boxes: self.inner_boxes + other.inner_boxes,
            boundary_boxes: self.boundary_boxes + other.boundary_boxes,
            inner_volume: self.inner_volume.add_rounded(other.inner_volume, Down),
            outer_volume: self.outer_volume.add_rounded(other.outer_volume, Up),
            hull: core::array::from_fn(|axis| {
                let (ours, theirs) = (self.hull[axis], other.hull[axis]);
                [ours[0].min(theirs[0]), ours[1].max(theirs[1])]
            }),
        }
    }
}

/// Bisects the widest side that exceeds `eps` and has a float between its bounds.
#[inline(always)]
fn halves<T: Endpoint, const N: usize>(sides: Sides<T, N>, eps: T) -> Option<[Sides<T, N>; 2]> {
    let (mut widest, mut cut) = (eps, None);
    for (axis, [lo, hi]) in sides.into_iter().enumerate() {
        let (width, middle) = (hi.sub_rounded(lo, Up), lo * T::HALF + hi * T::HALF);
        if width > widest && lo < middle && middle < hi {
            (widest, cut) = (width, Some((axis, middle)));
        }
    }
    let (axis, middle) = cut?;
    // No index depends on `axis`, so the box stays in registers.
    let half = |is_upper: bool| {
        core::array::from_fn(|index| match sides[index] {
            [_, hi] if index == axis && is_upper => [middle, hi],
            [lo, _] if index == axis => [lo, middle],
            side => side,
        })
    };
    Some([half(false), half(true)])
}

/// `pushed` must start at zero, and `tallies` must have an entry for each block.
#[doc(hidden)]
#[kernel]
#[allow(clippy::too_many_arguments)]
pub fn sivia<T: Endpoint, const N: usize, F: Inclusion<T, N, Data>, Data: Plain = T>(
    block: Block<THREADS>,
    inclusion: F,
    data: &[Data],
    eps: T,
    batch: &[Sides<T, N>],
    fates: Out<u8>,
    pushed: &AtomicU64,
    stack: &[Cell<Sides<T, N>>],
    tallies: &[Cell<Tally<T, N>>],
) {
    let (mut tally, mut children) = (Tally::NONE, None);
    for (index, fate) in fates {
        let sides = batch[index];
        let verdict = inclusion.test(sides.map(|[lo, hi]| Interval::new(lo, hi)), data);
        children = halves(sides, eps).filter(|_| verdict == Verdict::Unknown);
        *fate = match verdict {
            Verdict::Inside => fate::INNER,
            Verdict::Outside => fate::OUTSIDE,
            Verdict::Unknown if children.is_none() => fate::BOUNDARY,
            Verdict::Unknown => 0,
        };
        if matches!(*fate, fate::INNER | fate::BOUNDARY) {
            tally = Tally::of(sides, verdict == Verdict::Inside);
        }
    }

    let is_last = block.thread() == THREADS - 1;
    let end = block.scan(2 * u32::from(children.is_some()), |left, right| left + right);
    let start = block
        .share(if is_last { pushed.fetch_add(end.into(), Relaxed) } else { 0 }, |all| {
            all[THREADS - 1]
        });
    if let Some(children) = children {
        let end = start as usize + end as usize;
        assert!(end <= stack.len(), "the list of boxes is full");
        stack[end - 2].set(children[0]);
        stack[end - 1].set(children[1]);
    }

    let tally = block.reduce(tally, Tally::join);
    if is_last {
        tallies[block.index()].update(|total| total.join(tally));
    }
}
