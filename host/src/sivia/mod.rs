//! Set inversion and parameter estimation, by interval analysis.

mod paving;
mod problem;
mod program;
mod records;
mod syntax;
mod table;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use cuda_algorithms::{Inclusion, Interval, Sivia, Verdict};
use cuda_algorithms_kernels::kernels;
use cust::gpu::Listed;
use kernels_gpu::sivia::{Formulas, Instruction};
use serde_json::{Value, json};

use self::paving::{Drawing, Listing};
use self::problem::Problem;
use crate::arguments::positive;
use crate::image::ImageFile;
use crate::report::{progress, seconds_since};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    problem: problem::Options,
    /// A box whose sides are all this short is not bisected again
    #[arg(long, default_value_t = 0.01, value_parser = positive, allow_negative_numbers = true)]
    eps: f64,
    /// Draw the paving over the first two variables, as a .png or .jpg file
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Save every box of the paving
    #[arg(long, value_name = "FILE.csv")]
    boxes: Option<PathBuf>,
    /// The limit on device memory for boxes that are still to be tested
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// Also search on one core of the CPU, and compare the speeds
    #[arg(long)]
    compare_cpu: bool,
}

pub fn run(options: &Options) -> Result<Value> {
    let problem = Problem::new(&options.problem)?;
    match problem.start.len() {
        ..=2 => search::<2, _>(options, &problem),
        3..=4 => search::<4, _>(options, &problem),
        _ => search::<8, _>(options, &problem),
    }
}

fn search<const N: usize, Crate>(options: &Options, problem: &Problem) -> Result<Value>
where
    kernels::sivia<f64, N, Formulas, Instruction>: Listed<Crate>,
{
    let start: [_; N] =
        std::array::from_fn(|i| problem.start.get(i).copied().unwrap_or(0.0.into()));
    let image = options.output.as_deref().map(ImageFile::create).transpose()?;
    let mut drawing = image.is_some().then(|| Drawing::new(&start));
    let mut listing =
        options.boxes.as_deref().map(|path| Listing::create(path, problem)).transpose()?;

    let gpu = crate::gpu::open()?;
    let (bar, clock) = (progress(None, "boxes"), Instant::now());
    let mut search = Sivia::new(&gpu, Formulas, &problem.program, start, options.eps)?
        .memory((options.memory as usize) << 20);
    while search.step()? {
        bar.set_position(search.tested());
        if drawing.is_some() || listing.is_some() {
            for (sides, verdict) in search.settled()? {
                drawing.iter_mut().for_each(|drawing| drawing.add(&sides, verdict));
                listing.iter_mut().try_for_each(|listing| listing.add(&sides, verdict))?;
            }
        }
    }
    let (paving, seconds) = (search.paving()?, seconds_since(clock));
    drop(bar);
    ensure!(paving.outer_volume.is_finite(), "the volume overflows; choose a smaller --box");
    if let Some((file, drawing)) = image.zip(drawing) {
        file.finish(&drawing.image())?;
    }
    listing.map(|listing| listing.file.finish()).transpose()?;

    let hull = paving.hull.map(|hull| {
        problem
            .names
            .iter()
            .zip(hull)
            .map(|(name, side)| (*name, json!([side.lo(), side.hi()])))
            .collect::<Value>()
    });
    let speed = paving.tested_boxes as f64 / seconds;
    let cpu = options.compare_cpu.then(|| {
        let clock = Instant::now();
        let tested = on_one_core(&problem.program, start, options.eps);
        let their_speed = tested as f64 / seconds_since(clock);
        json!({ "tested_boxes": tested, "boxes_per_second": their_speed.round(), "speedup": (100.0 * speed / their_speed).round() / 100.0 })
    });
    let mut report = json!({
        "inner_volume": paving.inner_volume,
        "outer_volume": paving.outer_volume,
        "hull": hull,
        "inner_boxes": paving.inner_boxes,
        "boundary_boxes": paving.boundary_boxes,
        "outside_boxes": paving.outside_boxes,
        "tested_boxes": paving.tested_boxes,
        "seconds": seconds,
        "boxes_per_second": speed.round(),
    });
    if let Some(cpu) = cpu {
        report["cpu"] = cpu;
    }
    Ok(report)
}

/// The same bisections and tests, with no totals. Returns the number of boxes tested.
fn on_one_core<const N: usize>(
    program: &[Instruction],
    start: [Interval<f64>; N],
    eps: f64,
) -> u64 {
    let (bar, mut waiting, mut tested) = (progress(None, "boxes on the CPU"), vec![start], 0u64);
    while let Some(sides) = waiting.pop() {
        tested += 1;
        if tested.is_multiple_of(1 << 20) {
            bar.set_position(tested);
        }
        if Formulas.test(sides, program) != Verdict::Unknown {
            continue;
        }
        let (mut widest, mut cut) = (eps, None);
        for (axis, side) in sides.into_iter().enumerate() {
            let (width, middle) = (side.width(), side.midpoint());
            if width > widest && side.lo() < middle && middle < side.hi() {
                (widest, cut) = (width, Some((axis, middle)));
            }
        }
        if let Some((axis, middle)) = cut {
            let (mut lower, mut upper) = (sides, sides);
            lower[axis] = Interval::new(sides[axis].lo(), middle);
            upper[axis] = Interval::new(middle, sides[axis].hi());
            waiting.extend([lower, upper]);
        }
    }
    tested
}
