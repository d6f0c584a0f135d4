//! The steps before and after a complex transform that make it a real one.
//!
//! A real signal of even length is transformed as a complex one of half that length. Any other
//! becomes a complex signal of the same length. A spectrum has `len / 2 + 1` points.
//! A kernel that does a whole transform takes these steps itself, so the kernels here are for long signals.

use cuda_std::prelude::*;

use super::Complex;
use super::butterfly::roots;

/// Sets each element of `output`, whose rows have `cols`, to `value(row, col)`.
#[inline(always)]
fn fill<T: Plain>(output: Out<T, 2>, cols: usize, value: impl Fn(usize, usize) -> T) {
    output.for_each(|(index, out)| *out = value(index / cols.max(1), index % cols.max(1)));
}

/// Point `k` from the points `a` at `k` and `b` at `len / 2 - k`, times 2. `root` is `k / len` turns.
/// The same butterfly splits a half-length transform and, with a `sign` of -1, joins one.
#[inline(always)]
fn butterfly(a: Complex, b: Complex, root: Complex, sign: f32) -> Complex {
    let b = b.signed(-1.0);
    a + b + (a - b) * root.times_minus_i().signed(sign)
}

/// Those butterflies for a signal whose points are dealt out in turn to `LANES` neighbouring lanes,
/// `N` to each. `middle` is its point `len / 2`.
#[unroll_hints]
#[inline(always)]
pub fn across_lanes<const N: usize, const LANES: usize>(
    warp: Warp,
    points: [Complex; N],
    middle: Complex,
    sign: f32,
) -> [Complex; N] {
    let (part, roots) = (warp.lane() % LANES, const { &roots::<64>() });
    let partner = warp.lane() - part + (LANES - part) % LANES;
    let first = Complex::turned(part as f32 / (2 * N * LANES) as f32);
    let mut results = points;
    #[unroll]
    for step in 0..N {
        // From both ends, so that each result takes the registers of a point that is done with.
        let turn = if step % 2 == 0 { step / 2 } else { N - 1 - step / 2 };
        let own = if turn == 0 { middle } else { points[N - turn] };
        let theirs = warp.shuffle(points[N - 1 - turn], partner);
        let root = first * roots[turn * 32 / N];
        results[turn] = butterfly(points[turn], if part == 0 { own } else { theirs }, root, sign);
    }
    results
}

/// `k / (2 * half)` turns. A division for each point would branch, and keep the points' loads apart.
#[inline(always)]
fn root(k: usize, half: usize) -> Complex {
    Complex::turned(k as f32 * (0.5 / half as f32))
}

/// Point `k` of a spectrum, from the transform of its signal's `half` pairs.
#[inline(always)]
pub fn split_point(halves: impl Fn(usize) -> Complex, k: usize, half: usize) -> Complex {
    let at = |k| halves(if k == half { 0 } else { k });
    butterfly(at(k), at(half - k), root(k, half), 1.0).scaled(0.5)
}

/// Point `k` of that transform, from the spectrum.
#[inline(always)]
pub fn joined(spectrum: impl Fn(usize) -> Complex + Copy, k: usize, half: usize) -> Complex {
    butterfly(
        mirrored(spectrum, k, 2 * half),
        mirrored(spectrum, half - k, 2 * half),
        root(k, half),
        -1.0,
    )
}

/// Point `k` of a whole spectrum, from its first half. The first and the middle one are real.
#[inline(always)]
pub fn mirrored(spectrum: impl Fn(usize) -> Complex, k: usize, len: usize) -> Complex {
    let point = spectrum(k.min(len - k)).signed(if 2 * k > len { -1.0 } else { 1.0 });
    Complex { im: if k == 0 || 2 * k == len { 0.0 } else { point.im }, ..point }
}

#[kernel]
pub fn split(halves: In2<Complex>, spectra: Out<Complex, 2>) {
    fill(spectra, halves.cols() + 1, |row, k| split_point(|k| halves.at(row, k), k, halves.cols()));
}

#[kernel]
pub fn join(spectra: In2<Complex>, halves: Out<Complex, 2>) {
    let half = spectra.cols() - 1;
    fill(halves, half, |row, k| joined(|k| spectra.at(row, k), k, half));
}

#[kernel]
pub fn widen(signals: &[f32], output: Out<Complex, 2>) {
    output.for_each(|(index, point)| *point = Complex { re: signals[index], im: 0.0 });
}

#[kernel]
pub fn truncate(whole: In2<Complex>, spectra: Out<Complex, 2>) {
    fill(spectra, whole.cols() / 2 + 1, |row, k| whole.at(row, k));
}

#[kernel]
pub fn mirror(spectra: In2<Complex>, len: usize, whole: Out<Complex, 2>) {
    fill(whole, len, |row, k| mirrored(|k| spectra.at(row, k), k, len));
}

#[kernel]
pub fn narrow(whole: &[Complex], signals: Out<f32, 4>) {
    signals.for_each(|(index, value)| *value = whole[index].re);
}
