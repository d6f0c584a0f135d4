//! The project's commands, as `cargo xtask COMMAND`. Add your own here.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use cargo_warpsmith::ProjectCommand;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the kernels and the host, and run it with these arguments
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    #[command(flatten)]
    Warpsmith(ProjectCommand),
}

fn main() -> ExitCode {
    cargo_warpsmith::finish(match Task::parse() {
        Task::Run { arguments } => run(&arguments),
        Task::Warpsmith(command) => command.run(Path::new(".")),
    })
}

fn run(arguments: &[OsString]) -> anyhow::Result<()> {
    let mut cargo = cargo_warpsmith::cargo();
    cargo.args(["run", "--release", "--package", "host", "--"]);
    let status = cargo.args(arguments).status()?;
    std::process::exit(status.code().unwrap_or(1))
}
