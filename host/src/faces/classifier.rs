//! A cascade in the form that the kernels read.

use cust::Gpu;
use cust::gpu::{Buffer, Result};
use kernels_gpu::faces::cascade::{Interior, Node, Stage};
use kernels_gpu::faces::integral::{SQUARES, SUMS, TILTED};

use super::cascade::{Branch, Cascade, Decision};

/// OpenCV lowers each stage's threshold by this.
const MARGIN: f32 = 1e-5;

pub struct Classifier {
    /// The roots of all trees come first, in order.
    pub nodes: Buffer<Node>,
    pub stages: Buffer<Stage>,
    pub interior: Interior,
    pub first: Stage,
    pub has_tilted: bool,
}

impl Classifier {
    /// For integral images of `rows` rows, `pitch` elements apart.
    pub fn new(gpu: &Gpu, cascade: &Cascade, rows: u32, pitch: u32) -> Result<Self> {
        let offset = |image: usize, [x, y]: [u32; 2]| (image as u32 * rows + y) * pitch + x;
        let trees: Vec<_> = cascade.stages.iter().flat_map(|stage| &stage.trees).collect();
        let (mut roots, mut others) = (Vec::new(), Vec::new());
        for tree in &trees {
            let before_second = trees.len() + others.len() - 1;
            let node = |&Decision { feature, threshold, branches }: &Decision| {
                let image = if feature.is_tilted { TILTED } else { SUMS };
                let branches = branches.map(|branch| match branch {
                    Branch::Decision(index) => ((before_second + index) as u32, 0.0),
                    Branch::Leaf(value) => (0, value),
                });
                Node {
                    rectangles: feature.corners.map(|it| it.map(|corner| offset(image, corner))),
                    weights: feature.weights,
                    threshold,
                    children: branches.map(|it| it.0),
                    leaves: branches.map(|it| it.1),
                }
            };
            roots.push(node(&tree[0]));
            others.extend(tree[1..].iter().map(node));
        }
        let mut end = 0;
        let stages = Vec::from_iter(cascade.stages.iter().map(|stage| {
            let start = end;
            end += stage.trees.len() as u32;
            Stage { roots: [start, end], threshold: stage.threshold - MARGIN }
        }));
        let [right, bottom] = cascade.size.map(|side| side - 1);
        let inset = [[1, 1], [right, 1], [1, bottom], [right, bottom]];
        let corners = [SUMS, SQUARES].map(|image| inset.map(|corner| offset(image, corner)));
        Ok(Self {
            nodes: gpu.upload(&[roots, others].concat())?,
            stages: gpu.upload(&stages)?,
            interior: Interior { corners, area: (right - 1) * (bottom - 1) },
            first: stages[0],
            has_tilted: trees.iter().copied().flatten().any(|it| it.feature.is_tilted),
        })
    }
}
