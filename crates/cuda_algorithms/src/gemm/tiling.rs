//! Chooses a tile size, and into how many parts to split K, by an estimate of the time.

use cust::Gpu;
use cust::gpu::Result;

use crate::launch::processors;

/// A kernel's tile, and its costs in nanoseconds on an H100. Only their ratios matter.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub size: [usize; 2],
    /// The terms in one step.
    pub depth: usize,
    /// The blocks that a multiprocessor runs at once.
    pub resident: usize,
    /// For each step of each block, on a busy multiprocessor.
    pub step: f64,
    /// For each step of a block that runs alone.
    pub latency: f64,
    /// For a block's prologue and epilogue.
    pub ends: f64,
    pub can_split: bool,
}

/// The launch that adds the parts, and its cost for each part and for each partial sum.
const ADDITION: [f64; 3] = [1800.0, 10.0, 0.004];
/// Limits the scratch memory, and keeps it in the cache of a large GPU.
const MAX_PARTIALS: usize = 1 << 24;

#[derive(Clone, Copy)]
pub struct Choice {
    /// Among the tilings.
    pub index: usize,
    pub size: [usize; 2],
    pub parts: usize,
    /// Of each part.
    pub steps: usize,
    pub blocks: usize,
}

pub fn choose(
    gpu: &Gpu,
    tilings: &[Tiling],
    [batch, rows, cols, depth]: [usize; 4],
) -> Result<Choice> {
    let (processors, outputs) = (processors(gpu)?, batch * rows * cols);
    let choices = tilings.iter().enumerate().flat_map(|(index, tiling)| {
        let tiles = batch * rows.div_ceil(tiling.size[0]) * cols.div_ceil(tiling.size[1]);
        let all = depth.div_ceil(tiling.depth);
        // More parts than fill the device four times would only lengthen this search.
        let most = all.min(MAX_PARTIALS / outputs).min(4 * tiling.resident * processors / tiles);
        let most = if tiling.can_split { most.clamp(1, 128) } else { 1 };
        (1..=most).map(move |parts| {
            let steps = all.div_ceil(parts);
            let parts = if parts == 1 { 1 } else { all.div_ceil(steps) };
            Choice { index, size: tiling.size, parts, steps, blocks: tiles * parts }
        })
    });
    let time = |&Choice { index, parts, steps, blocks, .. }: &Choice| {
        let (Tiling { resident, step, latency, ends, .. }, each) =
            (tilings[index], blocks.div_ceil(processors));
        let wave = |blocks: usize| ends + steps as f64 * latency.max(blocks as f64 * step);
        // The blocks of a last wave go to the first multiprocessors that are free, and fill them.
        let waves = each.div_ceil(resident) as f64 * wave(each.min(resident));
        let [launch, per_part, per_sum] = if parts == 1 { [0.0; 3] } else { ADDITION };
        waves + launch + parts as f64 * (per_part + outputs as f64 * per_sum)
    };
    let timed = choices.map(|choice| (time(&choice), choice));
    Ok(timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a tiling").1)
}
