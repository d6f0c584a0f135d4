//! A stable radix sort by bytes, after Adinets and Merrill's Onesweep.
//!
//! One pass builds the histograms of all digit places. Each place then takes one more pass, in
//! which a block ranks its tile in shared memory, and looks back for the digit counts of the tiles
//! before it.
//!
//! The kernel is `unsafe` because it has no register to spare: it rereads and recomputes values in
//! ways that only volatile reads and assembly can ask for.

use core::mem::MaybeUninit;

use cuda_std::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use cuda_std::prelude::*;
use cuda_std::ptr::Align16;
use cuda_std::{gpu_only, shared_array, unroll_hints};

use super::histograms::{flush, visit_all};
use super::ticket;
use crate::{Function, Key};

pub const DIGITS: usize = 256;
/// One for each digit.
pub const THREADS: usize = DIGITS;
const WARPS: usize = THREADS / 32;
const MAX_ITEMS: usize = 32;
/// With values, whose loads take registers too.
const PAIR_ITEMS: usize = 24;
const RELEASED_PAIR_ITEMS: usize = 16;
const STAGE_BYTES: usize = THREADS * MAX_ITEMS * 4;

/// The status flags in the top bits of a tile's count of a digit.
const AGGREGATE: u32 = 1 << 30;
const PREFIX: u32 = 2 << 30;

/// The value type of a sort of keys alone.
#[derive(Clone, Copy, Plain)]
pub struct NoValue;

/// What one launch does. `starts` has two rows of `DIGITS` offsets for each digit place.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Step {
    kind: u32,
    place: u32,
    flag: u32,
}

impl Step {
    /// Builds each place's histogram, in the first of its rows.
    pub const COUNT: Self = Self { kind: 0, place: 0, flag: 0 };
    /// A scatter pass takes fewer elements than this, so that a count leaves room for its status
    /// flags.
    pub const LIMIT: usize = AGGREGATE as usize;

    /// Scans those histograms into start offsets, with one block for each place.
    pub fn find_starts(is_descending: bool) -> Self {
        Self { kind: 1, place: 0, flag: is_descending.into() }
    }

    /// Scatters one portion of the input. It reads the start offsets from one row, and writes those
    /// of the next portion to the other.
    pub fn move_portion(place: usize, portion: usize) -> Self {
        Self { kind: 2, place: place as u32, flag: portion as u32 % 2 }
    }
}

/// The elements per thread: as many as fit in its registers and in the staging buffer.
const fn items_per_thread<T, V>() -> usize {
    let larger = if size_of::<T>() > size_of::<V>() { size_of::<T>() } else { size_of::<V>() };
    assert!(
        larger <= STAGE_BYTES / THREADS,
        "a sort moves elements of at most 128 bytes; sort indices instead"
    );
    assert!(
        align_of::<(T, V)>() <= 16,
        "a sort moves elements that are aligned to at most 16 bytes"
    );
    let (most, fitting) =
        (if size_of::<V>() == 0 { MAX_ITEMS } else { PAIR_ITEMS }, 4 * MAX_ITEMS / larger);
    if fitting < most { fitting } else { most }
}

pub const fn tile<T, V>() -> usize {
    THREADS * items_per_thread::<T, V>()
}

/// The host launches a block for this many elements, as release 0.50.0's kernel needs.
pub const fn released_tile<T, V>() -> usize {
    let (tile, most) = (tile::<T, V>(), THREADS * RELEASED_PAIR_ITEMS);
    if size_of::<V>() == 0 || tile < most { tile } else { most }
}

/// Byte number `place` of a key. `zero` is always 0, but may be opaque to ptxas.
#[gpu_only]
#[inline(always)]
fn digit<K: Key>(key: K, place: u32, zero: u32) -> u32 {
    let (bits, byte) = (key.ordered_bits(), 0x4440 | place & 3 | zero);
    let word = if size_of::<K>() > 4 && place >= 4 { bits >> 32 } else { bits } as u32;
    let digit;
    // SAFETY: has no side effects. It is not `pure`, or LLVM would keep each digit in a register.
    unsafe {
        cuda_std::asm!("prmt.b32 {}, {}, 0, {};", lateout(reg32) digit, in(reg32) word, in(reg32) byte, options(nomem, nostack))
    };
    digit
}

