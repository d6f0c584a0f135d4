//! Links the program against the LLVM inside the Rust toolchain that builds it.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_PROGRAM").is_none() {
        return;
    }
    match toolchain_llvm() {
        Some(library) => {
            let folder = library.parent().expect("a file has a folder");
            println!("cargo::rustc-link-arg={}", library.display());
            println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
        }
        None => println!(
            "cargo::error=this Rust toolchain has no libLLVM 22 of its own; install the official \
             one with `rustup toolchain install 1.95.0`"
        ),
    }
}

fn toolchain_llvm() -> Option<PathBuf> {
    let sysroot = Command::new(env::var_os("RUSTC")?).args(["--print", "sysroot"]).output().ok()?;
    let folder = PathBuf::from(String::from_utf8(sysroot.stdout).ok()?.trim_end()).join("lib");
    let mut files = fs::read_dir(folder).ok()?.flatten();
    files
        .find(|file| file.file_name().to_string_lossy().starts_with("libLLVM.so.22"))
        .map(|file| file.path())
}
