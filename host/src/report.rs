//! A command's output: progress bars, and a report as lines or as JSON.

use std::fmt;
use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

/// A command's own options, and `--json`.
#[derive(clap::Args)]
pub struct Reported<Options: clap::Args> {
    #[command(flatten)]
    options: Options,
    /// Print the report as JSON
    #[arg(long, global = true)]
    json: bool,
}

impl<Options: clap::Args> Reported<Options> {
    /// Runs the command and prints its report, if it has one.
    pub fn run(&self, command: fn(&Options) -> Result<Value>) -> Result<()> {
        match command(&self.options)? {
            Value::Null => {}
            report if self.json => say!("{report:#}"),
            report => print_lines(&report, 0)?,
        }
        Ok(())
    }
}

pub fn print_line(line: fmt::Arguments) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

fn print_lines(report: &Value, indent: usize) -> Result<()> {
    for (name, value) in report.as_object().into_iter().flatten() {
        let label = format!("{:indent$}{}", "", name.replace('_', " "));
        match value {
            Value::Null => {}
            Value::Object(_) => {
                say!("{label}");
                print_lines(value, indent + 2)?;
            }
            Value::Array(items) if items.first().is_some_and(Value::is_object) => {
                say!("{label}");
                for fields in items.iter().filter_map(Value::as_object) {
                    let fields = fields.iter().map(|(name, value)| format!("{name} {value}"));
                    say!("{:indent$}  {}", "", Vec::from_iter(fields).join(", "));
                }
            }
            Value::String(text) => say!("{label:23} {text}"),
            value => say!("{label:23} {value}"),
        }
    }
    Ok(())
}

/// A bar on standard error, if that is a terminal. Without a `total` it only counts.
pub fn progress(total: Option<u64>, unit: &'static str) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => {
            (ProgressBar::new(total), "{bar:30} {human_pos} of {human_len} {msg}, {eta} left")
        }
        None => (ProgressBar::new_spinner(), "{spinner} {human_pos} {msg} in {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}

/// To the microsecond, and never 0.
pub fn seconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros().max(1) as f64 / 1e6
}
