//! Draws the sizes of the sweep.

use std::fmt;
use std::ops::RangeInclusive;

/// Up to four lengths, and by how many elements the data starts after an aligned address.
#[derive(Clone, Copy)]
pub struct Size {
    pub lengths: [usize; 4],
    pub skip: usize,
}

impl Size {
    pub fn aligned(lengths: &[usize]) -> Self {
        Self {
            lengths: std::array::from_fn(|axis| lengths.get(axis).copied().unwrap_or(0)),
            skip: 0,
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = self.lengths.iter().filter(|&&it| it != 0).map(usize::to_string);
        let skip = if self.skip == 0 { String::new() } else { format!("+{}", self.skip) };
        f.pad(&(Vec::from_iter(lengths).join("x") + &skip))
    }
}

/// The lengths of one size are all of one kind. Half of the sizes are round.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Three significant bits, and a multiple of 8.
    Round,
    Odd,
    Prime,
}

pub struct Draw {
    random: fastrand::Rng,
    /// From 0 for the least work to 1 for the most. Each size has its own part of that range.
    share: f64,
    kind: Kind,
}

/// `count` sizes. One in five starts at an unaligned address.
pub fn sweep(seed: u64, count: usize, lengths: fn(&mut Draw) -> Vec<usize>) -> Vec<Size> {
    let mut random = fastrand::Rng::with_seed(seed);
    let size = |index: usize| {
        let kind = [Kind::Round, Kind::Odd, Kind::Round, Kind::Prime][index % 4];
        let mut draw = Draw {
            random: random.fork(),
            share: (index as f64 + random.f64()) / count as f64,
            kind,
        };
        let skip = if index % 5 == 4 { random.usize(1..4) } else { 0 };
        Size { skip, ..Size::aligned(&lengths(&mut draw)) }
    };
    (0..count).map(size).collect()
}

fn power(bits: RangeInclusive<f64>, share: f64) -> f64 {
    (bits.start() + share * (bits.end() - bits.start())).exp2()
}

fn is_prime(len: usize) -> bool {
    (2..=len.isqrt()).all(|factor| !len.is_multiple_of(factor))
}

fn is_smooth(len: usize) -> bool {
    len == 1
        || [2, 3, 5, 7]
            .into_iter()
            .find(|&it| len.is_multiple_of(it))
            .is_some_and(|it| is_smooth(len / it))
}

impl Draw {
    /// This size's amount of work, on a logarithmic scale between two powers of two.
    pub fn work(&self, bits: RangeInclusive<f64>) -> f64 {
        power(bits, self.share)
    }

    /// Any number on such a scale.
    pub fn any(&mut self, bits: RangeInclusive<f64>) -> f64 {
        power(bits, self.random.f64())
    }

    /// The nearest length of this size's kind that is no greater, and otherwise the least.
    pub fn len(&self, about: f64) -> usize {
        let most = (about as usize).max(8);
        match self.kind {
            Kind::Round => {
                most >> most.ilog2().saturating_sub(2).max(3)
                    << most.ilog2().saturating_sub(2).max(3)
            }
            Kind::Odd => (most - 1) | 1,
            Kind::Prime => (2..=most).rev().find(|&it| is_prime(it)).unwrap_or(2),
        }
    }

    /// A transform's length. Unless it is prime, it has no factor above 7, and half of the round ones
    /// are powers of two.
    pub fn points(&mut self, about: f64) -> usize {
        let (most, is_odd) = (about as usize, self.kind == Kind::Odd);
        match self.kind {
            Kind::Prime => self.len(about),
            Kind::Round if self.random.bool() => 1 << most.ilog2(),
            _ => (1..=most).rev().find(|&it| (it % 2 == 1) == is_odd && is_smooth(it)).unwrap_or(2),
        }
    }

    /// `N` lengths whose product is about `work`. In one size of three, one of them is from 8 to 64.
    /// The others are within a factor of four of each other.
    pub fn shape<const N: usize>(&mut self, work: f64) -> [usize; N] {
        let mut lengths = [(); N].map(|()| self.any(-1.0..=1.0));
        let (thin, width) = (self.random.usize(..3 * N), self.any(3.0..=6.0));
        let (work, count) = if thin < N { (work / width, N - 1) } else { (work, N) };
        let product: f64 = (0..N).filter(|&axis| axis != thin).map(|axis| lengths[axis]).product();
        for (axis, len) in lengths.iter_mut().enumerate() {
            *len =
                if axis == thin { width } else { *len * (work / product).powf(1.0 / count as f64) };
        }
        lengths.map(|it| self.len(it))
    }
}
