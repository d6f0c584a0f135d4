//! Builds and calls `nvidia.cu`.

use std::ffi::{CString, c_char, c_void};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cust::Gpu;
use libloading::Library;

type Prepare =
    unsafe extern "C" fn(*const c_char, *const usize, *const u64, *mut c_void, *mut usize) -> i32;

/// Never unloaded, since its libraries hold on to the context.
pub struct Nvidia(&'static Library);

impl Nvidia {
    /// `None` if there is no nvcc.
    pub fn build(gpu: &Gpu) -> Result<Option<Self>> {
        let (folder, (major, minor)) = (tempfile::tempdir()?, gpu.device().compute_capability()?);
        std::fs::write(folder.path().join("nvidia.cu"), include_str!("nvidia.cu"))?;
        let mut nvcc = Command::new("nvcc");
        nvcc.current_dir(&folder).arg(format!("-arch=sm_{major}{minor}"));
        nvcc.args(
            "-O3 --shared -Xcompiler -fPIC nvidia.cu -lcublas -lcufft -lcusparse -o nvidia.so"
                .split(' '),
        );
        match nvcc.status() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            status => ensure!(status?.success(), "nvcc failed"),
        }
        Self::load(&folder.path().join("nvidia.so")).map(Some)
    }

    pub fn load(file: &Path) -> Result<Self> {
        // SAFETY: it is built from `nvidia.cu`.
        let library = unsafe { Library::new(std::path::absolute(file)?) };
        Ok(Self(Box::leak(
            library.with_context(|| format!("cannot load {}", file.display()))?.into(),
        )))
    }

    /// Sets up a case, and gives the bytes of its working memory.
    ///
    /// # Safety
    ///
    /// `data` must be the case's buffers, of those sizes, and live for each `run`.
    pub unsafe fn prepare(
        &self,
        gpu: &Gpu,
        name: &str,
        size: &[usize],
        data: &[u64],
    ) -> Result<usize> {
        let (name, mut bytes) = (CString::new(name)?, 0);
        // SAFETY: the caller's promise, and the signature is that in `nvidia.cu`.
        let code = unsafe {
            self.0.get::<Prepare>(b"prepare")?(
                name.as_ptr(),
                size.as_ptr(),
                data.as_ptr(),
                gpu.stream().as_inner().cast(),
                &mut bytes,
            )
        };
        ensure!(code == 0, "NVIDIA's library refused it with the code {code}");
        Ok(bytes)
    }

    /// Queues the prepared case.
    pub fn run(&self) -> Result<()> {
        // SAFETY: `prepare`'s caller keeps the buffers.
        let code = unsafe { self.0.get::<unsafe extern "C" fn() -> i32>(b"run")?() };
        ensure!(code == 0, "NVIDIA's library failed with the code {code}");
        Ok(())
    }
}
