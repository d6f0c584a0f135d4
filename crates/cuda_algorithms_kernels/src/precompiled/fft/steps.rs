//! Takes a block's columns through the steps of a mixed-radix transform.
//!
//! In a step each thread reads its butterflies into registers, and after a barrier writes them to shared
//! memory in Stockham's order.

use cuda_std::gpu_only;
use cuda_std::prelude::*;
use cuda_std::shared::dynamic_shared_mem;

use super::Complex;
use super::butterfly::{prime_factor, twiddle};

/// The most points that a thread holds, and so the largest radix.
pub const POINTS: usize = 16;

/// Within an ulp, in one instruction.
#[gpu_only]
#[inline(always)]
fn recip(value: u32) -> f32 {
    let result;
    // SAFETY: has no side effects.
    unsafe {
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) result, in(reg32) value as f32, options(pure, nomem, nostack))
    };
    result
}

/// Divides with one multiplication. Dividend and divisor must be below 2^15.
#[derive(Clone, Copy)]
struct Divisor(u32, u32);

impl Divisor {
    /// The factor is a little over 2^31, which outweighs the reciprocal's error.
    #[inline(always)]
    fn new(value: u32) -> Self {
        Self(value, (2_147_487_744.0 * recip(value)) as u32 + 1)
    }

    #[inline(always)]
    fn divide(self, number: u32) -> (u32, u32) {
        let quotient = ((u64::from(2 * number) * u64::from(self.1)) >> 32) as u32;
        (quotient, number - quotient * self.0)
    }
}

/// Columns in global memory, whose points are `stride` apart. If that is 1, the columns are `len` apart,
/// and otherwise they are adjacent.
#[derive(Clone, Copy)]
pub struct Global {
    pub start: *mut Complex,
    pub stride: usize,
    pub len: u32,
}

impl Global {
    #[inline(always)]
    pub fn point(self, column: u32, index: u32) -> *mut Complex {
        let column = if self.stride == 1 { column * self.len } else { column };
        self.start.wrapping_add(index as usize * self.stride + column as usize)
    }
}

/// How the columns lie in shared memory, after steps whose radices multiply to `done`.
#[derive(Clone, Copy)]
struct Layout {
    done: u32,
    /// The column's length over `done`.
    rest: u32,
    /// `done`, and any padding after that many points.
    group: u32,
}

impl Layout {
    /// Odd, against bank conflicts.
    #[inline(always)]
    fn pitch(self) -> u32 {
        (self.rest * self.group) | 1
    }
}

/// A block's columns.
#[derive(Clone, Copy)]
pub struct Columns<const THREADS: usize> {
    pub block: Block<THREADS>,
    pub count: u32,
    pub len: u32,
    pub sign: f32,
    /// The first column's offset in frequency, which applies the pass's twiddle factors, and how much
    /// it grows with each further column.
    pub phase: Option<[f32; 2]>,
}

#[inline(always)]
pub fn shared(index: u32) -> *mut Complex {
    dynamic_shared_mem::<Complex>().wrapping_add(index as usize)
}

