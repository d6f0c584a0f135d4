//! Sparse linear systems from Matrix Market files.

pub mod gradients;
mod market;
pub mod matrix;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use self::market::Entries;
use self::matrix::Matrix;
use crate::arguments::positive;
use crate::files::{MAX_BYTES, Output, read_text, reading};
use crate::report::seconds_since;

#[derive(clap::Args)]
pub struct Options {
    /// A symmetric positive definite matrix
    #[arg(value_name = "FILE.mtx")]
    matrix: PathBuf,
    /// The right-hand side, as one column [default: the matrix times a column of ones]
    #[arg(long, value_name = "FILE.mtx")]
    rhs: Option<PathBuf>,
    /// The relative residual at which to stop
    #[arg(long, default_value_t = 1e-10, value_parser = positive)]
    tolerance: f64,
    /// When to give up [default: 1000, and 10 for each row]
    #[arg(long, value_name = "COUNT")]
    max_iterations: Option<u64>,
    /// Save the solution
    #[arg(short, long, value_name = "FILE.mtx")]
    output: Option<PathBuf>,
}

fn read(path: &Path) -> Result<Entries> {
    let text = read_text(path, MAX_BYTES)?;
    reading(path, || market::read(&text))
}

fn read_column(path: &Path, len: usize) -> Result<Vec<f64>> {
    let Entries { size: [rows, cols], entries } = read(path)?;
    ensure!(
        [rows, cols] == [len, 1],
        "{} is {rows} x {cols}, and the right-hand side must be {len} x 1",
        path.display()
    );
    let mut column = vec![0.0; len];
    entries.into_iter().for_each(|(row, _, value)| column[row as usize] += value);
    Ok(column)
}

pub fn run(options: &Options) -> Result<Value> {
    let cannot_solve = || format!("cannot solve {}", options.matrix.display());
    let matrix = Matrix::positive_definite(read(&options.matrix)?).with_context(cannot_solve)?;
    let rows = matrix.rows();
    let right = match &options.rhs {
        Some(path) => read_column(path, rows)?,
        None => matrix.times(&vec![1.0; rows]),
    };
    let is_singular = options.rhs.is_none() && right.iter().all(|&sum| sum == 0.0);
    ensure!(
        !is_singular,
        "{}: the matrix is singular, since each row adds up to 0",
        cannot_solve()
    );
    let output = options.output.as_deref().map(Output::create).transpose()?;

    let (gpu, start) = (crate::gpu::open()?, Instant::now());
    let most = options.max_iterations.unwrap_or(1000 + 10 * rows as u64);
    let solution = gradients::solve(&gpu, &matrix, &right, options.tolerance, most)
        .with_context(cannot_solve)?;
    let seconds = seconds_since(start);
    if let Some(mut output) = output {
        output.write(format!("%%MatrixMarket matrix array real general\n{rows} 1\n").as_bytes())?;
        solution
            .values
            .iter()
            .try_for_each(|value| output.write(format!("{value:e}\n").as_bytes()))?;
        output.finish()?;
    }
    let max_error = solution.values.iter().map(|value| (value - 1.0).abs()).fold(0.0, f64::max);
    Ok(json!({
        "rows": rows,
        "entries": matrix.values.len(),
        "iterations": solution.iterations,
        "relative_residual": solution.relative_residual,
        "max_error": options.rhs.is_none().then_some(max_error),
        "seconds": seconds,
    }))
}
