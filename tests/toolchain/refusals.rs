//! Errors about the request or the machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use cuda_builder::tooling::Toolchain;
use cuda_builder::{CudaBuilder, CudaBuilderError};

use crate::diagnostics::assert_text;
use crate::scratch::{Scratch, USER, kernel_writing};

#[test]
fn bad_arguments_and_variables() {
    let kernels = Scratch::new(&kernel_writing("1"));
    kernels.write("all/Cargo.toml", "[workspace]");
    kernels.write("broken/Cargo.toml", "[package");
    kernels.write(
        "program/Cargo.toml",
        "[package]\nname = \"program\"\nedition = \"2024\"\n[workspace]",
    );
    kernels.write("program/src/main.rs", "");
    let lines = [
        "--arch sm_91",
        "--crate absent",
        "--crate all",
        "--crate broken",
        "--crate program",
        "--crate . --features absent",
        "--crate . --out src",
        "WARPSMITH_ARCH=maxwell --crate .",
        "WARPSMITH_MAX_PTX=new --crate .",
        "WARPSMITH_MAX_PTX=6.5 --crate . --arch sm_87",
        "WARPSMITH_LIBDEVICE=none --crate . --math libdevice",
        "WARPSMITH_LIBDEVICE=absent --crate .",
        "WARPSMITH_LIBDEVICE=Cargo.toml --crate .",
        "WARPSMITH_PTXAS=none --crate . --emit sass",
        "WARPSMITH_PTX=none --crate .",
        "WARPSMITH_PTX=some --crate .",
        "WARPSMITH_RUST=absent --crate .",
        "PATH= RUSTC= RUSTUP_AUTO_INSTALL=0 --crate .",
    ];
    let transcript = lines.map(|line| {
        let mut command = Command::new(USER);
        command.current_dir(&kernels.folder).arg("build-ptx");
        for word in line.split(' ') {
            match word.split_once('=') {
                Some((name, value)) => command.env(name, value),
                None => command.arg(word),
            };
        }
        format!("$ {line}\n{}\n", kernels.refusal(&mut command))
    });
    assert_text("arguments", &transcript.join("\n"));
}

#[test]
fn an_untested_rust_is_refused() {
    let kernels = Scratch::new(&kernel_writing("1"));
    let real = Toolchain::obtain().unwrap().root.join("bin/rustc");
    for (edit, cause) in [
        ("s/^release: .*/release: 1.99.0/", "has not been tested with Rust 1.99.0"),
        (
            "s/^release: .*/release: 1.94.0/; s/^LLVM version: .*/LLVM version: 21.1.8/",
            "has LLVM 21",
        ),
    ] {
        kernels.write("other/bin/rustc", &format!("#!/bin/sh\n{real:?} \"$@\" | sed '{edit}'"));
        fs::set_permissions(kernels.folder.join("other/bin/rustc"), Permissions::from_mode(0o755))
            .unwrap();
        let message =
            kernels.refusal(kernels.command().env("WARPSMITH_RUST", kernels.folder.join("other")));
        assert!(message.contains(cause) && message.contains("unset it"), "{message}");
    }
}

#[test]
fn missing_rust_sources() {
    // The pinned toolchain without its sources, and no rustup or conda to fetch them.
    let (kernels, real) = (Scratch::new(&kernel_writing("1")), Toolchain::obtain().unwrap().root);
    let (root, real_rustc) = (kernels.folder.join("toolchain"), real.join("bin/rustc"));
    let script = format!(
        "#!/bin/sh\n[ \"$*\" = '--print sysroot' ] && echo {root:?} || exec {real_rustc:?} \"$@\""
    );
    kernels.write("toolchain/bin/rustc", &script);
    fs::set_permissions(root.join("bin/rustc"), Permissions::from_mode(0o755)).unwrap();
    symlink(real.join("bin/cargo"), root.join("bin/cargo")).unwrap();

    let mut command = kernels.command();
    command.env("RUSTC", root.join("bin/rustc")).env("PATH", "").env_remove("RUST_SRC_PATH");
    assert_text("no_sources", &kernels.refusal(command.env("WARPSMITH_CACHE_DIR", "cache")));
}

#[test]
fn a_build_script_can_tell_the_errors_apart() {
    use CudaBuilderError::*;

    let kernels = Scratch::new(&kernel_writing("1"));
    let absent = kernels.folder.join("absent");
    let error = CudaBuilder::new(&absent).build().unwrap_err();
    assert!(matches!(&error, CratePathDoesntExist(path) if *path == absent), "{error}");

    let error = kernels.builder().optix(true).build().unwrap_err();
    assert!(matches!(&error, InvalidOption(text) if text.contains("OptiX")), "{error}");

    let error = kernels.builder().copy_to(kernels.folder.join("Cargo.toml/k.ptx")).build();
    let error = error.unwrap_err();
    assert!(matches!(error, FailedToCopyPtxFile(_)), "{error}");
    // What `unwrap` shows.
    assert!(format!("{error:?}").contains("Cargo.toml/k.ptx"), "{error:?}");

    kernels.write("src/lib.rs", &kernel_writing("false"));
    assert!(matches!(kernels.builder().build(), Err(BuildFailed)));
}