impl<const THREADS: usize> Columns<THREADS> {
    /// One step of radix `A * B`. It reads `source` and writes `target`, or else shared memory.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn step<const A: usize, const B: usize>(
        self,
        old: Layout,
        source: Option<Global>,
        target: Option<Global>,
    ) -> Layout {
        let (radix, rest) = (A * B, old.rest / (A * B) as u32);
        // With this padding, half a warp's writes go to different banks.
        let padding =
            if radix % 2 == 0 && radix > 2 && old.done < 16 && rest > 1 { old.done } else { 0 };
        let new = Layout {
            done: old.done * radix as u32,
            rest,
            group: old.done * radix as u32 + padding,
        };
        let (butterflies, done) = (rest * old.done, Divisor::new(old.done));
        // Consecutive lanes go along a column or across columns, whichever is contiguous in memory.
        let is_across = source.or(target).is_some_and(|it| it.stride > 1);
        let lanes = Divisor::new(if is_across { self.count } else { butterflies });
        let (mut points, mut places) = ([Complex::ZERO; POINTS], [u32::MAX; POINTS]);
        // SAFETY: each point belongs to one butterfly, and barriers separate the reads from the writes.
        unsafe {
            #[unroll]
            for round in 0..POINTS / radix {
                let slot = (self.block.thread() + round * THREADS) as u32;
                if slot >= self.count * butterflies {
                    break;
                }
                let ((high, low), points) =
                    (lanes.divide(slot), &mut points[round * radix..][..radix]);
                let (column, first) = if is_across { (low, high) } else { (high, low) };
                let (q, k) = done.divide(first);
                if let Some(source) = source {
                    let (from, stride) =
                        (source.point(column, first), butterflies as usize * source.stride);
                    each(from, stride, points, |from, point| {
                        *point = from.read().signed(self.sign)
                    });
                } else {
                    let from = shared(column * old.pitch() + q * old.group + k);
                    each(from, (rest * old.group) as usize, points, |from, point| {
                        *point = from.read()
                    });
                }
                if old.done > 1 || self.phase.is_some() {
                    let [first, more] = self.phase.unwrap_or_default();
                    twiddle(
                        points,
                        None,
                        (k as f32 + (first + more * column as f32)) * recip(new.done),
                    );
                }
                prime_factor::<A, B>(points);
                if let Some(target) = target {
                    let (to, stride) = (target.point(column, k), old.done as usize * target.stride);
                    each(to, stride, points, |to, point| to.write(point.signed(self.sign)));
                }
                places[round] = column * new.pitch() + q * new.group + k;
            }
            if target.is_none() {
                if source.is_none() {
                    self.block.sync();
                }
                #[unroll]
                for round in 0..POINTS / radix {
                    if places[round] != u32::MAX {
                        let points = &mut points[round * radix..][..radix];
                        each(shared(places[round]), old.done as usize, points, |to, point| {
                            to.write(*point)
                        });
                    }
                }
                self.block.sync();
            }
        }
        new
    }

    /// In shared memory, before and after, a column takes the next odd number of points.
    #[unroll_hints]
    #[inline(always)]
    pub unsafe fn transform(
        self,
        mut radices: u32,
        mut source: Option<Global>,
        target: Option<Global>,
    ) {
        let mut layout = Layout { done: 1, rest: self.len, group: 1 };
        #[unroll(1)]
        while radices != 0 {
            let ends = (source.take(), target.filter(|_| radices < 16));
            macro_rules! radices {
                ($($radix:pat => $a:literal $b:literal),*) => {
                    // SAFETY: the caller's promise.
                    match radices % 16 + 1 { $($radix => unsafe { self.step::<$a, $b>(layout, ends.0, ends.1) },)* }
                };
            }
            layout = radices!(
                2 => 2 1, 3 => 3 1, 4 => 4 1, 5 => 5 1, 6 => 2 3, 7 => 7 1, 8 => 8 1, 9 => 9 1, 10 => 2 5,
                11 => 11 1, 12 => 4 3, 13 => 13 1, 14 => 2 7, 15 => 3 5, _ => 16 1
            );
            radices /= 16;
        }
    }

    /// Calls `store(column, index, load(column, index))` for the first `len` indices of each column, with
    /// several loads in flight.
    #[unroll_hints]
    #[inline(always)]
    pub fn for_each<T: Copy>(
        self,
        len: u32,
        is_across: bool,
        load: impl Fn(u32, u32) -> T,
        store: impl Fn(u32, u32, T),
    ) {
        let (lanes, all) =
            (Divisor::new(if is_across { self.count } else { len }), self.count * len);
        let mut first = self.block.thread() as u32;
        #[unroll(1)]
        while first < all {
            let loaded: [_; 4] = core::array::from_fn(|turn| {
                let (high, low) = lanes.divide((first + (turn * THREADS) as u32).min(all - 1));
                let (column, index) = if is_across { (low, high) } else { (high, low) };
                (column, index, load(column, index))
            });
            #[unroll]
            for (turn, (column, index, value)) in loaded.into_iter().enumerate() {
                if first + ((turn * THREADS) as u32) < all {
                    store(column, index, value);
                }
            }
            first += 4 * THREADS as u32;
        }
    }
}

/// Pairs each of `points` with an address, from `first` on and `stride` apart.
#[unroll_hints]
#[inline(always)]
fn each(
    mut first: *mut Complex,
    stride: usize,
    points: &mut [Complex],
    visit: impl Fn(*mut Complex, &mut Complex),
) {
    #[unroll]
    for index in 0..points.len() {
        visit(first, &mut points[index]);
        first = first.wrapping_add(stride);
    }
}
