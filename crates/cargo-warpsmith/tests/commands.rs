//! The commands as a user runs them, without building anything. `.ci/packaging` and `.ci/jetson`
//! test the builds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};

const PROGRAM: &str = "[package]\nname = \"robot\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// Everything that the command printed; as an error if it failed.
fn warpsmith_with(
    folder: &Path,
    variables: &[(&str, &str)],
    arguments: &[&str],
) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-warpsmith"));
    command.current_dir(folder).envs(variables.iter().copied()).arg("warpsmith").args(arguments);
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

fn warpsmith(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    warpsmith_with(folder, &[], arguments)
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(
                files_in(&entry.path())
                    .into_iter()
                    .map(|(path, content)| (name.join(path), content)),
            );
        } else {
            files.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    files
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[track_caller]
fn assert_refused(folder: &TempDir, arguments: &[&str], cause: &str) {
    let before = files_in(folder.path());
    let message = warpsmith(folder.path(), arguments).unwrap_err();
    assert!(message.contains(cause), "{message}");
    assert_eq!(files_in(folder.path()), before);
}

#[test]
fn new_depends_on_the_checkout_that_the_tool_came_from() {
    let folder = tempdir().unwrap();
    warpsmith(folder.path(), &["new", "a/my \"project\""]).unwrap();
    let manifest: toml_edit::DocumentMut =
        read(&folder, "a/my \"project\"/Cargo.toml").parse().unwrap();
    let cust = manifest["workspace"]["dependencies"]["cust"]["path"].as_str().unwrap();
    assert_eq!(
        Path::new(cust),
        Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("cust").canonicalize().unwrap()
    );
}

#[test]
fn new_fills_an_empty_folder_and_keeps_a_url_as_text() {
    let (folder, url) = (tempdir().unwrap(), "https://example.org/\"\n[patch]");
    warpsmith(folder.path(), &["new", ".", "--git", url]).unwrap();
    let manifest: toml_edit::DocumentMut = read(&folder, "Cargo.toml").parse().unwrap();
    assert_eq!(manifest["workspace"]["dependencies"]["cuda_std"]["git"].as_str(), Some(url));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 10);
}

#[test]
fn new_refuses_a_used_folder_or_a_bad_source() {
    let folder = folder_with(&[("taken/notes.txt", "mine")]);
    assert_refused(&folder, &["new", "taken"], "already exists");
    assert_refused(&folder, &["new", "taken/notes.txt"], "already exists");
    assert_refused(&folder, &["new", "fresh", "--path", "taken"], "neither a checkout");
    assert_refused(&folder, &["new", "fresh", "--git", "nonsense"], "nor a URL");
}

#[test]
fn init_adds_one_line_to_a_workspace_and_keeps_its_style() {
    let manifest = |more: &str| {
        format!(
            "# Ours.\r\n[workspace]\r\nmembers = [\r\n  \"robot\", # the arm\r\n{more}]\r\n\r\n[profile.release]\r\nlto   = true\r\n"
        )
    };
    let folder = folder_with(&[
        ("Cargo.toml", &manifest("")),
        ("robot/Cargo.toml", PROGRAM),
        ("robot/src/main.rs", ""),
    ]);
    let advice = warpsmith(&folder.path().join("robot/src"), &["init"]).unwrap();
    assert_eq!(read(&folder, "Cargo.toml"), manifest("  \"kernels-gpu\",\r\n"));
    assert_eq!(read(&folder, "robot/Cargo.toml"), PROGRAM);
    assert!(read(&folder, "kernels-gpu/src/lib.rs").contains("#[kernel]"));
    assert!(advice.contains("CudaBuilder::new"), "{advice}");
    assert_refused(&folder, &["init"], "already has `kernels-gpu`");
}

#[test]
fn init_leaves_a_pattern_of_members_and_a_build_script_alone() {
    let (manifest, script) = ("[workspace]\nmembers = [\"*\"]\n", "fn main() {} // mine");
    let folder = folder_with(&[
        ("Cargo.toml", manifest),
        ("robot/Cargo.toml", PROGRAM),
        ("robot/build.rs", script),
        ("robot/src/main.rs", ""),
    ]);
    let advice =
        warpsmith(folder.path(), &["init", "--name", "vision", "--host", "robot"]).unwrap();
    assert_eq!(
        (&*read(&folder, "Cargo.toml"), &*read(&folder, "robot/build.rs")),
        (manifest, script)
    );
    assert!(read(&folder, "robot/Cargo.toml").contains("vision = { path = \"../vision\" }"));
    assert!(advice.contains("CudaBuilder::new(\"../vision\")"), "{advice}");
}

