//! Preprocesses raw NV12 frames into a neural network's input tensor.

mod frames;
mod settings;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use cuda_algorithms::f16;
use cust::event::{Event, EventFlags};
use glam::Vec3;
use hdrhistogram::Histogram;
use serde_json::{Value, json};

use self::frames::{IN_FLIGHT, Settings, Slot};
use crate::files::{Input, Output};
use crate::image::{Image, ImageFile};
use crate::report::{progress, seconds_since};

#[derive(clap::Args)]
pub struct Options {
    /// Frames as `ffmpeg -pix_fmt nv12 -f rawvideo` writes them, or - for standard input
    #[arg(value_name = "IN.nv12")]
    input: PathBuf,
    #[command(flatten)]
    settings: settings::Options,
    /// Stop after this many frames
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Draw one frame's tensor, as a .png or .jpg file
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Which frame to draw, counting from 0
    #[arg(long, value_name = "NUMBER", default_value_t = 0, requires = "output")]
    frame: u64,
    /// Save every tensor: planes of red, green and blue, in little-endian f16
    #[arg(long, value_name = "FILE")]
    tensors: Option<PathBuf>,
}

/// A slot, and the events that time its frame.
struct Timed {
    slot: Slot,
    start: Event,
    end: Event,
}

/// What is kept of the finished frames. It does not grow with their number.
struct Results {
    nanoseconds: Histogram<u64>,
    tensors: Option<Output>,
    to_draw: Option<u64>,
    drawn: Option<Vec<f16>>,
}

impl Results {
    fn collect(&mut self, Timed { slot, start, end }: &Timed) -> Result<()> {
        slot.gpu.synchronize()?;
        if self.to_draw == Some(self.nanoseconds.len()) {
            self.drawn = Some(slot.tensor.to_vec()?);
        }
        self.nanoseconds.saturating_record(end.elapsed(start)?.as_nanos() as u64);
        let Some(file) = &mut self.tensors else { return Ok(()) };
        file.write(
            &slot.tensor.to_vec()?.into_iter().flat_map(f16::to_le_bytes).collect::<Vec<_>>(),
        )
    }
}

fn check_whole(options: &Options, settings: &Settings, bytes: u64) -> Result<()> {
    let ([width, height], each) = (settings.frame, settings.frame_bytes() as u64);
    let (name, frames, rest) = (options.input.display(), bytes / each, bytes % each);
    ensure!(bytes > 0, "{name} is empty");
    ensure!(
        rest == 0 || options.frames.is_some_and(|wanted| wanted <= frames),
        "the last frame of {name} is short: after {frames} whole frames come {rest} bytes, and NV12 of \
         {width}x{height} takes {each}. Check --size and --stride, or leave that frame out with --frames"
    );
    Ok(())
}

pub fn run(options: &Options) -> Result<Value> {
    const AN_HOUR: u64 = 3_600_000_000_000;
    let (settings, mut input) = (options.settings.settings()?, Input::open(&options.input)?);
    input.len.map(|len| check_whole(options, &settings, len)).transpose()?;
    let image = options.output.as_deref().map(ImageFile::create).transpose()?;
    let mut results = Results {
        nanoseconds: Histogram::new_with_max(AN_HOUR, 3)?,
        tensors: options.tensors.as_deref().map(Output::create).transpose()?,
        to_draw: image.is_some().then_some(options.frame),
        drawn: None,
    };
    let (gpu, event) = (crate::gpu::open()?, || Event::new(EventFlags::DEFAULT));
    let timed = |_| Ok(Timed { slot: Slot::new(&gpu, &settings)?, start: event()?, end: event()? });
    let mut slots = (0..IN_FLIGHT).map(timed).collect::<Result<Vec<_>>>()?;

    let (each, mut count) = (settings.frame_bytes() as u64, 0);
    let total = input.len.map(|len| len / each).into_iter().chain(options.frames).min();
    let (bar, clock) = (progress(total, "frames"), Instant::now());
    while options.frames != Some(count) {
        let timed = &mut slots[count as usize % IN_FLIGHT];
        if count >= IN_FLIGHT as u64 {
            results.collect(timed)?;
        }
        let len = timed.slot.fill(|frame| input.fill(frame))?? as u64;
        if len < each {
            check_whole(options, &settings, count * each + len)?;
            break;
        }
        timed.start.record(timed.slot.gpu.stream())?;
        timed.slot.submit()?;
        timed.end.record(timed.slot.gpu.stream())?;
        count += 1;
        bar.set_position(count);
    }
    for frame in results.nanoseconds.len()..count {
        results.collect(&slots[frame as usize % IN_FLIGHT])?;
    }
    let seconds = seconds_since(clock);

    ensure!(
        image.is_none() || options.frame < count,
        "--frame is {}, and the last one is {}",
        options.frame,
        count - 1
    );
    if let Some((file, tensor)) = image.zip(results.drawn) {
        file.finish(&draw(&tensor, &settings))?;
    }
    results.tensors.map(Output::finish).transpose()?;
    let milliseconds = |share| results.nanoseconds.value_at_quantile(share) as f64 / 1e6;
    Ok(json!({
        "frames": count,
        "tensor": [3, settings.tensor[1], settings.tensor[0]],
        "latency_ms": { "median": milliseconds(0.5), "p99": milliseconds(0.99), "max": milliseconds(1.0) },
        "frames_per_second": (count as f64 / seconds).round(),
        "seconds": seconds,
    }))
}

/// Undoes the normalisation.
fn draw(tensor: &[f16], Settings { tensor: [width, height], colors, .. }: &Settings) -> Image {
    let pixel = |i: usize| {
        let values = Vec3::from([0, 1, 2].map(|plane| tensor[plane * width * height + i].to_f32()));
        (255.0 * (values - colors.offset) / colors.scale + 0.5).to_array().map(|it| it as u8)
    };
    Image::from_rgb(*width, (0..width * height).map(pixel))
}
