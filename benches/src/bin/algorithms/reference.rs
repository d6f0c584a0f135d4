//! Builds and calls the other side: `nvidia.cu` and `torch.cpp`, which export the same functions.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cust::Gpu;
use libloading::Library;

type Prepare =
    unsafe extern "C" fn(*const c_char, *const usize, *const u64, *mut c_void, *mut usize) -> i32;

pub struct Reference {
    prepare: Prepare,
    run: unsafe extern "C" fn() -> i32,
    finish: unsafe extern "C" fn() -> i32,
}

impl Reference {
    /// CUB, cuBLAS, cuFFT, cuRAND and cuSPARSE. `None` if there is no nvcc.
    pub fn nvidia(gpu: &Gpu, folder: &Path) -> Result<Option<Self>> {
        const SOURCE: &str = include_str!("../../../cuda/nvidia.cu");
        Self::build(gpu, SOURCE, "-lcublas -lcufft -lcurand -lcusparse", &folder.join("nvidia.so"))
    }

    /// `None` if there is no nvcc, or `python3` has no PyTorch.
    pub fn torch(gpu: &Gpu, folder: &Path) -> Result<Option<Self>> {
        const SOURCE: &str = include_str!("../../../cuda/torch.cpp");
        const FIND: &str = "import importlib.util as it; print(it.find_spec('torch').submodule_search_locations[0])";
        let found = Command::new("python3")
            .args(["-c", FIND])
            .output()
            .ok()
            .filter(|it| it.status.success());
        let Some(found) = found else { return Ok(None) };
        let torch = std::str::from_utf8(&found.stdout)?.trim();
        let flags = format!(
            "-x c++ -std=c++20 -I{torch}/include -L{torch}/lib -Xlinker -rpath={torch}/lib,--no-as-needed \
             -ltorch_cuda -ltorch_cpu -lc10_cuda -lc10"
        );
        Self::build(gpu, SOURCE, &flags, &folder.join("torch.so"))
    }

    /// Builds `file`, unless it exists.
    fn build(gpu: &Gpu, source: &str, flags: &str, file: &Path) -> Result<Option<Self>> {
        if !file.exists() {
            let flags = format!("--shared -Xcompiler -fPIC {flags}");
            let Some(folder) = benches::nvcc(gpu.device(), source, &flags, "built.so")? else {
                return Ok(None);
            };
            std::fs::copy(folder.path().join("built.so"), file)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        // SAFETY: it is built from a source with these signatures. It is never unloaded, since its
        // libraries hold on to the context.
        unsafe {
            let library = Library::new(std::path::absolute(file)?);
            let library: &Library = Box::leak(
                library.with_context(|| format!("cannot load {}", file.display()))?.into(),
            );
            let (run, finish) = (*library.get(b"run")?, *library.get(b"finish")?);
            Ok(Some(Self { prepare: *library.get(b"prepare")?, run, finish }))
        }
    }

    /// Sets up a case, and gives the bytes of its scratch memory if the library reports them.
    ///
    /// # Safety
    ///
    /// `data` must be the case's buffers, of those sizes, and live until `finish`.
    pub unsafe fn prepare(
        &self,
        gpu: &Gpu,
        name: &str,
        size: &[usize],
        data: &[u64],
    ) -> Result<Option<usize>> {
        let (name, stream, mut bytes) =
            (CString::new(name)?, gpu.stream().as_inner().cast(), usize::MAX);
        // SAFETY: the caller's promise.
        check(unsafe {
            (self.prepare)(name.as_ptr(), size.as_ptr(), data.as_ptr(), stream, &mut bytes)
        })?;
        Ok((bytes != usize::MAX).then_some(bytes))
    }

    /// Queues the prepared case.
    pub fn run(&self) -> Result<()> {
        // SAFETY: `prepare`'s caller keeps the buffers.
        check(unsafe { (self.run)() })
    }

    /// Leaves the result in the case's buffer, and frees what the case holds.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: as above.
        check(unsafe { (self.finish)() })
    }
}

fn check(code: i32) -> Result<()> {
    ensure!(code == 0, "the other library failed with the code {code}");
    Ok(())
}
