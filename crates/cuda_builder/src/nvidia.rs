//! Finds NVIDIA's optional files: libdevice, ptxas and the like.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::cache::{cache_dir, path_setting, setting};
use crate::error::{CudaBuilderError, Result};

/// Variables that name a CUDA toolkit, or an environment that may hold NVIDIA's packages.
pub const ROOT_SETTINGS: [&str; 5] =
    ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV"];
const SYSTEM_ROOTS: [&str; 3] = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/nvidia-cuda-toolkit"];

/// Where `cargo warpsmith setup` puts what it fetches, one folder for each package.
pub fn tools_dir() -> Result<PathBuf> {
    path_setting("WARPSMITH_TOOLS_DIR").map_or_else(|| Ok(cache_dir()?.join("nvidia")), Ok)
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders
}

/// Folders laid out like a toolkit, best first.
fn toolkit_roots() -> Vec<PathBuf> {
    let mut bases = tools_dir().map(|folder| subfolders(&folder)).unwrap_or_default();
    bases.extend(ROOT_SETTINGS.into_iter().filter_map(path_setting));
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path =
        env::split_paths(&path).filter_map(|folder| folder.join("ptxas").canonicalize().ok());
    bases.extend(on_path.filter_map(|ptxas| Some(ptxas.parent()?.parent()?.to_owned())));
    bases.extend(SYSTEM_ROOTS.map(PathBuf::from));
    bases.extend(env::home_dir().map(|home| home.join(".local")));

    let with_wheels = |base: PathBuf| {
        let pythons = subfolders(&base.join("lib")).into_iter();
        let pythons = pythons.filter(|folder| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python3"))
        });
        let sites = pythons.map(|python| python.join("site-packages")).chain([base.clone()]);
        let wheels: Vec<_> = sites.flat_map(|site| subfolders(&site.join("nvidia"))).collect();
        [vec![base], wheels].concat()
    };
    bases.into_iter().flat_map(with_wheels).collect()
}

/// The file that `variable` names (`none` for no file), or else those at `places` in any toolkit.
fn find(variable: &str, places: &[&str]) -> Result<Vec<PathBuf>> {
    if setting(variable).is_some_and(|value| value == "none") {
        return Ok(Vec::new());
    }
    match path_setting(variable) {
        Some(file) if file.is_file() => Ok(vec![file]),
        Some(file) => Err(CudaBuilderError::InvalidOption(format!(
            "{variable} names {}, which is not a file; correct it, unset it, or set it to `none`",
            file.display()
        ))),
        None => {
            let files = toolkit_roots()
                .into_iter()
                .flat_map(|root| places.iter().map(move |place| root.join(place)));
            Ok(files.filter(|file| file.is_file()).collect())
        }
    }
}

pub fn find_libdevice() -> Result<Option<PathBuf>> {
    let places = ["nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"];
    let found = find("WARPSMITH_LIBDEVICE", &places)?.into_iter().next();
    let is_bitcode = |file: &PathBuf| {
        let mut magic = [0; 4];
        File::open(file).and_then(|mut it| it.read_exact(&mut magic)).is_ok()
            && magic == *b"BC\xc0\xde"
    };
    match found {
        Some(file) if !is_bitcode(&file) => Err(CudaBuilderError::InvalidOption(format!(
            "{} is not LLVM bitcode; set WARPSMITH_LIBDEVICE to libdevice.10.bc, or to `none`",
            file.display()
        ))),
        found => Ok(found),
    }
}

/// Every copy of a program such as `ptxas`, since each release knows only some architectures.
pub fn find_programs(name: &str) -> Result<Vec<PathBuf>> {
    find(&format!("WARPSMITH_{}", name.to_uppercase()), &[&format!("bin/{name}")])
}
