//! Times `cuda_algorithms` beside CUB, cuBLAS, cuFFT, cuSPARSE and PyTorch, and compares their results.

mod cases;
mod data;
mod measure;
mod plot;
mod reference;
mod sizes;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result};
use benches::geometric_mean;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use cust::Gpu;
use serde_json::json;

use crate::measure::{Bench, Side};
use crate::reference::Reference;
use crate::sizes::{Size, sweep};
use crate::table::{ALL, TORCH};

const PTX: &str = test_support::ptx!("inputs");
const SIZES: usize = 30;

/// Time `cuda_algorithms` beside NVIDIA's libraries and PyTorch
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    json: benches::Json,
    /// Chooses the sizes. The kernels were tuned on seed 1
    #[arg(long, default_value_t = 2)]
    seed: u64,
    /// Instead of the sweep, time a large power of two and some awkward sizes
    #[arg(long)]
    landmarks: bool,
    /// Only this work
    #[arg(long, value_parser = PossibleValuesParser::new(ALL.map(|work| work.name)), num_args = 1..)]
    only: Vec<String>,
    /// Draw the throughput at each size in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Keep what nvcc builds of the other side here, and use it again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

fn show(side: Option<Side>) -> String {
    let Some(Side { milliseconds, scratch_bytes }) = side else {
        return format!("{:>11}{:>13}", "-", "-");
    };
    format!(
        "{milliseconds:11.4}{:>13}",
        scratch_bytes.map_or("unknown".into(), |it| it.to_string())
    )
}

fn main() -> Result<()> {
    let (options, gpu, temporary) = (Options::parse(), Gpu::open(PTX)?, tempfile::tempdir()?);
    let (device, folder) = (gpu.device(), options.keep.as_deref().unwrap_or(temporary.path()));
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let chosen = ALL
        .iter()
        .filter(|work| options.only.is_empty() || options.only.iter().any(|it| it == work.name));
    let needs = |is_torch| {
        !device.is_emulated() && chosen.clone().any(|it| (it.library == TORCH) == is_torch)
    };
    let nvidia = if needs(false) { Reference::nvidia(&gpu, folder)? } else { None };
    let torch = if needs(true) { Reference::torch(&gpu, folder)? } else { None };
    // The sizes grow, so the first fit any device.
    let count = if benches::is_gpu_with(device, 64)? {
        SIZES
    } else if device.is_emulated() {
        2
    } else {
        SIZES / 2
    };
    println!(
        "cuda_algorithms on {}. The other side needs a GPU and nvcc, and some of it PyTorch.",
        device.name()?
    );
    println!(
        "{:18}{:>24}{:>11}{:>13}{:>11}{:>13}{:>11}",
        "work", "size", "theirs ms", "scratch", "ours ms", "scratch", "throughput"
    );

    let (mut cases, mut rows) = (Vec::new(), Vec::new());
    for work in chosen {
        let bench = Bench {
            gpu: &gpu,
            reference: if work.library == TORCH { &torch } else { &nvidia }.as_ref(),
        };
        let sizes = match options.landmarks {
            true => work.landmarks.iter().map(|it| Size::aligned(it)).collect(),
            false => sweep(options.seed, SIZES, work.draw),
        };
        let (name, mut ratios) = (work.name, Vec::new());
        for size in sizes.into_iter().take(count) {
            let (ours, theirs) =
                (work.run)(&bench, size).with_context(|| format!("in `{name}` of {size}"))?;
            let throughput = theirs.map(|theirs| theirs.milliseconds / ours.milliseconds);
            let ratio = throughput.map_or("-".into(), |it| format!("{it:.3}"));
            println!("{name:18}{size:>24}{}{}{ratio:>11}", show(theirs), show(Some(ours)));
            ratios.extend(throughput);
            cases.push(json!({
                "work": name, "size": size.to_string(), "throughput": throughput,
                "ours_ms": ours.milliseconds, "our_scratch_bytes": ours.scratch_bytes,
                "theirs_ms": theirs.map(|it| it.milliseconds),
                "their_scratch_bytes": theirs.and_then(|it| it.scratch_bytes),
            }));
        }
        rows.extend((!ratios.is_empty()).then(|| (format!("{name} / {}", work.library), ratios)));
    }
    for (name, ratios) in &rows {
        let worst = ratios.iter().copied().fold(f64::INFINITY, f64::min);
        println!("{name:30} geometric mean {:.3}, worst {worst:.3}", geometric_mean(ratios));
    }
    options.plot.iter().try_for_each(|file| plot::draw(file, &device.name()?, &rows))?;
    options.json.write(&json!({ "device": device.name()?, "seed": options.seed, "cases": cases }))
}
