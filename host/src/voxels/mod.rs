//! Voxel-grid downsampling: reduces a point cloud to one point for each cell of a grid.

mod cloud;
mod header;
mod ply;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cuda_algorithms::{Max, Min, Sum, reduce, reduce_by_key, sort_pairs};
use cust::Gpu;
use cust::gpu::Buffer;
use kernels_gpu::voxels::{Axis, count_once, extend_key, gather, to_mean};
use serde_json::{Value, json};

use self::cloud::{Cloud, Property, Type};
use crate::arguments::positive;
use crate::files::{Input, MAX_BYTES, Output, reading};
use crate::report::{progress, seconds_since};

#[derive(clap::Args)]
pub struct Options {
    /// A PLY file, in text or binary, or - for standard input
    input: PathBuf,
    /// The PLY file to write, in the input's format
    #[arg(short, long)]
    output: PathBuf,
    /// The side of a cell, in the cloud's unit
    #[arg(long, value_parser = positive, allow_negative_numbers = true)]
    leaf: f64,
}

pub fn run(options: &Options) -> Result<Value> {
    let file = Input::open(&options.input)?.bytes(MAX_BYTES)?;
    let (mut cloud, format) = reading(&options.input, || ply::read(&file))?;
    drop(file);
    let (output, read) = (Output::create(&options.output)?, cloud.len());
    cloud.drop_non_finite();
    let (gpu, placed, start) = (crate::gpu::open()?, cloud.len(), Instant::now());
    if placed > 0 {
        downsample(&gpu, &mut cloud, options.leaf)?;
    }
    let seconds = seconds_since(start);
    ply::write(&cloud, format, output)?;
    Ok(
        json!({ "points_in": read, "points_not_finite": read - placed, "points_out": cloud.len(), "seconds": seconds }),
    )
}

/// A mean of labels or of packed colours would be a value that no point has.
fn has_a_mean(Property { name, kind, .. }: &Property) -> bool {
    let name = name.to_lowercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    match kind {
        Type::Float | Type::Double => {
            !["rgb", "rgba", "label", "class", "classification", "id"].contains(&last_word)
        }
        _ => ["x", "y", "z", "r", "g", "b", "red", "green", "blue", "alpha", "intensity"]
            .contains(&last_word),
    }
}

/// The points' cell indices in ascending order, with x varying fastest, and the point that each
/// belongs to.
fn sorted_cells(gpu: &Gpu, cloud: &Cloud, leaf: f64) -> Result<(Buffer<u64>, Buffer<u32>)> {
    const MAX_EXACT: f64 = (1u64 << 52) as f64;
    let (len, mut all_cells) = (cloud.len(), 1u64);
    let (mut keys, mut order) = (gpu.zeros(len)?, gpu.zeros(len)?);
    for axis in cloud.axes.into_iter().rev() {
        let coordinates = gpu.upload(&cloud.properties[axis].values)?;
        let ends = [reduce(gpu, &coordinates, Min)?, reduce(gpu, &coordinates, Max)?];
        let [first, last] = ends.map(|end| (end / leaf).floor());
        let too_fine = || {
            format!(
                "--leaf is too small for points from {} to {}: the grid may have 2^64 cells",
                ends[0], ends[1]
            )
        };
        ensure!(first.abs().max(last.abs()) <= MAX_EXACT, too_fine());
        let cells = (last - first) as u64 + 1;
        all_cells = all_cells.checked_mul(cells).with_context(too_fine)?;
        gpu.launch(extend_key(
            len,
            &coordinates,
            Axis { leaf, first, cells },
            &mut keys,
            &mut order,
        ))?;
    }
    sort_pairs(gpu, &mut keys, &mut order)?;
    Ok((keys, order))
}

fn downsample(gpu: &Gpu, cloud: &mut Cloud, leaf: f64) -> Result<()> {
    let ((keys, order), len) = (sorted_cells(gpu, cloud, leaf)?, cloud.len());
    let (mut cells, mut cell_count) = (gpu.zeros(len)?, gpu.zeros(1)?);
    let (mut ones, mut counts) = (gpu.zeros(len)?, gpu.zeros::<u32>(len)?);
    gpu.launch(count_once(len, &mut ones))?;
    reduce_by_key(gpu, (&keys, &ones), (&mut cells, &mut counts), &mut cell_count, Sum)?;
    let kept = cell_count.get(0)?;

    // The sort is stable, so a cell starts with its first point in the file.
    let (in_order, mut start) = (order.to_vec()?, 0);
    let mut firsts = Vec::with_capacity(kept);
    for count in counts.slice(..kept).to_vec()? {
        firsts.push(in_order[start] as usize);
        start += count as usize;
    }
    let (mut sorted, mut sums) = (gpu.zeros(len)?, gpu.zeros::<f64>(len)?);
    for property in progress(Some(cloud.properties.len() as u64), "properties")
        .wrap_iter(cloud.properties.iter_mut())
    {
        property.values = if has_a_mean(property) {
            gpu.launch(gather(len, &gpu.upload(&property.values)?, &order, &mut sorted))?;
            reduce_by_key(gpu, (&keys, &sorted), (&mut cells, &mut sums), &mut cell_count, Sum)?;
            gpu.launch(to_mean(kept, &counts, sums.slice_mut(..kept)))?;
            sums.slice(..kept).to_vec()?
        } else {
            firsts.iter().map(|&point| property.values[point]).collect()
        };
    }
    Ok(())
}
