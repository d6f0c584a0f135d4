//! Runs the planted bug that the argument names, on the emulator or under a GPU's tools.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(name) = std::env::args().nth(1) else {
        eprintln!("usage: planted KERNEL");
        return ExitCode::FAILURE;
    };
    // cust has printed the report.
    emulator_tests::run_planted(&name, false).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
