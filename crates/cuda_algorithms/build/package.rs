//! Generates a wrapper package around `cuda_algorithms_kernels`. It works wherever the sources came
//! from (a path, git or `.crate` files), and writes nothing beside them.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cuda_builder::tooling::{cache_dir, write_atomically};

use crate::{FAMILIES, FOR_TENSOR_CORES, Result};

const KERNELS: &str = "cuda_algorithms_kernels";
const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// The folder of another of our crates, as a TOML string.
fn sibling(name: &str) -> Result<String> {
    let names = [name.to_owned(), format!("{name}-{}", env!("CARGO_PKG_VERSION"))];
    let found =
        names.map(|name| Path::new(HERE).with_file_name(name)).into_iter().find(|it| it.is_dir());
    let found = found.ok_or_else(|| {
        format!("the crate `{name}` is not beside {HERE}; take both from one place")
    })?;
    Ok(format!("\"{}\"", found.display().to_string().replace('\\', "\\\\").replace('"', "\\\"")))
}

/// Writes the package in the cache, so that all profiles of the host share one build.
pub fn write() -> Result<PathBuf> {
    let mut manifest = format!(
        "[package]\nname = \"precompiled\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\n{KERNELS} = {{ path = {} }}\n[features]\n",
        sibling(KERNELS)?
    );
    let features = BTreeSet::from_iter(FAMILIES.into_iter().chain(FOR_TENSOR_CORES.map(|it| it.1)));
    manifest.extend(features.iter().map(|it| format!("{it} = [\"{KERNELS}/precompiled-{it}\"]\n")));
    manifest += "[patch.crates-io]\n";
    for name in ["cuda_std", "cuda_std_macros", "cust_core"] {
        manifest += &format!("{name} = {{ path = {} }}\n", sibling(name)?);
    }
    let tested_versions = Path::new(HERE)
        .ancestors()
        .take(3)
        .find_map(|at| std::fs::read(at.join("Cargo.lock")).ok());

    let mut hasher = DefaultHasher::new();
    manifest.hash(&mut hasher);
    let folder = cache_dir()?.join("precompiled").join(format!("{:016x}", hasher.finish()));
    write_atomically(&folder.join("Cargo.toml"), manifest.as_bytes())?;
    write_atomically(&folder.join("lib.rs"), format!("pub use {KERNELS};\n").as_bytes())?;
    // Cargo prunes the lock file to what this package needs.
    if let Some(versions) = tested_versions.filter(|_| !folder.join("Cargo.lock").exists()) {
        write_atomically(&folder.join("Cargo.lock"), &versions)?;
    }
    Ok(folder)
}
