//! Times each Rust kernel beside its twin from `nvcc -O3`, on the same inputs, and compares results.

#[macro_use]
mod pair;

mod assorted;
mod chart;
mod compute;
mod cooperative;
mod held_out;
mod memory;
mod polybench;
#[cfg(test)]
mod registers;
mod robotics;
mod rodinia;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use benches::{geometric_mean, is_gpu_with, nvcc};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use cust::prelude::*;
use serde_json::{Value, json};

use crate::pair::{Bench, Twin};

/// Kernels that have a table of their own.
struct Set {
    /// Its key in the JSON, unless it is the first.
    name: &'static str,
    ptx: &'static str,
    cuda: &'static [&'static str],
    groups: &'static [&'static [Twin]],
}

const GENERAL: Set = Set {
    name: "general",
    ptx: test_support::ptx!("twins"),
    cuda: &[
        include_str!("../../../cuda/twins/assorted.cu"),
        include_str!("../../../cuda/twins/compute.cu"),
        include_str!("../../../cuda/twins/matmul.cu"),
        include_str!("../../../cuda/twins/memory.cu"),
        include_str!("../../../cuda/twins/polybench.cu"),
        include_str!("../../../cuda/twins/robotics.cu"),
        include_str!("../../../cuda/twins/rodinia.cu"),
        include_str!("../../../cuda/twins/stencil.cu"),
    ],
    groups: &[
        memory::TWINS,
        compute::TWINS,
        rodinia::TWINS,
        polybench::TWINS,
        robotics::TWINS,
        assorted::TWINS,
    ],
};

const HELD_OUT: Set = Set {
    name: "held_out",
    ptx: GENERAL.ptx,
    cuda: &[include_str!("../../../cuda/twins/held_out.cu")],
    groups: &[held_out::TWINS],
};

const COOPERATIVE: Set = Set {
    name: "cooperative",
    ptx: test_support::ptx!("cooperative"),
    cuda: &[include_str!("../../../cuda/twins/cooperative.cu")],
    groups: &[cooperative::TWINS],
};

const SETS: [Set; 3] = [GENERAL, HELD_OUT, COOPERATIVE];

fn names() -> Vec<&'static str> {
    SETS.iter().flat_map(|set| set.groups.concat()).map(|it| it.0).collect()
}

/// Time Rust kernels beside their twins in CUDA C++
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    json: benches::Json,
    /// Also draw the first table's ratios here, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Time these builds of the Rust kernels, and not the embedded one; for the first table only
    #[arg(long, value_name = "FILE", num_args = 1..)]
    ptx: Vec<PathBuf>,
    /// Only these kernels
    #[arg(long, value_parser = PossibleValuesParser::new(names()), num_args = 1..)]
    only: Vec<String>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let context = cust::quick_init()?;
    let (device, is_full) = (context.device(), is_gpu_with(context.device(), 6)?);
    let (mut report, mut is_first) =
        (json!({ "device": device.name()?, "full_size": is_full }), true);
    for set in SETS {
        let mut twins = set.groups.concat();
        twins.retain(|it| options.only.is_empty() || options.only.iter().any(|only| only == it.0));
        if twins.is_empty() {
            continue;
        }
        let chart = options.chart.as_deref().filter(|_| is_first);
        let (mean, rows) = print_table(&set, &twins, &options.ptx, chart, device)?;
        let table = if std::mem::take(&mut is_first) { &mut report } else { &mut report[set.name] };
        (table["geometric_mean"], table["kernels"]) = (json!(mean), json!(rows));
        if !options.ptx.is_empty() {
            break;
        }
    }
    options.json.write(&report)
}

