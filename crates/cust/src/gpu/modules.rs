//! A `Gpu`'s modules, each of which is loaded when it is first needed.

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::sync::Arc;

use cust_core::embedded::{Embedded, NO_PTX, Role};

use super::streams::State;
use super::{Gpu, Result};
use crate::core::module::Module;
use crate::core::module::embedded::{Build, load_part};
use crate::core::unordered;
use crate::error::{CudaError, ErrorReport};

#[derive(Default)]
pub struct Modules {
    /// In the order in which to look for a kernel. An unchecked entry comes before the named one.
    pub all: Vec<Slot>,
    /// A panic record names its module by the index here.
    pub loaded: Vec<Arc<Module>>,
    /// The fingerprints of the kernels that reach a mutable static.
    pub with_state: HashSet<[u64; 2]>,
}

pub struct Slot {
    /// The fingerprints of source and layout, of each typed kernel by its name.
    pub kernels: Vec<(String, [u64; 2])>,
    pub content: Content,
}

pub enum Content {
    /// With what `Gpu::set` has given it so far: the offset and the bytes, by symbol.
    Waiting(Box<Embedded>, HashMap<CString, (usize, Vec<MaybeUninit<u8>>)>),
    Loaded(Arc<Module>),
}

impl Modules {
    pub fn add_parts(&mut self, mut parts: Vec<Embedded>) {
        self.with_state.extend(parts.iter().flat_map(|part| &part.header.with_state));
        parts.sort_by_key(|part| part.header.role != Role::Unchecked);
        self.all.extend(parts.into_iter().map(|part| Slot {
            kernels: part.header.kernels.clone(),
            content: Content::Waiting(part.into(), HashMap::new()),
        }));
    }

    /// The indices of the slots that have a kernel with these fingerprints.
    pub fn holding(&self, key: [u64; 2]) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(move |&slot| self.all[slot].kernels.iter().any(|it| it.1 == key))
    }
}

impl State {
    /// A stream must have been opened.
    pub fn add_module(&mut self, module: Module) -> Result {
        let Some(manifest) = module.manifest() else {
            let detail =
                "it has no manifest, so it was not built by Warpsmith; use `Module` and `launch!`";
            return Err(ErrorReport::new(CudaError::InvalidPtx, "loading PTX for safe launches")
                .with(detail));
        };
        let typed = manifest.kernels.iter().filter_map(|it| Some((it.name.clone(), it.typed?)));
        let kernels = typed.map(|(name, it)| (name, [it.source, it.layout])).collect();
        self.modules.with_state.extend(manifest.with_state());
        let content = Content::Loaded(self.connect(module)?);
        self.modules.all.push(Slot { kernels, content });
        Ok(())
    }

    fn connect(&mut self, module: Module) -> Result<Arc<Module>> {
        self.streams[0].panics.record.connect(&module, self.modules.loaded.len())?;
        module.context().monitor().leave_panics_to_owner(module.as_raw());
        let module = Arc::new(module);
        self.modules.loaded.push(module.clone());
        Ok(module)
    }

    pub fn module(&mut self, slot: usize) -> Result<Arc<Module>> {
        let (part, constants) = match &self.modules.all[slot].content {
            Content::Loaded(module) => return Ok(module.clone()),
            Content::Waiting(part, constants) => (part, constants),
        };
        let context = self.streams[0].stream.context().clone();
        let module = unordered::beside_capture(&context, || {
            let module = load_part(part)?;
            for (symbol, (offset, value)) in constants {
                let (start, bytes) = module.find_static(symbol)?;
                let (to, len) =
                    (start + *offset as u64, value.len().min(bytes.saturating_sub(*offset)));
                // SAFETY: within the static, and the module has not run yet.
                unsafe { unordered::write(&*context.enter()?, to, value.as_ptr().cast(), len)? };
            }
            Ok(module)
        })?;
        let module = unordered::beside_capture(&context, || self.connect(module))?;
        self.modules.all[slot].content = Content::Loaded(module.clone());
        Ok(module)
    }
}

impl Gpu {
    /// Adds another kernel crate's PTX, whose kernels can then use the same buffers.
    pub fn load(&self, ptx: &str) -> Result {
        if let Some(cause) = ptx.strip_prefix(NO_PTX) {
            let report = ErrorReport::new(CudaError::InvalidPtx, "loading PTX").with(cause.trim());
            let way_out = "without PTX, safe kernels run with WARPSMITH_DEVICE=cpu";
            return if self.device().is_cpu() { Ok(()) } else { Err(report.with(way_out)) };
        }
        let build = Build::best(&self.shared.context, ptx)?;
        if build.parts.is_empty() {
            let module = self.shared.in_context(|| build.load_whole(&[]))?;
            return self.shared.lock().add_module(module);
        }
        self.shared.lock().modules.add_parts(build.parts);
        Ok(())
    }

    /// Has the driver compile and load every kernel now, and not at its first launch. Call it before
    /// a loop that must keep time.
    ///
    /// `cuda_algorithms` loads its own kernels at the first call that needs each.
    pub fn preload(&self) -> Result {
        let slots = self.shared.lock().modules.all.len();
        (0..slots).try_for_each(|slot| {
            let module = self.shared.lock().module(slot)?;
            let kernels = module.manifest().into_iter().flat_map(|manifest| &manifest.kernels);
            let mut typed = kernels.filter(|kernel| kernel.typed.is_some());
            typed.try_for_each(|kernel| module.function(&kernel.name).map(drop))
        })
    }
}
