//! `cargo warpsmith`.

use std::path::Path;
use std::process::ExitCode;

use cargo_warpsmith::ProjectCommand;
use cargo_warpsmith::tooling::{Init, New};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// GPU kernels in Rust
    #[command(subcommand, version)]
    Warpsmith(Command),
}

#[derive(Subcommand)]
enum Command {
    New(New),
    Init(Init),
    #[command(flatten)]
    InProject(ProjectCommand),
}

fn main() -> ExitCode {
    let Cargo::Warpsmith(command) = Cargo::parse();
    cargo_warpsmith::finish(match command {
        Command::New(command) => command.run(),
        Command::Init(command) => command.run(Path::new(".")),
        Command::InProject(command) => command.run(Path::new(".")),
    })
}