/// The lanes that have the same digit. Eight ballots are faster than `match`. They are inline
/// assembly because LLVM would turn each bit's test into five instructions.
///
/// All lanes must call it.
#[gpu_only]
#[inline(always)]
unsafe fn peers(digit: u32) -> u32 {
    let mut same = u32::MAX;
    macro_rules! votes {
        ($($bit:literal)*) => {
            // SAFETY: the caller's promise.
            unsafe {
                cuda_std::asm!(
                    "{{ .reg .pred set; .reg .b32 lanes, others;",
                    $(concat!(
                        "and.b32 lanes, {1}, ", $bit, "; setp.ne.u32 set, lanes, 0; vote.sync.ballot.b32 lanes, set, -1;",
                        "not.b32 others, lanes; selp.b32 lanes, lanes, others, set; and.b32 {0}, {0}, lanes;"
                    ),)*
                    "}}",
                    inout(reg32) same, in(reg32) digit, options(nomem, nostack),
                )
            }
        };
    }
    votes!(1 2 4 8 16 32 64 128);
    same
}

/// The count of this thread's digit in all earlier tiles. `own` points to its count in this tile.
#[inline(always)]
unsafe fn look_back(own: *mut u32, tile: u32) -> u32 {
    let (mut behind, mut total) = (0, 0);
    while behind < tile {
        // SAFETY: the same digit of an earlier tile.
        let state =
            unsafe { AtomicU32::from_ptr(own.sub((behind as usize + 1) * DIGITS)) }.load(Relaxed);
        total += state % AGGREGATE;
        if state >= PREFIX {
            break;
        }
        behind += u32::from(state != 0);
    }
    total
}

/// A block's ticket. It stays in shared memory, so that it takes no register between its uses.
#[derive(Clone, Copy)]
struct Ticket(*const u32);

impl Ticket {
    /// All threads must call it, once. If there are several blocks, `counts` must be zeroed for all.
    #[inline(always)]
    unsafe fn take<T>(block: Block<THREADS>, tiles: (&[T], usize), counts: *mut u32) -> Self {
        let ticket = shared_array![u32; 1];
        // SAFETY: the caller's promise. A barrier separates the write from the reads.
        unsafe {
            let taken = ticket::take(block, tiles, |last| increment(counts.add(last * DIGITS)));
            if block.thread() == 0 {
                ticket.write(taken);
            }
        }
        block.sync();
        Self(ticket)
    }

    /// The index of the block's tile.
    #[inline(always)]
    fn tile(self) -> usize {
        // SAFETY: `take` has published it, and nothing writes it again.
        unsafe { self.0.read_volatile() as usize }
    }
}

/// `counter` must be valid, with no concurrent non-atomic access.
#[inline(always)]
unsafe fn increment(counter: *mut u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(counter) }.fetch_add(1, Relaxed)
}

struct Move<T, V> {
    ticket: Ticket,
    /// All of this portion of the input.
    from: (*const T, *const V),
    from_len: usize,
    /// All of the output.
    to: (*mut T, *mut V),
    to_len: usize,
    starts: *const u64,
    /// The last tile writes these.
    next_starts: *mut u64,
    counts: *mut u32,
    stage: *mut u8,
    /// For each warp and digit, the index in the staging buffer of its next element.
    places: *mut u32,
    /// For each digit, the offset from an index in the staging buffer to one in the output.
    shifts: *mut usize,
}

