//! A quick sample of the random programs.

use std::fs;
use std::process::Command;

/// Whether it succeeded, and what it printed.
fn random_programs(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_device_agrees_with_the_cpu_and_a_wrong_instruction_shows() {
    let command = || Command::new(env!("CARGO_BIN_EXE_random-programs"));
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, text) =
        random_programs(command().arg("make").arg(folder.path()).arg("--count=60"));
    assert!(succeeded && text.contains(": 120 kernels"), "{text}");

    let batches = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let (succeeded, text) = random_programs(command().arg("check").args(batches));
    assert!(succeeded && text.contains(" 0 differences"), "{text}");

    let batch = folder.path().join("release-0");
    let ptx = fs::read_to_string(batch.join("compute_53/exact.ptx")).unwrap();
    fs::write(batch.join("compute_53/exact.ptx"), ptx.replace("xor.b64", "or.b64")).unwrap();
    let (succeeded, text) = random_programs(command().arg("check").arg(batch));
    assert!(!succeeded && text.contains("compute_53/exact.ptx: "), "{text}");
}

#[test]
fn block_programs_agree_with_the_cpu_device_and_a_wrong_shuffle_shows() {
    // It is kept, since most of the time goes to the batch's dependencies.
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("blocks");
    let mut command = Command::new(env!("CARGO_BIN_EXE_random-programs"));
    let (succeeded, text) = random_programs(command.arg("blocks").arg(&folder).arg("--count=25"));
    assert!(succeeded && text.contains("25 block programs, 0 differences"), "{text}");

    let ptx = fs::read_to_string(folder.join("blocks-0.ptx")).unwrap();
    fs::write(folder.join("blocks-0.ptx"), ptx.replace("shfl.sync.bfly", "shfl.sync.down"))
        .unwrap();
    let (succeeded, text) = random_programs(&mut Command::new(folder.join("blocks-0")));
    assert!(!succeeded && text.contains("and on the CPU"), "{text}");
}
