//! The program as a user runs it: on the emulator with all its checkers, or on a GPU.

mod basics;
mod camera;
mod faces;
mod files;
mod images;
mod limits;
mod simulations;
mod sivia;
mod solve;
mod voxels;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// A bundle has the program one folder above the tests.
fn program() -> PathBuf {
    let bundled = env::current_exe().unwrap().parent().unwrap().with_file_name("host");
    if bundled.is_file() { bundled } else { env!("CARGO_BIN_EXE_host").into() }
}

/// An empty folder to run the program in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split as a shell would.
    fn command(&self, line: &str) -> Command {
        let runner = env::var_os("WARPSMITH_TEST_RUNNER");
        let mut command = Command::new(runner.clone().unwrap_or(program().into()));
        command.args(runner.map(|_| program())).args(shlex::split(line).unwrap());
        command.current_dir(&self.0).env("WARPSMITH_CHECK", "all");
        command
    }

    fn run(&self, line: &str) -> String {
        stdout_of(&mut self.command(line))
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Asserts that it fails with a message that has `cause`, and leaves no file behind.
    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let (before, output) = (self.names(), self.command(line).output().unwrap());
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && message.contains(cause),
            "{line}: {message}"
        );
        assert_eq!(self.names(), before);
    }
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn number(report: &Value, name: &str) -> f64 {
    report[name].as_f64().unwrap()
}

/// The ways in which editors and spreadsheets save the same lines.
fn as_saved(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        text.replace('\n', "\r").into(),
    ]
}
