//! `cargo warpsmith`.

use std::path::Path;
use std::process::ExitCode;

use cargo_warpsmith::build_ptx::BuildPtx;
use cargo_warpsmith::setup::Setup;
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
    BuildPtx(BuildPtx),
    Setup(Setup),
}

fn main() -> ExitCode {
    let Cargo::Warpsmith(command) = Cargo::parse();
    cargo_warpsmith::finish(match command {
        Command::BuildPtx(command) => command.run(Path::new(".")),
        Command::Setup(command) => command.run(),
    })
}