impl<T: Plain, V: Plain> Move<T, V> {
    /// Elements past the end of a tile that is not `WHOLE` get the largest digit, so they stay
    /// last.
    ///
    /// A non-deterministic key function can corrupt the counts, so each index is checked.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn run<const WHOLE: bool>(
        &self,
        block: Block<THREADS>,
        digit_of: impl Fn(T, u32) -> u32,
    ) {
        let (warp, thread, iterations) =
            (block.warp(), block.thread(), const { items_per_thread::<T, V>() });
        let first = warp.index() * iterations * 32 + warp.lane();
        let tile_start = || self.ticket.tile() * (iterations * THREADS);
        let (from, len) =
            (self.from.0.wrapping_add(tile_start()), (self.from_len - tile_start()) as u32);
        let is_inside = |index: usize| WHOLE || (index as u32) < len;
        let (mut items, mut kept) = ([MaybeUninit::<T>::uninit(); MAX_ITEMS], [0u32; MAX_ITEMS]);
        // SAFETY: the host has checked the lengths and zeroed the counts. A warp has its own row of
        // `places`, a thread its own digit between the barriers, and an element its own index.
        unsafe {
            #[unroll]
            for i in 0..iterations {
                if is_inside(first + 32 * i) {
                    items[i].write(from.add(first + 32 * i).read());
                }
            }
            let row = self.places.add(warp.index() * DIGITS);
            let digit_in = |i: usize, zero| {
                if is_inside(first + 32 * i) { digit_of(items[i].assume_init(), zero) } else { 255 }
            };
            #[unroll]
            for part in 0..DIGITS / 32 {
                row.add(32 * part + warp.lane()).write(0);
            }
            warp.sync();
            #[unroll]
            for i in 0..iterations {
                increment(row.add(digit_in(i, 0) as usize));
            }
            block.sync();
            let (count, start) = self.find_places(block);
            block.sync();

            // An opaque zero. Otherwise ptxas would reuse the digits from the count above, and
            // spill them.
            let zero = (self.ticket.tile() >> 31) as u32;
            let (lanes_before, stage) =
                (!(u32::MAX << warp.lane()), self.stage.cast::<MaybeUninit<T>>());
            #[unroll]
            for i in 0..iterations {
                let digit = digit_in(i, zero);
                let (peers, next) = (peers(digit), row.add(digit as usize));
                let place = next.read() + (peers & lanes_before).count_ones();
                warp.sync();
                if peers >> warp.lane() == 1 {
                    next.write(place + 1);
                }
                warp.sync();
                kept[i] = place.min((iterations * THREADS - 1) as u32);
                stage.add(kept[i] as usize).write(items[i]);
            }
            // Loaded into the keys' registers, while the look-back waits.
            let mut values = [MaybeUninit::<V>::uninit(); MAX_ITEMS];
            let from = self.from.1.wrapping_add(tile_start());
            #[unroll]
            for i in 0..iterations {
                if is_inside(first + 32 * i) {
                    values[i].write(from.add(first + 32 * i).read());
                }
            }
            self.find_shift(block, count, start);
            block.sync();

            let mut digits = [0; MAX_ITEMS / 4];
            let target = |digit: u32, place: usize| {
                Some(self.shifts.add(digit as usize).read().wrapping_add(place))
                    .filter(|&it| it < self.to_len)
            };
            #[unroll]
            for i in 0..iterations {
                let place = thread + THREADS * i;
                if is_inside(place) {
                    let item = stage.add(place).read().assume_init();
                    let digit = digit_of(item, 0);
                    digits[i / 4] |= digit << (i % 4 * 8);
                    target(digit, place).inspect(|&at| self.to.0.add(at).write(item));
                }
            }
            if size_of::<V>() == 0 {
                return;
            }
            block.sync();
            #[unroll]
            for i in 0..iterations {
                if is_inside(first + 32 * i) {
                    self.stage.cast::<V>().add(kept[i] as usize).write(values[i].assume_init());
                }
            }
            block.sync();
            #[unroll]
            for i in 0..iterations {
                let place = thread + THREADS * i;
                if is_inside(place) {
                    let value = self.stage.cast::<V>().add(place).read();
                    target(digit(digits[i / 4], i as u32 % 4, 0), place)
                        .inspect(|&at| self.to.1.add(at).write(value));
                }
            }
        }
    }

    /// Turns each warp's count of this thread's digit into an index in the staging buffer, and
    /// publishes the sum of the counts. Returns that sum and the first index.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn find_places(&self, block: Block<THREADS>) -> (u32, u32) {
        let (mut before, mut count) = ([0; WARPS], 0);
        // SAFETY: accesses only this thread's column of `places`, and its own count.
        unsafe {
            let column = self.places.add(block.thread());
            #[unroll]
            for warp in 0..WARPS {
                before[warp] = count;
                count += column.add(warp * DIGITS).read();
            }
            let own = self.counts.add(self.ticket.tile() * DIGITS + block.thread());
            AtomicU32::from_ptr(own).store(AGGREGATE | count, Relaxed);
            let start = block.exclusive_scan(count, 0, |left, right| left + right);
            #[unroll]
            for warp in 0..WARPS {
                column.add(warp * DIGITS).write(start + before[warp]);
            }
            (count, start)
        }
    }

    #[inline(always)]
    unsafe fn find_shift(&self, block: Block<THREADS>, count: u32, start: u32) {
        let (digit, tile) = (block.thread(), self.ticket.tile());
        // SAFETY: accesses only the entries of this thread's digit.
        unsafe {
            let (first, own) =
                (self.starts.add(digit).read(), self.counts.add(tile * DIGITS + digit));
            let before = look_back(own, tile as u32);
            AtomicU32::from_ptr(own).store(PREFIX | (before + count), Relaxed);
            self.shifts
                .add(digit)
                .write(((first + u64::from(before)) as usize).wrapping_sub(start as usize));
            if (tile + 1) * const { self::tile::<T, V>() } >= self.from_len {
                self.next_starts.add(digit).write(first + u64::from(before + count));
            }
        }
    }
}

