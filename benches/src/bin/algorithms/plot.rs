//! Draws the sweep: a row for each piece of work, and a dot for each size.

use std::path::Path;

use anyhow::Result;
use benches::geometric_mean;
use plotters::prelude::*;

/// A name, and the throughput at each size.
pub type Row = (String, Vec<f64>);

pub fn draw(file: &Path, device: &str, rows: &[Row]) -> Result<()> {
    const RANGE: (f64, f64) = (0.125, 16.0);
    let area = SVGBackend::new(file, (860, 90 + 22 * rows.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let (bottom, height) = (-(rows.len() as i32), |index: usize| -(index as i32));
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("cuda_algorithms on {device}"), ("sans-serif", 18))
        .margin(10)
        .x_label_area_size(40)
        .y_label_area_size(210)
        .build_cartesian_2d((RANGE.0..RANGE.1).log_scale().base(2.0), bottom..1)?;
    let name = |y: &i32| {
        usize::try_from(-y)
            .ok()
            .and_then(|it| rows.get(it))
            .map_or(String::new(), |it| it.0.clone())
    };
    chart
        .configure_mesh()
        .max_light_lines(0)
        .y_labels(rows.len() + 2)
        .y_label_formatter(&name)
        .x_label_formatter(&|it| it.to_string())
        .label_style(("sans-serif", 14))
        .x_desc("their time over ours, at each size (blue) and as a geometric mean (red)")
        .draw()?;
    chart.draw_series([PathElement::new([(1.0, bottom), (1.0, 1)], BLACK)])?;
    for (index, (_, ratios)) in rows.iter().enumerate() {
        let at = |ratio: f64| (ratio.clamp(RANGE.0, RANGE.1), height(index));
        chart.draw_series(
            ratios.iter().map(|&it| Circle::new(at(it), 3, BLUE.mix(0.35).filled())),
        )?;
        chart.draw_series([TriangleMarker::new(at(geometric_mean(ratios)), 6, RED.filled())])?;
    }
    Ok(area.present()?)
}
