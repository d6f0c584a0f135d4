//! OpenCV's Haar cascades, in its present XML format and in that of OpenCV 1.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::xml::Element;
use crate::files::{read_text, reading};

const MAX_BYTES: u64 = 64 << 20;
/// A larger window's sum of squares would not fit 32 bits.
const MAX_SIDE: u32 = 256;

pub struct Cascade {
    /// The window's width and height.
    pub size: [u32; 2],
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub threshold: f32,
    /// Each tree's root comes first.
    pub trees: Vec<Vec<Decision>>,
}

pub struct Decision {
    pub feature: Feature,
    pub threshold: f32,
    pub branches: [Branch; 2],
}

#[derive(Clone, Copy)]
pub enum Branch {
    /// A later decision of the same tree.
    Decision(usize),
    Leaf(f32),
}

#[derive(Clone, Copy, Default)]
pub struct Feature {
    /// The column and the row of each rectangle's top corner, of its neighbours and of the opposite one.
    pub corners: [[[u32; 2]; 4]; 3],
    pub weights: [f32; 3],
    pub is_tilted: bool,
}

/// `value`, if it is a whole number from 0 to `most`.
fn whole(value: f64, most: usize) -> Option<usize> {
    Some(value as usize).filter(|&it| it as f64 == value && it <= most)
}

impl Feature {
    fn parse(element: &Element, size: [u32; 2]) -> Result<Self> {
        let is_tilted = element.find("tilted").is_some() && element.number("tilted")? != 0.0;
        let (mut feature, rectangles) =
            (Self { is_tilted, ..Self::default() }, element.list("rects")?);
        ensure!(rectangles.len() <= 3, "{} has more than 3 rectangles", element.place());
        for (i, rectangle) in rectangles.iter().enumerate() {
            let [x, y, w, h, weight] = rectangle.array()?;
            let corners = match is_tilted {
                true => [[x, y], [x - h, y + h], [x + w, y + w], [x + w - h, y + w + h]],
                false => [[x, y], [x + w, y], [x, y + h], [x + w, y + h]],
            };
            for (corner, axis) in (0..4).flat_map(|corner| [(corner, 0), (corner, 1)]) {
                let place = whole(corners[corner][axis], size[axis] as usize);
                feature.corners[i][corner][axis] =
                    place.filter(|_| w >= 0.0 && h >= 0.0).with_context(|| {
                        format!("the rectangle in line {} is not inside the window", rectangle.line)
                    })? as u32;
            }
            feature.weights[i] = weight as f32;
        }
        Ok(feature)
    }
}

/// Since a branch leads only to a later decision, every walk ends.
fn later_decision(tree: &Element, from: usize, to: f64, count: usize) -> Result<Branch> {
    let index = whole(to, count - 1).filter(|&index| index > from);
    index.map(Branch::Decision).with_context(|| {
        format!("in the tree in line {}, node {from} of {count} cannot lead to {to}", tree.line)
    })
}

fn tree(element: &Element, features: &[Feature]) -> Result<Vec<Decision>> {
    let (nodes, line) = (element.child("internalNodes")?.numbers()?, element.line);
    let leaves = element.child("leafValues")?.numbers()?;
    let (nodes @ [_, ..], []) = nodes.as_chunks() else {
        bail!("the tree in line {line} needs 4 numbers for each node, and has {}", nodes.len())
    };
    let count = nodes.len();
    ensure!(leaves.len() == count + 1, "the tree in line {line} needs {} leaves", count + 1);
    let decision = |(i, &[left, right, feature, threshold]): (usize, &[f64; 4])| {
        let lacks = |what, index: f64| {
            format!("the tree in line {line} names {what} {index}, which is missing")
        };
        let branch = |to: f64| match to > 0.0 {
            true => later_decision(element, i, to, count),
            false => Ok(Branch::Leaf(
                leaves[whole(-to, count).with_context(|| lacks("leaf", -to))?] as f32,
            )),
        };
        let index =
            whole(feature, features.len() - 1).with_context(|| lacks("feature", feature))?;
        let branches = [branch(left)?, branch(right)?];
        Ok(Decision { feature: features[index], threshold: threshold as f32, branches })
    };
    nodes.iter().enumerate().map(decision).collect()
}

fn old_tree(element: &Element, size: [u32; 2]) -> Result<Vec<Decision>> {
    let count = element.children.len();
    ensure!(count > 0, "the tree in line {} is empty", element.line);
    let decision = |(i, node): (usize, &Element)| {
        let branch = |leaf: &str, next: &str| match node.find(next) {
            Some(_) => later_decision(element, i, node.number(next)?, count),
            None => Ok(Branch::Leaf(node.number(leaf)? as f32)),
        };
        Ok(Decision {
            feature: Feature::parse(node.child("feature")?, size)?,
            threshold: node.number("threshold")? as f32,
            branches: [branch("left_val", "left_node")?, branch("right_val", "right_node")?],
        })
    };
    element.children.iter().enumerate().map(decision).collect()
}

impl Cascade {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, MAX_BYTES)?;
        reading(path, || {
            let other =
                "it is not one of OpenCV's cascades; try haarcascade_frontalface_default.xml";
            ensure!(text.contains("<opencv_storage"), other);
            let document = Element::parse(&text)?;
            let cascade = document.find("opencv_storage").and_then(|it| it.children.first());
            let cascade = cascade.filter(|it| it.find("stages").is_some()).context(other)?;
            for (name, wanted) in [("featureType", "HAAR"), ("stageType", "BOOST")] {
                let kind = cascade.find(name).map_or(wanted, |it| it.text.trim());
                ensure!(
                    kind == wanted,
                    "its {name} is {kind:.40}, and only {wanted} is supported; use a haarcascade_*.xml"
                );
            }
            Self::parse(cascade).context("the cascade is damaged; get a new copy")
        })
    }

    fn parse(cascade: &Element) -> Result<Self> {
        let old = cascade.find("size");
        let [width, height] = match old {
            Some(size) => size.array()?,
            None => [cascade.number("width")?, cascade.number("height")?],
        };
        let side = |side| {
            let side = whole(side, MAX_SIDE as usize).filter(|&side| side >= 3);
            side.with_context(|| {
                format!("its window is {width} x {height}, and a side must be 3 to {MAX_SIDE}")
            })
        };
        let size = [side(width)? as u32, side(height)? as u32];
        let features = if old.is_some() { &[] } else { cascade.list("features")? };
        let features: Vec<_> =
            features.iter().map(|it| Feature::parse(it, size)).collect::<Result<_>>()?;
        let stage = |stage: &Element| {
            let (threshold, trees): (_, Result<_>) = match old {
                Some(_) => (
                    "stage_threshold",
                    stage.list("trees")?.iter().map(|it| old_tree(it, size)).collect(),
                ),
                None => (
                    "stageThreshold",
                    stage.list("weakClassifiers")?.iter().map(|it| tree(it, &features)).collect(),
                ),
            };
            let has_sibling = stage.find("next").is_some() && stage.number("next")? >= 0.0;
            ensure!(
                !has_sibling,
                "the stages branch in line {}, and must be one chain",
                stage.line
            );
            Ok(Stage { threshold: stage.number(threshold)? as f32, trees: trees? })
        };
        let stages: Vec<_> = cascade.list("stages")?.iter().map(stage).collect::<Result<_>>()?;
        if cascade.find("stageNum").is_some() {
            let (claimed, found) = (cascade.number("stageNum")?, stages.len());
            ensure!(claimed == found as f64, "it claims {claimed} stages, and has {found}");
        }
        Ok(Self { size, stages })
    }
}
