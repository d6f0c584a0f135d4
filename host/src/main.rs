//! Warpsmith's applications. Their kernels are in `kernels-gpu` and `kernels-mesh`.
#![forbid(unsafe_code)]

/// `println!` that ignores a broken pipe, as in `host info | head`, and returns any other failure
/// from the enclosing function.
macro_rules! say {
    ($($text:tt)*) => {
        crate::report::print_line(format_args!($($text)*))?
    };
}

mod add;
mod aes;
mod arguments;
mod bandwidth;
mod camera;
mod faces;
mod files;
mod gpu;
mod heat;
mod image;
mod info;
mod matmul;
mod memory;
mod mesh;
mod nbody;
mod numbers;
mod options;
mod pi;
mod pipeline;
mod raid6;
mod raytrace;
mod report;
mod search;
mod sivia;
mod solve;
mod tour;
mod voxels;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use cust::error::CudaError;

use crate::report::Reported;

/// Runs kernels written in Rust on a GPU, or on the emulator where there is none.
///
/// With no command it runs four small kernels, checks each against the CPU and saves the
/// images. WARPSMITH_DEVICE=auto|gpu|emulator|cpu chooses the device.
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
    /// Enclose a set, or the parameters that fit some measurements, by interval analysis
    Sivia(Reported<sivia::Options>),
    /// Process a PNG or JPEG image
    Image(Reported<image::Options>),
    /// Find faces in a photo, with one of OpenCV's Haar cascades
    Faces(Reported<faces::Options>),
    /// Undistort, resize and normalise raw NV12 frames to a network's f16 tensor
    Camera(Reported<camera::Options>),
    /// Downsample a PLY point cloud to one point for each cell of a grid
    Voxels(Reported<voxels::Options>),
    /// Refine a mesh along a curve by dynamic parallelism, and again from the host
    Mesh(Reported<mesh::Options>),
    /// Solve the heat equation for a cooling plate, on several devices or under mpirun, and compare
    /// with the exact solution
    Heat(Reported<heat::Options>),
    /// Solve a sparse linear system from a Matrix Market file by conjugate gradients
    Solve(Reported<solve::Options>),
    /// Encrypt or decrypt in counter mode, as `openssl enc` does. An example, and not hardened
    ///
    /// Its timing depends on the key, other users can see the key on the command line, and nothing
    /// detects a changed file. Do not protect real secrets with it.
    Aes(Reported<aes::Options>),
    /// Split a file into shards, and recover it when any two are lost
    Raid6(Reported<raid6::Options>),
    /// Print each byte offset at which a pattern starts in a file, overlaps included
    Search(search::Options),
    /// Simulate a cluster of stars, and show how far its energy drifts
    Nbody(Reported<nbody::Options>),
    /// Price a European option by Monte Carlo, beside the Black-Scholes formula
    Options(Reported<options::Options>),
    /// Estimate pi from random points
    Pi(Reported<pi::Options>),
    /// Describe the driver, the devices and the kernels in this program
    Info(info::Options),
    /// Measure copies and memory access patterns
    Bandwidth(bandwidth::Options),
}

fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        None => tour::run(&arguments.tour),
        Some(Command::Sivia(command)) => command.run(sivia::run),
        Some(Command::Image(command)) => command.run(image::run),
        Some(Command::Faces(command)) => command.run(faces::run),
        Some(Command::Camera(command)) => command.run(camera::run),
        Some(Command::Voxels(command)) => command.run(voxels::run),
        Some(Command::Mesh(command)) => command.run(mesh::run),
        Some(Command::Heat(command)) => command.run(heat::run),
        Some(Command::Solve(command)) => command.run(solve::run),
        Some(Command::Aes(command)) => command.run(aes::run),
        Some(Command::Raid6(command)) => command.run(raid6::run),
        Some(Command::Nbody(command)) => command.run(nbody::run),
        Some(Command::Options(command)) => command.run(options::run),
        Some(Command::Pi(command)) => command.run(pi::run),
        Some(Command::Search(options)) => search::run(&options),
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
