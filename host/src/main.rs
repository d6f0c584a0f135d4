//! Warpsmith's applications. Each has a module of the same name in `kernels-gpu`.
#![forbid(unsafe_code)]

/// `println!` that goes on when nobody reads any more, as in `host info | head`.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), $($text)*);
    }};
}

mod add;
mod bandwidth;
mod gpu;
mod info;
mod matmul;
mod picture;
mod raytrace;
mod sobel;
mod tour;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use cust::error::CudaError;

/// Runs kernels written in Rust on a GPU, or on the emulator where there is none.
///
/// With no command it runs every application once, checks each against the CPU and saves the
/// pictures. WARPSMITH_DEVICE=auto|gpu|emulator chooses the device.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tour: tour::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Process a PNG or JPEG picture
    #[command(subcommand)]
    Image(ImageCommand),
    /// Describe the driver, the devices and the kernels in this program
    Info(info::Options),
    /// Measure copies and memory access patterns
    Bandwidth(bandwidth::Options),
}

#[derive(Subcommand)]
enum ImageCommand {
    /// Find edges: the length of the brightness gradient, keeping depth and alpha
    Sobel(sobel::Options),
}

fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => tour::run(&arguments.tour),
        Some(Command::Image(ImageCommand::Sobel(options))) => sobel::run(&options),
        Some(Command::Info(options)) => info::run(&options),
        Some(Command::Bandwidth(options)) => bandwidth::run(&options),
    }
}

fn main() -> ExitCode {
    // A failure is shown once, below.
    cust::error::print_reports(false);
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    match cust::error::last_report().filter(|_| error.is::<CudaError>()) {
        Some(report) => eprintln!("error: {report}"),
        None => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
