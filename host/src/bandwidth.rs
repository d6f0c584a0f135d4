//! Four lessons about memory, each measured and each with its result checked.

use std::time::Instant;

use anyhow::{Result, ensure};
use cust::context::CurrentContext;
use cust::device::DeviceAttribute;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use kernels_gpu::bandwidth::TABLE_WORDS;

use crate::gpu::{BLOCK, Gpu, blocks_for, describe};

#[derive(clap::Args)]
pub struct Options {
    /// The size of the buffers, a power of two [default: 128, or 1 on the emulator]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=4096))]
    mebibytes: Option<u32>,
}

struct Lab {
    gpu: Gpu,
    words: Vec<u32>,
    /// How often each measurement is made; the median counts.
    repeats: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let gpu = Gpu::open()?;
    let is_emulated = gpu.device.is_emulated();
    let mebibytes = options.mebibytes.unwrap_or(if is_emulated { 1 } else { 128 });
    ensure!(
        mebibytes.is_power_of_two(),
        "--mebibytes must be a power of two, and {mebibytes} is not"
    );
    say!("{}, buffers of {mebibytes} MiB", describe(gpu.device)?);
    if is_emulated {
        say!("These are the emulator's times on the CPU: they say nothing about a GPU.");
    }
    let mut generator = fastrand::Rng::with_seed(6);
    let words = (0..(mebibytes as usize) << 18).map(|_| generator.u32(..)).collect();
    let lab = Lab { gpu, words, repeats: if is_emulated { 1 } else { 7 } };
    lab.copies()?;
    lab.overlap()?;
    lab.strides()?;
    lab.bank_conflicts()
}

impl Lab {
    /// The median seconds that `work` takes until the device is idle.
    fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..self.repeats {
            CurrentContext::synchronize()?;
            let start = Instant::now();
            work()?;
            CurrentContext::synchronize()?;
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    }

    /// Gigabytes a second, for moving the buffer once.
    fn rate(&self, seconds: f64) -> f64 {
        size_of_val(&self.words[..]) as f64 / seconds / 1e9
    }

    fn copies(&self) -> Result<()> {
        say!("\nCopies: pageable memory takes a detour through a pinned buffer");
        let (mut pageable, mut pinned) =
            (self.words.clone(), LockedBuffer::from_slice(&self.words)?);
        for (name, host) in [("pageable", &mut pageable[..]), ("pinned", &mut pinned[..])] {
            let mut device = DeviceBuffer::zeroed(host.len())?;
            let up = self.rate(self.time(|| Ok(device.copy_from(host)?))?);
            host.fill(0);
            let down = self.rate(self.time(|| Ok(device.copy_to(host)?))?);
            ensure!(*host == self.words, "the {name} copy came back changed");
            say!("  {name:<12} {up:8.1} GB/s to the device {down:8.1} GB/s back");
        }
        Ok(())
    }

    fn overlap(&self) -> Result<()> {
        const CHUNKS: usize = 16;
        say!("\nOverlap: upload, kernel and download of {CHUNKS} chunks");
        let (module, len) = (&self.gpu.module, self.words.len());
        let input = LockedBuffer::from_slice(&self.words)?;
        let (mut output, mut device) =
            (LockedBuffer::new(&0, len)?, DeviceBuffer::<u32>::zeroed(len)?);
        // About as long as a copy, on a large GPU and on a small one.
        let multiprocessors =
            self.gpu.device.get_attribute(DeviceAttribute::MultiprocessorCount)?;
        let rounds = if self.gpu.device.is_emulated() { 2 } else { 2 * multiprocessors as u32 };

        for stream_count in [1, 4] {
            let streams = (0..stream_count).map(|_| Stream::new(StreamFlags::DEFAULT, None));
            let streams = streams.collect::<Result<Vec<_>, _>>()?;
            output.fill(0);
            let seconds = self.time(|| {
                for (chunk, stream) in streams.iter().cycle().take(CHUNKS).enumerate() {
                    let range = chunk * len / CHUNKS..(chunk + 1) * len / CHUNKS;
                    let part = &mut device[range.clone()];
                    // SAFETY: each chunk is whole blocks and belongs to one stream, and `time`
                    // waits for all streams.
                    unsafe {
                        part.async_copy_from(&input[range.clone()], stream)?;
                        launch!(module.scramble<<<blocks_for(part.len())?, BLOCK, 0, stream>>>(part.as_device_ptr(), rounds))?;
                        part.async_copy_to(&mut output[range], stream)?;
                    }
                }
                Ok(())
            })?;
            for i in (0..len).step_by(1021) {
                let expected = (0..rounds).fold(self.words[i], |word, _| xorshift(word));
                ensure!(
                    output[i] == expected,
                    "word {i} is {}, and {expected} on the CPU",
                    output[i]
                );
            }
            let name = if stream_count == 1 { "one stream" } else { "four streams" };
            say!("  {name:<12} {:8.2} ms", seconds * 1e3);
        }
        Ok(())
    }

    fn strides(&self) -> Result<()> {
        say!("\nGlobal memory: a warp's accesses coalesce only if they are neighbours");
        let Gpu { module, stream, .. } = &self.gpu;
        let (input, grid) = (self.words.as_dbuf()?, blocks_for(self.words.len())?);
        for stride in [1usize, 2, 8, 32] {
            let output = DeviceBuffer::<u32>::zeroed(input.len())?;
            // SAFETY: the length is a power of two and whole blocks, and the buffers match.
            let seconds = self.time(|| unsafe {
                Ok(launch!(module.copy_strided<<<grid, BLOCK, 0, stream>>>(
                    input.as_device_ptr(), input.len(), stride, output.as_device_ptr()
                ))?)
            })?;
            ensure!(output.as_host_vec()? == self.words, "the copy with stride {stride} is wrong");
            say!("  stride {stride:<5} {:8.1} GB/s read and written", 2.0 * self.rate(seconds));
        }
        Ok(())
    }

    fn bank_conflicts(&self) -> Result<()> {
        say!("\nShared memory: threads of a warp that meet in one of the 32 banks take turns");
        let Gpu { device, module, stream } = &self.gpu;
        let multiprocessors = device.get_attribute(DeviceAttribute::MultiprocessorCount)? as u32;
        let (blocks, rounds) =
            if device.is_emulated() { (2, 50) } else { (4 * multiprocessors, 5000u32) };
        for stride in [1u32, 2, 8, 32, 33] {
            let sums = DeviceBuffer::<u32>::zeroed((blocks * TABLE_WORDS) as usize)?;
            // SAFETY: a block is as large as the table, and `sums` has a word for each thread.
            let seconds = self.time(|| unsafe {
                Ok(launch!(module.sum_shared<<<blocks, TABLE_WORDS, 0, stream>>>(stride, rounds, sums.as_device_ptr()))?)
            })?;
            let square = |index: u32| u64::from(index % TABLE_WORDS).pow(2);
            let sum_from = |thread| {
                (0..rounds).map(|round| square(thread * stride + round)).sum::<u64>() as u32
            };
            let expected: Vec<u32> = (0..TABLE_WORDS).map(sum_from).collect();
            let is_right =
                sums.as_host_vec()?.chunks(expected.len()).all(|block| block == expected);
            ensure!(is_right, "the sums with stride {stride} are wrong");
            let ways = (1u32 << stride.trailing_zeros()).min(32);
            say!("  stride {stride:<5} {:8.2} ms with {ways} to a bank", seconds * 1e3);
        }
        Ok(())
    }
}

fn xorshift(mut word: u32) -> u32 {
    word ^= word << 13;
    word ^= word >> 17;
    word ^= word << 5;
    word
}
