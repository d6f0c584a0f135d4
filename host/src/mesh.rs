//! Adaptive refinement, by dynamic parallelism and by a loop on the host.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use cust::Gpu;
use cust::context::{Context, CurrentContext, ResourceLimit};
use cust::gpu::Buffer;
use kernels_mesh::{Cell, MAX_LEVELS, refine_all, refine_level};
use serde_json::{Value, json};

use crate::image::Image;
use crate::report::seconds_since;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/mesh.ptx"));
/// The deepest tree takes about 4,000 launches.
const MAX_LAUNCHES: usize = 8192;

#[derive(clap::Args)]
pub struct Options {
    /// The maximum number of times that a cell is split in four
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(0..=i64::from(MAX_LEVELS)))]
    depth: u32,
    /// Draw the mesh, as a .png or .jpg file
    #[arg(short, long)]
    output: Option<PathBuf>,
}

/// Each list's first entry is its length.
struct Lists {
    leaves: Buffer<u32>,
    levels: [Buffer<u32>; 2],
}

fn by_the_device(gpu: &Gpu, depth: u32, lists: &mut Lists) -> cust::gpu::Result {
    gpu.launch(refine_all(1, depth, &mut lists.leaves))
}

fn by_the_host(gpu: &Gpu, depth: u32, lists: &mut Lists) -> cust::gpu::Result {
    let ([cells, next], mut count) = (&mut lists.levels, 1);
    gpu.write(&[Cell::ROOT.0], cells.slice_mut(1..2))?;
    while count > 0 {
        gpu.clear(next.slice_mut(..1))?;
        gpu.launch(refine_level(count, cells.slice(1..), depth, &mut lists.leaves, &mut *next))?;
        count = next.get(0)? as usize;
        std::mem::swap(cells, next);
    }
    Ok(())
}

pub fn run(&Options { depth, ref output }: &Options) -> Result<Value> {
    cust::init(cust::CudaFlags::empty())?;
    let _context = Context::new(cust::device::Device::get_device(0)?)?;
    CurrentContext::set_resource_limit(
        ResourceLimit::DeviceRuntimePendingLaunchCount,
        MAX_LAUNCHES,
    )?;
    let gpu = Gpu::open(PTX)?;
    // The curve crosses a number of cells that doubles with each level.
    let list = || gpu.zeros(32 << depth);
    let mut lists = Lists { leaves: list()?, levels: [list()?, list()?] };

    let mut timed = |refine: fn(&Gpu, u32, &mut Lists) -> cust::gpu::Result| -> Result<_> {
        let mut best = f64::INFINITY;
        for _ in 0..if gpu.device().is_emulated() { 1 } else { 5 } {
            gpu.clear(&mut lists.leaves)?;
            gpu.synchronize()?;
            let start = Instant::now();
            refine(&gpu, depth, &mut lists)?;
            gpu.synchronize()?;
            best = best.min(seconds_since(start));
        }
        let mut leaves = lists.leaves.slice(1..=lists.leaves.get(0)? as usize).to_vec()?;
        leaves.sort_unstable();
        Ok((leaves, best))
    };
    let (leaves, host_seconds) = timed(by_the_host)?;
    // There a kernel cannot launch another.
    let dynamic = (!gpu.device().is_cpu()).then(|| timed(by_the_device)).transpose()?;
    if let Some((others, _)) = &dynamic {
        let counts = [others.len(), leaves.len()];
        ensure!(leaves == *others, "the two forms gave different meshes, of {counts:?} cells");
    }

    let mut by_level = vec![0; depth as usize + 1];
    leaves.iter().for_each(|&leaf| by_level[Cell(leaf).level() as usize] += 1);
    if let Some(path) = output {
        draw(&leaves).write(path)?;
    }
    Ok(json!({
        "cells": leaves.len(),
        "cells_by_level": by_level,
        "dynamic_seconds": dynamic.map(|(_, seconds)| seconds),
        "host_driven_seconds": host_seconds,
    }))
}

fn draw(leaves: &[u32]) -> Image {
    const SIDE: u32 = 1024;
    let mut image = Image::from_rgb(SIDE as usize, (0..SIDE * SIDE).map(|_| [40, 50, 70]));
    for cell in leaves.iter().copied().map(Cell) {
        let [columns, rows] = cell.place().map(|at| {
            let edge = |at: u32| (at * SIDE) >> cell.level();
            edge(at) + 1..edge(at + 1)
        });
        let shade = 18 * cell.level() as u8;
        image.paint(columns, rows, [255, 255 - shade / 2, 255 - shade]);
    }
    image
}
