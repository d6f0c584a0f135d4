//! Finds `libcudadevrt.a`, which kernels that launch kernels must be linked with.

use std::env;
use std::path::PathBuf;

use super::image::LOADING;
use crate::error::{CudaError, CudaResult, refuse};

const FILE_NAME: &str = "libcudadevrt.a";
const VARIABLE: &str = "WARPSMITH_CUDADEVRT";

pub fn read() -> CudaResult<Vec<u8>> {
    let places = places();
    if let Some(library) = places.iter().find_map(|place| std::fs::read(place).ok()) {
        return Ok(library);
    }
    let list: String = places.iter().map(|place| format!("\n  {}", place.display())).collect();
    let detail = format!(
        "its kernels launch kernels, which needs {FILE_NAME} from a CUDA toolkit no newer than the \
         driver. Set {VARIABLE} to that file. These could not be read:{list}"
    );
    refuse(CudaError::FileNotFound, LOADING, detail)
}

fn places() -> Vec<PathBuf> {
    if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return vec![path.into()];
    }
    let arch = env::consts::ARCH;
    let toolkits = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| env::var_os(name).map(PathBuf::from))
        .chain(["/usr/local/cuda".into()]);
    let in_toolkits = toolkits.flat_map(|root| {
        ["lib64", "lib", &format!("targets/{arch}-linux/lib")].map(|folder| root.join(folder))
    });
    let beside_program = env::current_exe().ok().and_then(|path| Some(path.parent()?.to_owned()));
    let debian = PathBuf::from(format!("/usr/lib/{arch}-linux-gnu"));
    let folders = beside_program.into_iter().chain(in_toolkits).chain([debian]);
    folders.map(|folder| folder.join(FILE_NAME)).collect()
}
