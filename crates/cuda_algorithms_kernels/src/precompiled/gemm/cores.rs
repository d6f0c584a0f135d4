//! Matrix multiplication on the CUDA cores, for every architecture.
//!
//! Four warps compute a tile, and each thread accumulates `DOWN` by `ACROSS` sub-tiles of 4 by 4.
//! While they multiply one k-tile from shared memory, the next is prefetched into registers.
//!
//! On sm_90a the same threads multiply `f64` with `mma`, which has twice the rate there.
//!
//! The kernel is `unsafe` because its inner loop has no instruction to spare for a check. To need none,
//! it takes the last two k-tiles first, and lines past an edge repeat earlier ones.

use core::mem::transmute_copy;

use cuda_std::prelude::*;
use cuda_std::ptr::Align16;
use cuda_std::{gpu_only, shared_array};

use super::{Element, Scale};

pub const THREADS: usize = 128;
pub const DEPTH: usize = 8;
const MAX_LINES: usize = 128;
const MAX_CHUNKS: usize = MAX_LINES * DEPTH / 2 / THREADS;
const SLAB: usize = DEPTH * slab_pitch::<f32>();

/// The padding avoids bank conflicts when a K-major operand is stored.
const fn slab_pitch<S>() -> usize {
    MAX_LINES + 16 / size_of::<S>()
}

/// The value of `LAYOUTS` that reads the layouts at run time. Otherwise its two bits say which
/// operands are K-major.
pub const ANY: u8 = 4;

pub const fn tile(down: usize, across: usize) -> [usize; 2] {
    [64 * down, 32 * across]
}

/// An operand's layout in memory. Its rows do not overlap.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Layout {
    pub lines: usize,
    pub pitch: usize,
    /// From one product of the batch to the next.
    pub stride: usize,
    /// 1 if the operand is K-major, else 0.
    pub by_depth: usize,
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Problem<S> {
    pub layouts: [Layout; 2],
    pub batch: usize,
    pub depth: usize,
    /// The terms in each part: a multiple of `DEPTH`. The output has a whole batch for each part.
    pub part_len: usize,
    /// From one row of the output to the next, and from one column. Only tiles of 32 columns heed the second.
    pub output_steps: [usize; 2],
    pub output_stride: usize,
    pub scale: Scale<S>,
}

impl<S> Problem<S> {
    /// The plane of the output, and the first row and column, of a block's tile. Tiles are numbered
    /// column by column within bands of rows, so that blocks which run together share their operands
    /// in the cache.
    #[inline(always)]
    fn origin(&self, block: u32, [height, width]: [usize; 2]) -> [usize; 3] {
        const BAND: u32 = 16;
        let [down, across] =
            [self.layouts[0].lines.div_ceil(height), self.layouts[1].lines.div_ceil(width)]
                .map(|count| count as u32);
        let (plane, tile) = (block / (down * across).max(1), block % (down * across).max(1));
        let band = tile / BAND / across.max(1);
        let (rows, in_band) = ((down - band * BAND).clamp(1, BAND), tile - band * BAND * across);
        [
            plane as usize,
            (band * BAND + in_band % rows) as usize * height,
            (in_band / rows) as usize * width,
        ]
    }
}

/// A thread's part in copying one operand to shared memory, in chunks of `WIDE` contiguous elements.
struct Mover<T> {
    /// Its chunks of the next k-tile.
    from: [*const T; MAX_CHUNKS],
    /// From one k to the next.
    stride: usize,
    by_depth: bool,
    lines: usize,
    /// The line and the k of its first chunk in the k-tile.
    place: [usize; 2],
    lines_left: usize,
    is_aligned: bool,
}

impl<T: Element> Mover<T> {
    /// At most 16 bytes. With two loads for a chunk, each would take half of every sector.
    const WIDE: usize = if size_of::<T>() == 8 { 2 } else { 4 };

    #[inline(always)]
    fn new(
        start: *const T,
        layout: Layout,
        [first, k]: [usize; 2],
        lines: usize,
        thread: usize,
    ) -> Self {
        let (by_depth, last) = (layout.by_depth != 0, layout.lines - 1);
        let wide = Self::WIDE;
        let (place, last, [across, stride]) = if by_depth {
            ([thread / (DEPTH / wide), thread % (DEPTH / wide) * wide], last, [layout.pitch, 1])
        } else {
            (
                [thread % (lines / wide) * wide, thread / (lines / wide)],
                last / wide * wide,
                [1, layout.pitch],
            )
        };
        let mut mover = Self {
            from: [start; MAX_CHUNKS],
            stride,
            by_depth,
            lines,
            place,
            lines_left: layout.lines - (first + place[0]).min(last),
            is_aligned: (start.addr() | (layout.pitch * size_of::<T>()))
                .is_multiple_of(wide * size_of::<T>()),
        };
        mover.from = core::array::from_fn(|chunk| {
            let [line, depth] = mover.place(chunk);
            start.wrapping_add((first + line).min(last) * across + (k + depth) * stride)
        });
        mover
    }

