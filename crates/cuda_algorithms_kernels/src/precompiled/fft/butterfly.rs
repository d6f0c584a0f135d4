//! Small DFTs, and their twiddle factors, in one thread's registers.

use core::f32::consts::TAU;
use core::ops::{Add, Mul, Sub};

use cuda_std::{Plain, unroll_hints};

#[derive(Clone, Copy, Plain)]
#[repr(C, align(8))]
pub struct Complex {
    pub re: f32,
    pub im: f32,
}

impl Complex {
    pub const ZERO: Self = Self { re: 0.0, im: 0.0 };
    pub const ONE: Self = Self { re: 1.0, im: 0.0 };

    /// `exp(-2πi * turns)`, for 0 to 1 turns.
    #[inline(always)]
    pub fn turned(turns: f32) -> Self {
        // Adding this rounds to an integer, which is then in the low bits of the mantissa.
        const ROUNDER: f32 = (3 << 22) as f32;
        let rounded = 4.0 * turns + ROUNDER;
        let Self { re: cos, im } = Self::turned_a_little(turns - 0.25 * (rounded - ROUNDER));
        let quarters = rounded.to_bits();
        let (re, im) = if quarters & 1 == 0 { (cos, im) } else { (im, -cos) };
        let flipped = |part: f32| f32::from_bits(part.to_bits() ^ (quarters & 2) << 30);
        Self { re: flipped(re), im: flipped(im) }
    }

    /// The same, for at most an eighth of a turn.
    #[inline(always)]
    fn turned_a_little(turns: f32) -> Self {
        let (x, square) = (turns * -TAU, (turns * -TAU) * (turns * -TAU));
        let series = |terms: [f32; 4]| {
            square * (terms[0] + square * (terms[1] + square * (terms[2] + square * terms[3])))
        };
        let im = x + x * series([-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
        Self { re: 1.0 + series([-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]), im }
    }

    /// The conjugate if `sign` is -1.
    #[inline(always)]
    pub fn signed(self, sign: f32) -> Self {
        Self { re: self.re, im: self.im * sign }
    }

    #[inline(always)]
    pub fn scaled(self, factor: f32) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    pub fn times_minus_i(self) -> Self {
        Self { re: self.im, im: -self.re }
    }
}

impl Add for Complex {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}

/// `exp(-2πi k / N)` for each `k`, by its Taylor series.
pub const fn roots<const N: usize>() -> [Complex; N] {
    let (mut all, mut k) = ([Complex::ZERO; N], 0);
    while k < N {
        let angle = -core::f64::consts::TAU * k as f64 / N as f64;
        let (mut sum, mut term, mut power) = ([0.0; 2], [1.0, 0.0], 1.0);
        while power < 50.0 {
            sum = [sum[0] + term[0], sum[1] + term[1]];
            term = [-term[1] * angle / power, term[0] * angle / power];
            power += 1.0;
        }
        all[k] = Complex { re: sum[0] as f32, im: sum[1] as f32 };
        k += 1;
    }
    all
}

/// The DFT of `N` points, where `N` is a power of two or odd.
#[inline(always)]
pub fn transform<const N: usize>(points: &[Complex; N]) -> [Complex; N] {
    if const { N == 1 } {
        *points
    } else if const { N.is_power_of_two() } {
        radix_2(points)
    } else {
        odd_length(points)
    }
}

/// The DFT of `A * B` points, in place. With coprime factors, Good and Thomas's order of the points
/// needs no twiddle factors.
#[unroll_hints]
#[inline(always)]
pub fn prime_factor<const A: usize, const B: usize>(points: &mut [Complex]) {
    let columns: [[Complex; A]; B] = core::array::from_fn(|b| {
        transform(&core::array::from_fn(|a| points[(a * B + b * A) % (A * B)]))
    });
    let rows: [[Complex; B]; A] = core::array::from_fn(|a| transform(&columns.map(|it| it[a])));
    #[unroll]
    for k in 0..A * B {
        points[k] = rows[k % A][k % B];
    }
}

#[unroll_hints]
#[inline(always)]
fn radix_2<const N: usize>(points: &[Complex; N]) -> [Complex; N] {
    let (roots, bits, mut result) = (const { &roots::<N>() }, N.ilog2() as usize, *points);
    #[unroll]
    for index in 0..N {
        result[index] = points[index.reverse_bits() >> (usize::BITS as usize - bits)];
    }
    #[unroll]
    for step in 0..bits * N / 2 {
        let (half, pair) = (1 << (step / (N / 2)), step % (N / 2));
        let (low, root) =
            (2 * pair - (pair & (half - 1)), ((pair & (half - 1)) * (N / 2)) >> (step / (N / 2)));
        let (even, odd) = (result[low], result[low + half]);
        (result[low], result[low + half]) = if root == 0 {
            (even + odd, even - odd)
        } else if 4 * root == N {
            (even + odd.times_minus_i(), even - odd.times_minus_i())
        } else {
            // Six fused operations, where multiplying first takes eight.
            let sum =
                even + odd.scaled(roots[root].re) - odd.times_minus_i().scaled(roots[root].im);
            (sum, even.scaled(2.0) - sum)
        };
    }
    result
}

/// Points `j` and `N - j` have conjugate roots, which halves the work.
#[unroll_hints]
#[inline(always)]
fn odd_length<const N: usize>(points: &[Complex; N]) -> [Complex; N] {
    let (roots, mut result) = (const { &roots::<N>() }, [points[0]; N]);
    #[unroll]
    for k in 1..N.div_ceil(2) {
        result[0] = result[0] + (points[k] + points[N - k]);
        let (mut even, mut odd) = (points[0], Complex::ZERO);
        #[unroll]
        for j in 1..N.div_ceil(2) {
            even = even + (points[j] + points[N - j]).scaled(roots[j * k % N].re);
            odd = odd + (points[j] - points[N - j]).scaled(roots[j * k % N].im);
        }
        (result[k], result[N - k]) = (even - odd.times_minus_i(), even + odd.times_minus_i());
    }
    result
}

/// Rotates point `k` by `first + k * step` turns, where `step` is less than a turn over the points. Each twiddle factor is a product of only a few
/// directly computed ones, which limits its error.
#[unroll_hints]
#[inline(always)]
pub fn twiddle(points: &mut [Complex], first: Option<f32>, step: f32) {
    let times = |left: Option<Complex>, right: Complex| left.map_or(right, |left| left * right);
    let power = |count: f32| Complex::turned(step * count);
    let first = first.map(Complex::turned);
    let one = if points.len() >= 8 { Complex::turned_a_little(step) } else { power(1.0) };
    let four = if points.len() <= 5 { (one * one) * (one * one) } else { power(4.0) };
    let (two, one) = (one * one, times(first, one));
    let low = [first, Some(one), Some(times(first, two)), Some(one * two)];
    let high = [four, four * four, power(16.0)];
    #[unroll]
    for k in 0..points.len() {
        let mut factor = None;
        #[unroll]
        for bit in (0..3).rev() {
            if k >> (2 + bit) & 1 != 0 {
                factor = Some(times(factor, high[bit]));
            }
        }
        if let Some(factor) = low[k % 4].map(|low| times(factor, low)).or(factor) {
            points[k] = points[k] * factor;
        }
    }
}
