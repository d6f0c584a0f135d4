//! Talking to cargo when the builder runs inside a build script.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::cache::{path_setting, setting};
use crate::nvidia::ROOT_SETTINGS;

const SETTINGS: [&str; 11] = [
    "WARPSMITH_PTX",
    "WARPSMITH_RUST",
    "WARPSMITH_ARCH",
    "WARPSMITH_MAX_PTX",
    "WARPSMITH_LIBDEVICE",
    "WARPSMITH_PTXAS",
    "WARPSMITH_TOOLS_DIR",
    "WARPSMITH_CACHE_DIR",
    "WARPSMITH_SKIP_PASSES",
    "WARPSMITH_PRINT_AFTER",
    "WARPSMITH_VERIFY_EACH",
];

pub struct BuildScript {
    out_dir: PathBuf,
}

impl BuildScript {
    pub fn current() -> Option<Self> {
        // Cargo also gives OUT_DIR to the programs and tests that it runs, but not NUM_JOBS.
        setting("NUM_JOBS")?;
        let script = Self { out_dir: path_setting("OUT_DIR")? };
        SETTINGS
            .iter()
            .chain(&ROOT_SETTINGS)
            .for_each(|name| println!("cargo:rerun-if-env-changed={name}"));
        Some(script)
    }

    /// The outer build's target folder, so that all its profiles and packages share one device build.
    pub fn target_dir(&self) -> PathBuf {
        // OUT_DIR is TARGET[/TRIPLE]/PROFILE/build/PACKAGE/out.
        let Some(above_profile) = self.out_dir.ancestors().nth(4) else {
            return self.out_dir.clone();
        };
        let is_triple = above_profile.file_name().map(Into::into) == setting("TARGET");
        above_profile.parent().filter(|_| is_triple).unwrap_or(above_profile).to_owned()
    }

    pub fn watch(&self, path: &Path) {
        println!("cargo:rerun-if-changed={}", path.display());
    }

    /// Watches a file that this run wrote, and backdates it so that cargo does not count that write
    /// as a change.
    pub fn watch_output(&self, path: &Path) {
        let started = self
            .out_dir
            .with_file_name("invoked.timestamp")
            .metadata()
            .and_then(|stamp| stamp.modified());
        if started.and_then(|time| File::open(path)?.set_modified(time)).is_ok() {
            self.watch(path);
        }
    }
}