    #[inline(always)]
    fn chunks(&self) -> usize {
        self.lines * DEPTH / Self::WIDE / THREADS
    }

    #[inline(always)]
    fn place(&self, chunk: usize) -> [usize; 2] {
        let ([line, depth], skipped) = (self.place, chunk * THREADS);
        if self.by_depth {
            [line + skipped / (DEPTH / Self::WIDE), depth]
        } else {
            [line, depth + skipped / (self.lines / Self::WIDE)]
        }
    }

    /// Loads the k-tile from `k` on, of which `depth` terms exist, with zeros for the others.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn fetch_last(&self, k: usize, depth: usize) -> [[T; 4]; MAX_CHUNKS] {
        let mut chunks = [[T::ZERO; 4]; MAX_CHUNKS];
        #[unroll]
        for slot in 0..Self::WIDE * self.chunks() {
            let (chunk, next) = (slot / Self::WIDE, slot % Self::WIDE);
            let (term, line) = if self.by_depth { (next, 0) } else { (0, next) };
            if self.place(chunk)[1] + term < depth.min(DEPTH) && line < self.lines_left.min(4) {
                // SAFETY: inside the operand.
                chunks[chunk][next] =
                    unsafe { self.from[chunk].wrapping_add(k * self.stride + next).read() };
            }
        }
        chunks
    }

    /// Loads the next k-tile. A whole one must follow it, since a chunk may reach 3 elements past
    /// the end of a row.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn fetch(&mut self, is_aligned: bool) -> [[T; 4]; MAX_CHUNKS] {
        let mut chunks = [[T::ZERO; 4]; MAX_CHUNKS];
        #[unroll]
        for chunk in 0..self.chunks() {
            let from = self.from[chunk];
            // SAFETY: the caller's promise.
            chunks[chunk] = unsafe {
                match (is_aligned, size_of::<T>()) {
                    (true, 2) => transmute_copy(&from.cast::<u64>().read()),
                    (true, 4) => transmute_copy(&from.cast::<Align16<[T; 4]>>().read()),
                    (true, _) => transmute_copy(&[from.cast::<Align16<[T; 2]>>().read().0; 2]),
                    (_, 8) => [from.read(), from.add(1).read(), T::ZERO, T::ZERO],
                    _ => from.cast::<[T; 4]>().read(),
                }
            };
            self.from[chunk] = from.wrapping_add(DEPTH * self.stride);
        }
        chunks
    }

    /// Stores the chunks in shared memory, where a k-tile has one row for each k.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn stash(&self, chunks: [[T; 4]; MAX_CHUNKS], slab: *mut T::Sum) {
        #[unroll]
        for chunk in 0..self.chunks() {
            let ([line, depth], [a, b, c, d]) = (self.place(chunk), chunks[chunk]);
            let values = [a.widen(), b.widen(), c.widen(), d.widen()];
            // SAFETY: each element of the k-tile belongs to one thread.
            unsafe {
                let to = slab.add(depth * slab_pitch::<T::Sum>() + line);
                if self.by_depth {
                    (0..Self::WIDE)
                        .for_each(|next| to.add(next * slab_pitch::<T::Sum>()).write(values[next]));
                } else if Self::WIDE == 2 {
                    to.cast::<Align16<[T::Sum; 2]>>().write(Align16([values[0], values[1]]));
                } else {
                    to.cast::<Align16<[T::Sum; 4]>>().write(Align16(values));
                }
            }
        }
    }
}

/// A thread's fragment of an operand, for one k.
#[unroll_hints]
#[inline(always)]
unsafe fn lines_at<S: Plain + Default, const N: usize>(
    first: *const S,
    apart: usize,
) -> [[S; 4]; N] {
    let mut lines = [[S::default(); 4]; N];
    #[unroll]
    for patch in 0..N {
        // SAFETY: aligned, and inside a k-tile.
        lines[patch] = unsafe { first.add(patch * apart).cast::<Align16<[S; 4]>>().read().0 };
    }
    lines
}