/// Returns the first build's geometric mean, and each row as JSON.
fn print_table(
    set: &Set,
    twins: &[Twin],
    files: &[PathBuf],
    chart: Option<&Path>,
    device: Device,
) -> Result<(Option<f64>, Vec<Value>)> {
    let is_full = is_gpu_with(device, 6)?;
    let read = |path| fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"));
    let builds = match files.is_empty() {
        true => vec![set.ptx.into()],
        false => files.iter().map(read).collect::<Result<_>>()?,
    };
    let cuda = compile_twins(set, device)?;
    let builds = builds.iter().map(|ptx| open(ptx, cuda.as_deref(), is_full));
    let builds: Vec<Bench> = builds.collect::<Result<_>>()?;
    ensure!(
        chart.is_none() || (is_full && cuda.is_some()),
        "a chart needs a GPU with 6 GiB, and nvcc on PATH"
    );

    let inputs = if is_full { "" } else { ", small inputs" };
    println!("Rust beside nvcc -O3 on {}{inputs}", device.name()?);
    if cuda.is_none() {
        println!("The twins need nvcc on PATH, so only the Rust kernels run.");
    }
    println!("{:24}{}", "kernel", "    nvcc ms  Rust ms ratio".repeat(builds.len()));
    let (mut rows, mut ratios) = (Vec::new(), vec![Vec::new(); builds.len()]);
    for &(name, measure) in twins {
        let mut line = format!("{name:24}");
        for (build, (bench, ratios)) in builds.iter().zip(&mut ratios).enumerate() {
            fastrand::seed(1);
            let (rust, twin) = measure(bench).with_context(|| format!("in `{name}`"))?;
            let ratio = twin.map(|twin| rust / twin);
            let shown = |value: Option<f64>| value.map_or("-".into(), |it| format!("{it:.3}"));
            line += &format!("{:>11}{rust:9.3}{:>6}", shown(twin), shown(ratio));
            ratios.extend(ratio);
            rows.push(json!({
                "kernel": name, "build": build, "ratio": ratio, "rust_ms": rust, "nvcc_ms": twin,
            }));
        }
        println!("{line}");
    }
    let means =
        Vec::from_iter(ratios.iter().filter(|it| !it.is_empty()).map(|it| geometric_mean(it)));
    if !means.is_empty() {
        let cells: String = means.iter().map(|mean| format!("{mean:26.3}")).collect();
        println!("{:24}{cells}", "geometric mean");
    }
    if let Some(path) = chart {
        let bars = Vec::from_iter(twins.iter().map(|it| it.0).zip(ratios[0].iter().copied()));
        fs::write(path, chart::svg(&bars))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok((means.first().copied(), rows))
}

/// A cubin, or PTX for the emulator. `None` if there is no nvcc.
fn compile_twins(set: &Set, device: Device) -> Result<Option<Vec<u8>>> {
    let flag = if device.is_emulated() { "-ptx" } else { "-cubin" };
    let folder = nvcc(device, &set.cuda.concat(), flag, "twins")?;
    Ok(folder.map(|folder| fs::read(folder.path().join("twins"))).transpose()?)
}

fn open(ptx: &str, cuda: Option<&[u8]>, is_full: bool) -> Result<Bench> {
    let gpu = Gpu::open(ptx)?;
    let load = |image| match gpu.device().is_emulated() {
        true => Module::from_ptx(String::from_utf8_lossy(image), &[]),
        false => Module::from_cubin(image, &[]),
    };
    let cuda = cuda.map(load).transpose()?;
    Ok(Bench { gpu, rust: Module::from_ptx(ptx, &[])?, cuda, is_full })
}

#[cfg(test)]
fn assert_agreement(set: &Set, builds: &[&str]) {
    let context = cust::quick_init().unwrap();
    let cuda = compile_twins(set, context.device()).unwrap();
    if cuda.is_none() {
        test_support::skip_missing_tool("there is no nvcc on PATH, so only the Rust kernels run");
    }
    for (build, ptx) in builds.iter().enumerate() {
        let bench = open(ptx, cuda.as_deref(), false).unwrap();
        fastrand::seed(1);
        for (name, measure) in set.groups.concat() {
            measure(&bench).unwrap_or_else(|error| panic!("{name} of build {build}: {error:#}"));
        }
    }
}

#[test]
fn every_rust_kernel_agrees_with_its_twin() {
    assert_agreement(&GENERAL, &[GENERAL.ptx]);
    assert_agreement(&HELD_OUT, &[HELD_OUT.ptx]);
}
