//! The per-user cache, and writing files so that concurrent builds never see a partly written one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use cust_core::toolkit::path_setting;

use crate::error::{CudaBuilderError, Result, cannot};

/// An environment variable, unless it is empty.
pub fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Where the back end, the device's `core` and fetched tools are kept.
pub fn cache_dir() -> Result<PathBuf> {
    cust_core::toolkit::cache_dir().ok_or_else(no_home)
}

pub fn no_home() -> CudaBuilderError {
    CudaBuilderError::Environment(
        "there is no home folder for the cache; set WARPSMITH_CACHE_DIR".into(),
    )
}

/// Replaces an error in filling the cache if its disk is nearly full, since the tools that fail then
/// blame anything but the disk.
pub fn blame_full_disk(error: CudaBuilderError) -> CudaBuilderError {
    const NEEDED_MIB: u64 = 400;
    let Ok(folder) = cache_dir() else { return error };
    match folder.ancestors().find_map(free_bytes).map(|free| free >> 20) {
        Some(free @ ..NEEDED_MIB) => CudaBuilderError::Environment(format!(
            "cannot fill the cache {}: its disk has {free} MiB free, and a first build needs \
             {NEEDED_MIB}; make room, or set WARPSMITH_CACHE_DIR to a folder on another disk",
            folder.display()
        )),
        _ => error,
    }
}

#[cfg(unix)]
fn free_bytes(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}

/// Creates `folder` and waits for its lock, which lasts until the file is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    let path = folder.join(".warpsmith-lock");
    let file = File::create(&path).map_err(cannot("create", &path))?;
    if file.try_lock().is_err() {
        eprintln!("Blocking waiting for another build in {}", folder.display());
        file.lock().map_err(cannot("lock", &path))?;
    }
    Ok(file)
}

pub fn fingerprint(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Replaces the content of `path` atomically. A file that already has this content is left
/// untouched.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        // A pipe or a device must be written to, not replaced.
        return fs::write(path, content);
    }
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    // Unlike a temporary file, it gets the usual permissions.
    let mut staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    staged.write_all(content)?;
    staged.persist(&path)?;
    Ok(())
}
