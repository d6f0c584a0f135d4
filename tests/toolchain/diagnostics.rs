//! Errors in a kernel crate's code. Each `errors/NAME.rs` is a crate, and `NAME.snap` its errors.

use std::fs;
use std::path::Path;

use crate::scratch::{Scratch, has_tool, kernel_writing};

#[track_caller]
pub fn assert_text(name: &str, text: &str) {
    insta::with_settings!(
        { snapshot_path => "errors", prepend_module_to_snapshot => false, omit_expression => true },
        { insta::assert_snapshot!(name, text) }
    );
}

fn crate_of(name: &str) -> Scratch {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("errors/{name}.rs"));
    Scratch::new(&fs::read_to_string(file).unwrap())
}

/// Without NVIDIA's tools, since the back end must find these by itself.
fn check(name: &str, kernels: &Scratch) {
    let mut command = kernels.command();
    command.env("WARPSMITH_PTXAS", "none").env("WARPSMITH_LIBDEVICE", "none");
    assert_text(name, &kernels.refusal(&mut command));
}

macro_rules! crates_with_errors {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), &crate_of(stringify!($name)));
        }
    )*};
}

crates_with_errors! {
    attributes
    barriers
    casts
    compile_error
    constant_atomic
    entry_points
    exported_constant_atomic
    features
    fragment_rows
    launch_of_a_function
    memory
    no_kernel
    partial_warp
    products
    shared_initial_value
    stack
    statics
    symbols
    system_atomics
    tensor_cores
    tile_arguments
    tile_size
    unknown_intrinsic
    uses_std
}

#[test]
fn a_crate_that_never_names_cuda_std() {
    check("no_cuda_std", &Scratch::new("pub fn answer() -> u32 { 42 }"));
}

/// The error is so long that cargo ends while it is still being parsed.
#[test]
fn cargos_summary_follows_the_errors() {
    let source = format!("compile_error!(\"{}\");\n", "long ".repeat(200_000));
    let kernels = Scratch::new(&(source + &kernel_writing("1")));
    let text = kernels.refusal(&mut kernels.command());
    let last_line = text.lines().last().unwrap();
    assert_eq!(last_line, "error: could not compile `kernels` (lib) due to 1 previous error");
}

#[test]
fn a_dependency_that_uses_std() {
    let kernels = Scratch::new(&kernel_writing("logger::level()"));
    kernels.manifest_ending("logger.path = \"logger\"");
    kernels.library("logger", "pub fn level() -> u32 { std::process::id() + std::process::id() }");
    check("dependency_uses_std", &kernels);
}

#[test]
fn two_crates_that_export_one_name() {
    let export = "#[unsafe(no_mangle)] pub static LEVEL: u32 = 1;\n";
    let kernels = Scratch::new(&(export.to_owned() + &kernel_writing("logger::LEVEL")));
    kernels.manifest_ending("logger.path = \"logger\"");
    kernels.library("logger", export);
    check("exported_twice", &kernels);
}

#[test]
fn assembly_that_ptxas_refuses() {
    if has_tool("ptxas") {
        let kernels = crate_of("bad_assembly");
        assert_text("bad_assembly", &kernels.refusal(&mut kernels.command()));
    }
}