#[unroll_hints]
#[inline(always)]
unsafe fn count_digits<T: Plain, K: Key>(
    block: Block<THREADS>,
    grid: Grid,
    items: &[T],
    key_of: impl Fn(T) -> K,
    counters: *mut u32,
    totals: *mut u64,
) {
    let copies = 8 / size_of::<K>();
    // SAFETY: the staging buffer has room for the counters, and barriers separate their updates
    // from the other accesses.
    unsafe {
        block.indices(8 * DIGITS).for_each(|index| counters.add(index).write(0));
        block.sync();
        let mine = counters.add(block.thread() % copies);
        visit_all(grid, items, |item| {
            let bits = key_of(item).ordered_bits();
            for place in 0..size_of::<K>() {
                increment(
                    mine.add((place * DIGITS + usize::from((bits >> (8 * place)) as u8)) * copies),
                );
            }
        });
        block.sync();
        #[unroll(1)]
        for place in 0..size_of::<K>() {
            flush(
                core::slice::from_raw_parts(counters.cast(), 8 * DIGITS),
                place * DIGITS + block.thread(),
                copies,
                AtomicU64::from_ptr(totals.add(2 * place * DIGITS + block.thread())),
            );
        }
    }
}

#[doc(hidden)]
#[kernel(typed, min_blocks(3))]
pub unsafe fn sort<T: Plain, F: Function<T, Output: Key>, V: Plain = NoValue>(
    block: Block<THREADS>,
    grid: Grid,
    step: Step,
    key: F,
    items: &[T],
    values: &[V],
    sorted_items: *mut [T],
    sorted_values: *mut [V],
    starts: *mut [u64],
    counts: *mut [u32],
) {
    let (stage, starts) =
        (shared_array![Align16<[u8; STAGE_BYTES]>; 1].cast::<u8>(), starts.cast::<u64>());
    // SAFETY: the host has sized and zeroed the starts and the counts, and gives a block that counts
    // fewer than 2^32 elements.
    unsafe {
        if step.kind == Step::COUNT.kind {
            return count_digits(block, grid, items, |item| key.apply(item), stage.cast(), starts);
        }
        if step.kind == Step::find_starts(false).kind {
            let digit = if step.flag == 0 { block.thread() } else { DIGITS - 1 - block.thread() };
            let start = starts.add(2 * DIGITS * block.index() + digit);
            return start.write(block.exclusive_scan(start.read(), 0, |left, right| left + right));
        }
        let tile = const { tile::<T, V>() };
        if block.index() * tile >= items.len() {
            return;
        }
        let ticket = Ticket::take(block, (items, tile), counts.cast());
        let row = |side: u32| starts.add((2 * step.place + side) as usize * DIGITS);
        let work = Move {
            ticket,
            from: (items.as_ptr(), values.as_ptr()),
            from_len: items.len(),
            to: (sorted_items.cast(), sorted_values.cast()),
            to_len: sorted_items.len(),
            starts: row(step.flag),
            next_starts: row(1 - step.flag),
            counts: counts.cast(),
            stage,
            places: shared_array![u32; WARPS * DIGITS],
            shifts: shared_array![usize; DIGITS],
        };
        let digit_of = |item, zero| digit(key.apply(item), step.place, zero);
        if (ticket.tile() + 1) * tile <= items.len() {
            work.run::<true>(block, digit_of)
        } else {
            work.run::<false>(block, digit_of)
        }
    }
}
