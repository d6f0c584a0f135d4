//! The launches that find the windows which pass a cascade.

use std::ops::Range;

use anyhow::{Result, ensure};
use cust::Gpu;
use cust::gpu::Buffer;
use kernels_gpu::faces::Row;
use kernels_gpu::faces::cascade::{drop_skipped, first_stages, last_stages, middle_stages};
use kernels_gpu::faces::integral::{Extent, scan_columns, scan_diagonals, scan_rows};

use super::cascade::Cascade;
use super::classifier::Classifier;
use super::grouping::Rectangle;
use super::pyramid::{Batch, batches};

/// Grouping more would take minutes.
const MAX_WINDOWS: usize = 1_000_000;
/// The survivors are compacted after each of these numbers of stages. A stage rejects about half.
const CUTS: [usize; 4] = [1, 2, 4, 7];

struct Levels {
    batch: Batch,
    rows: Buffer<Row>,
    columns: Buffer<u32>,
    extents: Buffer<Extent>,
}

/// The offsets of some windows, and their number.
struct List(Buffer<u32>, Buffer<u32>);

impl List {
    fn emptied(&mut self, gpu: &Gpu) -> Result<(&mut Buffer<u32>, &mut Buffer<u32>)> {
        gpu.clear(&mut self.1)?;
        Ok((&mut self.0, &mut self.1))
    }
}

/// Holds all that frames of one size need.
pub struct Detector<'a> {
    gpu: &'a Gpu,
    window: [u32; 2],
    pitch: usize,
    classifier: Classifier,
    /// The stages of each launch.
    runs: Vec<Range<usize>>,
    levels: Vec<Levels>,
    image: Buffer<u8>,
    scanned: Buffer<[u32; 2]>,
    integrals: Buffer<u32>,
    lists: [List; 2],
}

impl<'a> Detector<'a> {
    pub fn new(gpu: &'a Gpu, cascade: &Cascade, size: [u32; 2], scale: f64) -> Result<Self> {
        let (batches, pitch) = (batches(size, cascade.size, scale)?, size[0] as usize + 1);
        let most = |count: fn(&Batch) -> usize| batches.iter().map(count).max().unwrap_or(0);
        let rows = most(|batch| batch.rows.len());
        let windows = most(|batch| batch.rows.iter().map(|row| row.windows as usize).sum());
        let classifier = Classifier::new(gpu, cascade, rows as u32, pitch as u32)?;
        let upload = |batch: Batch| {
            let (rows, columns) = (gpu.upload(&batch.rows)?, gpu.upload(&batch.columns)?);
            Ok(Levels { rows, columns, extents: gpu.upload(&batch.extents)?, batch })
        };
        let list = || anyhow::Ok(List(gpu.zeros(windows)?, gpu.zeros(1)?));
        let count = cascade.stages.len();
        let ends = CUTS.into_iter().filter(|&cut| cut < count).chain([count]);
        Ok(Self {
            gpu,
            window: cascade.size,
            pitch,
            runs: [0].into_iter().chain(CUTS).zip(ends).map(|(start, end)| start..end).collect(),
            levels: batches.into_iter().map(upload).collect::<Result<_>>()?,
            image: gpu.zeros(size[0] as usize * size[1] as usize)?,
            scanned: gpu.zeros(rows * pitch)?,
            integrals: gpu.zeros((2 + usize::from(classifier.has_tilted)) * rows * pitch)?,
            lists: [list()?, list()?],
            classifier,
        })
    }

    /// The windows of a gray frame that pass every stage, in no fixed order.
    pub fn windows(&mut self, frame: &[u8]) -> Result<Vec<Rectangle>> {
        self.gpu.write(frame, &mut self.image)?;
        let (mut found, pitch) = (Vec::new(), self.pitch as u32);
        for index in 0..self.levels.len() {
            self.integrate(index)?;
            self.classify(index)?;
            let (List(offsets, count), batch) = (&self.lists[0], &self.levels[index].batch);
            let count = count.get(0)? as usize;
            ensure!(
                found.len() + count <= MAX_WINDOWS,
                "more than {MAX_WINDOWS} windows pass the cascade; use a larger --scale or a smaller image"
            );
            let rectangle = |offset| batch.rectangle(offset / pitch, offset % pitch, self.window);
            found.extend(offsets.slice(..count).to_vec()?.into_iter().map(rectangle));
        }
        Ok(found)
    }

    fn integrate(&mut self, index: usize) -> Result<()> {
        let Self { gpu, pitch, ref image, ref mut scanned, ref mut integrals, .. } = *self;
        let Levels { rows, columns, extents, batch } = &self.levels[index];
        let call = scan_rows(image.rows(pitch - 1), rows, columns, scanned.rows_mut(pitch));
        gpu.launch(call.blocks(rows.len()))?;
        let (size, scanned) =
            ([extents.len(), batch.extents[0].cols as usize], scanned.rows(pitch));
        gpu.launch(scan_columns(size, extents, scanned, integrals.rows_mut(pitch)))?;
        for slope in [-1, 1].into_iter().filter(|_| self.classifier.has_tilted) {
            gpu.launch(scan_diagonals(size, slope, extents, scanned, integrals.rows_mut(pitch)))?;
        }
        Ok(())
    }

    /// Leaves the survivors in the first list.
    fn classify(&mut self, index: usize) -> Result<()> {
        let (gpu, sums, pitch) = (self.gpu, &self.integrals, self.pitch as u32);
        let Classifier { ref nodes, ref stages, interior, first, .. } = self.classifier;
        let (rows, [from, to]) = (&self.levels[index].rows, &mut self.lists);
        for run in &self.runs {
            let (stages, out) = (stages.slice(run.clone()), to.emptied(gpu)?);
            if run.start == 0 {
                let call = first_stages(sums, nodes, interior, stages, rows, pitch, out);
                gpu.launch(call.blocks(rows.len()))?;
            } else if run.start < CUTS[CUTS.len() - 1] {
                gpu.launch(middle_stages(sums, nodes, interior, stages, &from.0, &from.1, out))?;
            } else {
                gpu.launch(last_stages(sums, nodes, interior, stages, &from.0, &from.1, out))?;
            }
            std::mem::swap(from, to);
        }
        let out = to.emptied(gpu)?;
        gpu.launch(drop_skipped(sums, nodes, interior, first, rows, pitch, &from.0, &from.1, out))?;
        std::mem::swap(from, to);
        Ok(())
    }
}
