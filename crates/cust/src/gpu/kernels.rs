//! Finds the kernel in the loaded PTX that was built from the same source as a call.

use std::collections::HashMap;
use std::sync::Arc;

use cust_core::manifest::{self, SafeKernel};
use cust_core::safe::{Fingerprint, Signature};

use super::Result;
use crate::error::{CudaError, ErrorReport, as_report};
use crate::function::BlockSize;
use crate::module::Module;

const REBUILD: &str = "build the PTX and the host from the same kernel crate, as a `build.rs` does";

#[derive(Default)]
pub struct Kernels {
    pub modules: Vec<Arc<Module>>,
    /// By the fingerprints of source and layout.
    found: HashMap<[u64; 2], Arc<Kernel>>,
}

pub struct Kernel {
    pub module: Arc<Module>,
    pub name: String,
    pub block: BlockSize,
    pub is_2d: bool,
    pub shared_bytes: u32,
    /// How many blocks the device runs at once.
    pub resident_blocks: usize,
}

pub fn key(signature: Signature, instance: Fingerprint) -> [u64; 2] {
    [signature.source.and(instance).0, signature.layout.0]
}

impl Kernels {
    pub fn add(&mut self, module: Module) -> Result {
        if module.manifest().is_none() {
            let detail =
                "it has no manifest, so it was not built by Warpsmith; use `Module` and `launch!`";
            return Err(ErrorReport::new(CudaError::InvalidPtx, "loading PTX for safe launches")
                .with(detail));
        }
        module.context().watch().leave_panics_to_owner(module.as_raw());
        self.modules.push(Arc::new(module));
        Ok(())
    }

    pub fn find(&mut self, signature: Signature, instance: Fingerprint) -> Result<Arc<Kernel>> {
        let key = key(signature, instance);
        if let Some(kernel) = self.found.get(&key) {
            return Ok(kernel.clone());
        }
        let kernel = Arc::new(self.prepare(signature.name, key)?);
        self.found.insert(key, kernel.clone());
        Ok(kernel)
    }

    pub fn has(&self, key: [u64; 2]) -> bool {
        self.found.contains_key(&key) || self.all().any(|(.., it)| [it.source, it.layout] == key)
    }

    fn all(&self) -> impl Iterator<Item = (&Arc<Module>, &manifest::Kernel, SafeKernel)> {
        self.modules.iter().flat_map(|module| {
            let kernels = module.manifest().into_iter().flat_map(|manifest| &manifest.kernels);
            kernels.filter_map(move |kernel| Some((module, kernel, kernel.safe?)))
        })
    }

    fn prepare(&self, name: &str, key: [u64; 2]) -> Result<Kernel> {
        let Some((module, kernel, safe)) =
            self.all().find(|(.., it)| [it.source, it.layout] == key)
        else {
            let report = ErrorReport::new(CudaError::NotFound, &format!("launching `{name}`"));
            return Err(report.with(self.describe_mismatch(name, key[0])));
        };
        let block = BlockSize::xyz(safe.block[0], safe.block[1], safe.block[2]);
        let resident = as_report(|| {
            let function = module.get_function(&kernel.name)?;
            if safe.shared_bytes > 0 {
                function.set_max_dynamic_shared_memory(safe.shared_bytes)?;
            }
            function.max_cooperative_blocks(block, safe.shared_bytes as usize)
        })?;
        Ok(Kernel {
            module: module.clone(),
            name: kernel.name.clone(),
            block,
            is_2d: safe.grid_rank == 2,
            shared_bytes: safe.shared_bytes,
            resident_blocks: resident.max(1) as usize,
        })
    }

    fn describe_mismatch(&self, name: &str, source: u64) -> String {
        if let Some((_, kernel, _)) = self.all().find(|(.., safe)| safe.source == source) {
            let mut params: Vec<_> =
                kernel.params.iter().map(|it| format!("{}: {}", it.name, it.rust_type)).collect();
            params.dedup();
            format!(
                "the PTX and the host disagree on the layout of a type, or on a constant, in ({})\n\
                 give shared structs `#[repr(C)]` and the same fields on both sides, and {REBUILD}",
                params.join(", ")
            )
        } else if self.all().any(|(_, kernel, _)| kernel.name == name) {
            format!("the PTX has a kernel of that name, but built from other source\n{REBUILD}")
        } else {
            format!("the PTX has no such safe kernel\n{REBUILD}, or add its PTX with `Gpu::load`")
        }
    }
}