#[test]
fn init_turns_a_lone_package_into_a_host() {
    let folder = folder_with(&[("Cargo.toml", PROGRAM), ("src/main.rs", "")]);
    warpsmith(folder.path(), &["init", "--host", "robot"]).unwrap();
    let manifest = read(&folder, "Cargo.toml");
    assert!(
        manifest.starts_with(PROGRAM) && manifest.contains("members = [\"kernels-gpu\"]"),
        "{manifest}"
    );
    assert!(read(&folder, "build.rs").contains("CudaBuilder::new(\"kernels-gpu\")"));
}

#[test]
fn a_failed_init_changes_nothing() {
    assert_refused(&tempdir().unwrap(), &["init"], "could not find `Cargo.toml`");
    let folder = folder_with(&[("Cargo.toml", PROGRAM), ("src/main.rs", "")]);
    assert_refused(&folder, &["init", "--name", "../up"], "not a crate's name");
    assert_refused(&folder, &["init", "--name", "src"], "already has");
    assert_refused(&folder, &["init", "--host", "rover"], "it has robot");
    // Only cargo finds this out, once the files have been written.
    assert_refused(&folder, &["init", "--git", "https://[broken"], "url");
}

#[test]
fn jetson_says_what_is_wrong_before_it_builds() {
    let folder = folder_with(&[("Cargo.toml", PROGRAM), ("src/lib.rs", "")]);
    assert_refused(&folder, &["jetson", "--board", "tx3"], "nano, tx1, tx2, xavier, orin, thor");
    assert_refused(
        &folder,
        &["jetson", "--board", "TX2", "--jetpack", "5"],
        "has JetPack 4, not 5",
    );
    assert_refused(&folder, &["jetson", "--board", "orin"], "no program to run");
}

#[test]
fn doctor_gives_the_fix_for_each_problem() {
    let folder = folder_with(&[("libcuda.so.1", "damaged")]);
    let doctor = |variables: &[(&str, &str)]| warpsmith_with(folder.path(), variables, &["doctor"]);

    let report = doctor(&[("WARPSMITH_PTXAS", "none")]).unwrap();
    for row in [
        "ok      toolchain",
        "ok      LLVM",
        "absent  ptxas",
        "to fix: cargo warpsmith setup",
        " driver ",
    ] {
        assert!(report.contains(row), "{report}");
    }
    let report = doctor(&[("PATH", ""), ("RUSTC", "")]).unwrap_err();
    assert!(report.contains("to fix: rustup toolchain install 1.95.0"), "{report}");
    let damaged = [
        ("LD_LIBRARY_PATH", folder.path().to_str().unwrap()),
        ("WARPSMITH_DEVICE", "auto"),
        ("WARPSMITH_BOARD", ""),
    ];
    let report = doctor(&damaged).unwrap_err();
    assert!(report.contains("BROKEN  driver") && report.contains("reinstall"), "{report}");
}

#[test]
fn check_ptxas_says_which_level_fails() {
    use std::os::unix::fs::PermissionsExt;

    // It passes the build, and then the levels in `$PASSING` if it is asked for the GPU.
    let script = r#"#!/bin/sh
[ "$1 $3" = "test blur" ] || exit 1
[ "$2" = --no-run ] && exit 0
[ "$WARPSMITH_DEVICE" = gpu ] && echo "$PASSING" | grep -q "$WARPSMITH_JIT_OPT_LEVEL"
"#;
    let folder = folder_with(&[("cargo", script)]);
    let cargo = folder.path().join("cargo");
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();
    let check = |passing, filter| {
        let variables = [("CARGO", cargo.to_str().unwrap()), ("PASSING", passing)];
        warpsmith_with(folder.path(), &variables, &["check-ptxas", filter])
    };
    assert!(check("0 4", "blur").unwrap().contains("pass with"));
    assert!(check("0", "blur").unwrap_err().contains("only with ptxas's optimiser on"));
    assert!(check("4", "blur").unwrap_err().contains("only with ptxas's optimiser off"));
    assert!(check("", "blur").unwrap_err().contains("not the cause"));
    assert!(check("0 4", "other").unwrap_err().contains("did not build"));
}

#[test]
fn a_python_package_is_named_after_its_folder_or_refused() {
    let folder = folder_with(&[]);
    let made = warpsmith(folder.path(), &["new", "--python", "Fused-Ops"]).unwrap();
    assert!(made.contains("from fused_ops import kernels"), "{made}");
    assert!(read(&folder, "Fused-Ops/pyproject.toml").contains("module-name = \"fused_ops\""));
    for name in ["3d", "a\"b", "warpsmith"] {
        assert!(warpsmith(folder.path(), &["new", "--python", name]).unwrap_err().contains("name"));
        assert!(!folder.path().join(name).exists());
    }
}