/// Adds a warp's product of 4 terms, in 16 by 8 pieces whose rows and columns are interleaved so that a
/// thread's are neighbours. `S` must be `f64`.
#[gpu_only]
#[unroll_hints]
#[inline(always)]
unsafe fn mma<S: Plain, const DOWN: usize, const ACROSS: usize>(
    sums: &mut [[[[S; 4]; ACROSS]; 4]; DOWN],
    left: [[S; 4]; DOWN],
    right: [S; 4],
) {
    #[unroll]
    for index in 0..8 * DOWN {
        let (patch, y, x) = (index / 8, index / 4 % 2 * 2, index % 4);
        let (sums, left) = (&mut sums[patch], left[patch]);
        let c = [sums[y][0][x], sums[y][1][x], sums[y + 1][0][x], sums[y + 1][1][x]];
        // SAFETY: the caller's promise, and the whole warp is here.
        [sums[y][0][x], sums[y][1][x], sums[y + 1][0][x], sums[y + 1][1][x]] = unsafe {
            let [a0, a1, b]: [f64; 3] = transmute_copy(&[left[y], left[y + 1], right[x]]);
            let mut c: [f64; 4] = transmute_copy(&c);
            asm!(
                "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{6}}}, {{{0}, {1}, {2}, {3}}};",
                inout(reg64) c[0], inout(reg64) c[1], inout(reg64) c[2], inout(reg64) c[3],
                in(reg64) a0, in(reg64) a1, in(reg64) b,
                options(nomem, nostack),
            );
            transmute_copy(&c)
        };
    }
}

