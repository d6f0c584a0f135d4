//! The stages of a cascade. Each kernel passes the windows that survive it on to the next.

use core::ops::Range;

use cuda_std::prelude::*;

use super::Row;

/// The offsets of a rectangle's corners from a window's: the top one, its two neighbours, and the
/// opposite one.
pub type Corners = [u32; 4];

/// A decision in a tree.
#[derive(Clone, Copy, Plain)]
#[repr(C, align(16))]
pub struct Node {
    /// The feature is the weighted sum of these.
    pub rectangles: [Corners; 3],
    /// The last is 0 if there are only two.
    pub weights: [f32; 3],
    /// A feature below this takes the first branch.
    pub threshold: f32,
    /// Each branch's next node, or 0 if it ends in a leaf.
    pub children: [u32; 2],
    /// The values of those leaves.
    pub leaves: [f32; 2],
}

/// Trees whose leaves must add up to a threshold.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Stage {
    /// The start and the end of the trees' roots among the nodes.
    pub roots: [u32; 2],
    /// The least sum that passes.
    pub threshold: f32,
}

/// The part of a window whose contrast normalises the features.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Interior {
    /// In the integral image of the pixels, and in that of their squares.
    pub corners: [Corners; 2],
    /// The number of pixels.
    pub area: u32,
}

struct Window<'a> {
    integrals: &'a [u32],
    nodes: &'a [Node],
    offset: u32,
    /// The reciprocal of the interior's area times its standard deviation.
    gain: f32,
}

impl<'a> Window<'a> {
    /// `None` for a window whose standard deviation is at most 10, which OpenCV rejects too.
    fn new(
        integrals: &'a [u32],
        nodes: &'a [Node],
        interior: Interior,
        offset: u32,
    ) -> Option<Self> {
        let window = Self { integrals, nodes, offset, gain: 0.0 };
        let [sum, squares] = interior.corners.map(|corners| u64::from(window.sum(corners)));
        let area = u64::from(interior.area);
        let spread = area * squares - sum * sum;
        (spread > 100 * area * area).then(|| Self { gain: 1.0 / (spread as f32).sqrt(), ..window })
    }

    fn sum(&self, corners: Corners) -> u32 {
        let [a, b, c, d] = corners.map(|corner| self.integrals[(self.offset + corner) as usize]);
        a.wrapping_sub(b).wrapping_sub(c).wrapping_add(d)
    }

    fn leaf(&self, mut index: u32) -> f64 {
        loop {
            let node = self.nodes[index as usize];
            let term = |i: usize| node.weights[i] * self.sum(node.rectangles[i]) as f32;
            let feature = term(0) + term(1) + if node.weights[2] == 0.0 { 0.0 } else { term(2) };
            let is_below = feature * self.gain < node.threshold;
            index = if is_below { node.children[0] } else { node.children[1] };
            if index == 0 {
                return if is_below { node.leaves[0] } else { node.leaves[1] }.into();
            }
        }
    }

    fn passes(&self, stage: &Stage) -> bool {
        stage.trees().map(|root| self.leaf(root)).sum::<f64>() >= stage.threshold.into()
    }
}

impl Stage {
    fn trees(&self) -> Range<u32> {
        self.roots[0]..self.roots[1]
    }
}

/// Each block tries the windows of one row.
#[kernel]
pub fn first_stages(
    block: Block<128>,
    integrals: &[u32],
    nodes: &[Node],
    interior: Interior,
    stages: &[Stage],
    rows: &[Row],
    pitch: u32,
    survivors: Append<u32>,
) {
    let row = rows[block.index()];
    for i in block.indices(row.windows as usize) {
        let offset = block.index() as u32 * pitch + i as u32 * row.step;
        let window = Window::new(integrals, nodes, interior, offset);
        if window.is_some_and(|window| stages.iter().all(|stage| window.passes(stage))) {
            survivors.push(offset);
        }
    }
}

/// Each thread tries one of the first `count` windows.
#[kernel]
pub fn middle_stages(
    grid: Grid,
    integrals: &[u32],
    nodes: &[Node],
    interior: Interior,
    stages: &[Stage],
    windows: &[u32],
    count: &[u32],
    survivors: Append<u32>,
) {
    for i in grid.indices(count[0] as usize) {
        let window = Window::new(integrals, nodes, interior, windows[i]);
        if window.is_some_and(|window| stages.iter().all(|stage| window.passes(stage))) {
            survivors.push(windows[i]);
        }
    }
}

/// Few windows are left and the stages are long, so a warp shares the trees of one window.
#[kernel]
pub fn last_stages(
    block: Block<32>,
    grid: Grid,
    integrals: &[u32],
    nodes: &[Node],
    interior: Interior,
    stages: &[Stage],
    windows: &[u32],
    count: &[u32],
    survivors: Append<u32>,
) {
    for i in (block.index()..count[0] as usize).step_by(grid.threads() / 32) {
        let Some(window) = Window::new(integrals, nodes, interior, windows[i]) else { continue };
        let passes = |stage: &Stage| {
            let mine = stage.trees().skip(block.thread()).step_by(32);
            let sum = block.warp().sum(mine.map(|root| window.leaf(root)).sum::<f64>());
            sum >= stage.threshold.into()
        };
        if stages.iter().all(passes) && block.thread() == 0 {
            survivors.push(window.offset);
        }
    }
}

/// OpenCV skips the window after one that fails the first stage. To count the same neighbours, this
/// drops each window that follows an odd run of such failures.
#[kernel]
pub fn drop_skipped(
    grid: Grid,
    integrals: &[u32],
    nodes: &[Node],
    interior: Interior,
    first: Stage,
    rows: &[Row],
    pitch: u32,
    windows: &[u32],
    count: &[u32],
    survivors: Append<u32>,
) {
    for i in grid.indices(count[0] as usize) {
        let (offset, step) = (windows[i], rows[(windows[i] / pitch) as usize].step);
        let fails = |back: &u32| {
            let window = Window::new(integrals, nodes, interior, offset - back * step);
            window.is_some_and(|window| !window.passes(&first))
        };
        if (1..offset % pitch / step + 1).take_while(fails).count().is_multiple_of(2) {
            survivors.push(offset);
        }
    }
}