#[kernel(typed, min_blocks(if DOWN * ACROSS * size_of::<T::Sum>() <= 8 { 4 } else if DOWN == 1 { 3 } else { 2 }))]
pub unsafe fn multiply<T: Element, const DOWN: usize, const ACROSS: usize, const LAYOUTS: u8>(
    block: Block<THREADS>,
    problem: Problem<T::Sum>,
    left: &[T],
    right: &[T],
    output: &[Cell<T>],
) {
    let ([height, width], thread) = (const { tile(DOWN, ACROSS) }, block.thread());
    let [plane, top, first_col] = problem.origin(block.index() as u32, [height, width]);
    let batch = (problem.batch as u32).max(1);
    let (k, product) = ((plane as u32 / batch) as usize * problem.part_len, plane as u32 % batch);
    let mover = |operand: &[T], layout: Layout, bit: u8, first, lines| {
        let by_depth = if LAYOUTS == ANY { layout.by_depth } else { usize::from(LAYOUTS & bit) };
        let start = operand.as_ptr().wrapping_add(product as usize * layout.stride);
        Mover::new(start, Layout { by_depth, ..layout }, [first, k], lines, thread)
    };
    let mut movers = (
        mover(left, problem.layouts[0], 2, top, height),
        mover(right, problem.layouts[1], 1, first_col, width.max(64)),
    );
    // A warp has a quarter of the tile, and its lanes are 8 rows of 4.
    let (row, col) = (
        thread / 64 * (height / 2) + thread % 32 / 4 * 4,
        thread / 32 % 2 * (width / 2) + thread % 4 * 4,
    );
    let uses_mma =
        const { cfg!(target_feature = "compute_90a") && size_of::<T>() == 8 && ACROSS == 2 };
    let steps = if uses_mma { DEPTH / 4 } else { DEPTH };
    let slabs = shared_array![Align16<[T::Sum; 4 * SLAB]>; 1].cast::<T::Sum>();
    let mut sums = [[[[T::Sum::default(); 4]; ACROSS]; 4]; DOWN];

    // SAFETY: the host has checked the shapes. The k-tiles are double-buffered, and a barrier lies
    // between filling a buffer and reading it, and between reading it and filling it again.
    unsafe {
        let lines = |pair: usize, step: usize| {
            // Any order of k will do, and this one has no bank conflicts.
            let (depth, right, apart) = match uses_mma {
                true => (
                    2 * step + thread % 2 + thread % 4 / 2 * 4,
                    thread / 32 % 2 * 32 + thread % 32 / 4 * 4,
                    0,
                ),
                false => (step, col, 16),
            };
            let slab = slabs.add(pair + depth * slab_pitch::<T::Sum>());
            (
                lines_at::<_, DOWN>(slab.add(row), 32),
                lines_at::<_, ACROSS>(slab.add(SLAB + right), apart),
            )
        };
        let (mut chunks, mut pair) = (([[T::ZERO; 4]; MAX_CHUNKS], [[T::ZERO; 4]; MAX_CHUNKS]), 0);
        let depth = (problem.depth - k).min(problem.part_len);
        let mut slabs_left = depth.div_ceil(DEPTH);
        #[unroll(1)]
        for slab in 0..2 {
            let k = (slabs_left.saturating_sub(2) + slab) * DEPTH;
            let terms = depth.saturating_sub(k);
            chunks = (movers.0.fetch_last(k, terms), movers.1.fetch_last(k, terms));
            if slab == 0 {
                movers.0.stash(chunks.0, slabs);
                movers.1.stash(chunks.1, slabs.add(SLAB));
            }
        }
        block.sync();
        let (mut next, is_aligned) = (lines(0, 0), movers.0.is_aligned && movers.1.is_aligned);

        let mut multiply_slab = core::convert::identity(
            #[inline(always)]
            |fetches: Option<bool>| {
                #[unroll]
                for step in 1..steps + 1 {
                    let (left, right) = next;
                    if step == steps {
                        pair ^= 2 * SLAB;
                        movers.0.stash(chunks.0, slabs.add(pair));
                        movers.1.stash(chunks.1, slabs.add(pair + SLAB));
                        // Issued here, a whole iteration before their use, so that ptxas cannot
                        // delay the loads.
                        if let Some(is_aligned) = fetches {
                            chunks = (movers.0.fetch(is_aligned), movers.1.fetch(is_aligned));
                        }
                        block.sync();
                    }
                    next = lines(pair, step % steps);
                    if uses_mma {
                        mma(&mut sums, left, right[0]);
                        continue;
                    }
                    #[unroll]
                    for index in 0..16 * DOWN * ACROSS {
                        // In serpentine order, so that each product reuses an operand of the one
                        // before.
                        let (x, turn) = (index / (4 * DOWN), index % (4 * DOWN));
                        let y = if x % 2 == 0 { turn } else { 4 * DOWN - 1 - turn };
                        let sum = &mut sums[y / 4][y % 4][x / 4][x % 4];
                        *sum = left[y / 4][y % 4] * right[x / 4][x % 4] + *sum;
                    }
                }
            },
        );
        #[unroll(1)]
        while is_aligned && slabs_left > 2 {
            multiply_slab(Some(true));
            slabs_left -= 1;
        }
        #[unroll(1)]
        while slabs_left > 0 {
            multiply_slab((slabs_left > 2).then_some(false));
            slabs_left -= 1;
        }

        // Each warp passes eight rows at a time through shared memory, so that its stores are coalesced.
        block.sync();
        let (lane, cols, scale) = (thread % 32, width / 2, problem.scale);
        let (staged, pitch) = (slabs.add(thread / 32 * SLAB), cols + 16 * (ACROSS > 1) as usize);
        let [down, across] = [top + row - lane / 4 * 4, first_col + col - lane % 4 * 4];
        let [rows_left, cols_left] = [(0, down), (1, across)]
            .map(|(side, at)| problem.layouts[side].lines.saturating_sub(at).min(MAX_LINES));
        let [row_step, col_step] = problem.output_steps;
        let offset = |row, col| row * row_step + if ACROSS == 1 { col * col_step } else { col };
        let to = output.as_ptr().wrapping_add(plane * problem.output_stride + offset(down, across));
        #[unroll]
        for y in 0..4 * DOWN {
            #[unroll]
            for patch in 0..ACROSS {
                // Scaled first: a wide store of the sums themselves would fix their registers' banks.
                let scaled = sums[y / 4][y % 4][patch].map(|sum| scale.alpha * sum);
                let col =
                    if uses_mma { 4 * patch + lane % 4 * 8 } else { 16 * patch + lane % 4 * 4 };
                let at = lane / 4 * pitch + col;
                staged.add(at).cast::<Align16<[T::Sum; 4]>>().write(Align16(scaled));
            }
            block.warp().sync();
            #[unroll(4)]
            for slot in (0..cols / 4).map(|turn| 32 * turn + lane) {
                let (row, col) = (y / 4 * 32 + y % 4 + slot / cols * 4, slot % cols);
                if row < rows_left && col < cols_left {
                    let cell = &*to.add(offset(row, col));
                    cell.set(
                        scale.add_old(staged.add(slot / cols * pitch + col).read(), || cell.get()),
                    );
                }
            }
            block.warp().sync();
        }
    }
}

cuda_std::instances!(multiply<f64, 2, 2, ANY>, multiply<f64, 1, 2, ANY>);
#[cfg(any(not(target_os = "cuda"), feature = "precompiled-gemm"))]
cuda_std::instances!(
    multiply<f32, 2, 4, 0>, multiply<f32, 2, 4, 1>, multiply<f32, 2, 4, 2>, multiply<f32, 2, 4, 3>,
    multiply<f32, 2, 2, ANY>, multiply<f32, 2, 1, ANY>, multiply<f32, 1, 2, ANY>,
    multiply<f16, 1, 2, ANY>, multiply<bf16, 1, 2, ANY>,
);
