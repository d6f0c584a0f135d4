//! Finds the kernel in the loaded PTX that was built from the same source as a call.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cust_core::expression::Expression;
use cust_core::manifest::{self, TypedKernel};
use cust_core::typed::{Arguments, Fingerprint, Signature};

use super::Result;
use super::modules::Content;
use super::panics::Reports;
use super::shared_memory::DynamicShared;
use super::streams::State;
use crate::core::function::BlockSize;
use crate::core::module::Module;
use crate::core::unordered::beside_capture;
use crate::error::{CudaError, ErrorReport};

const REBUILD: &str = "build the PTX and the host from the same kernel crate, as a `build.rs` does";

#[derive(Default)]
pub struct Kernels {
    /// By the fingerprints of source and layout.
    launched: HashMap<[u64; 2], Arc<Kernel>>,
    /// Of the modules' code, by slot.
    hashes: HashMap<usize, Fingerprint>,
}

pub struct Kernel {
    /// What a launch starts, unless it fails the precondition.
    pub entry: Arc<Entry>,
    pub fallback: Option<Fallback>,
    pub rank: u32,
    /// How many blocks the device runs at once.
    pub resident_blocks: usize,
    /// Whether a grid of any size may have more blocks than that.
    pub prefers_short_threads: bool,
}

/// The named entry behind an unchecked one.
pub struct Fallback {
    pub precondition: Expression,
    pub entry: OnceLock<Arc<Entry>>,
    key: [u64; 2],
    /// The slot of the unchecked entry.
    after: usize,
}

pub enum Code {
    Module(Arc<Module>),
    #[cfg(feature = "cpu")]
    Native(super::cpu::NativeKernel),
}

pub struct Entry {
    pub code: Code,
    pub name: String,
    pub block: BlockSize,
    pub shared: DynamicShared,
    pub reports: Reports,
    /// Of the kernel's own source and its layout.
    pub key: [u64; 2],
    /// Of the module's code, which includes all that the kernel calls.
    pub hash: Option<Fingerprint>,
}

pub fn key(signature: Signature, instance: Fingerprint) -> [u64; 2] {
    [signature.source.and(instance).0, signature.layout.0]
}

impl State {
    pub fn find_kernel(
        &mut self,
        signature: Signature,
        instance: Fingerprint,
        arguments: &dyn Arguments,
    ) -> Result<Arc<Kernel>> {
        let key = key(signature, instance);
        if let Some(kernel) = self.kernels.launched.get(&key) {
            return Ok(kernel.clone());
        }
        let Some(kernel) = self.search(key, 0, |it| takes(it, arguments))? else {
            let report =
                ErrorReport::new(CudaError::NotFound, &format!("launching `{}`", signature.name));
            return Err(report.with(self.describe_mismatch(signature.name, key[0])?));
        };
        self.kernels.launched.insert(key, kernel.clone());
        Ok(kernel)
    }

    pub fn find_fallback(&mut self, fallback: &Fallback, name: &str) -> Result<Arc<Entry>> {
        let is_named = |it: &manifest::Kernel| it.name == name && it.precondition.is_none();
        let kernel = self.search(fallback.key, fallback.after, is_named)?.ok_or_else(|| {
            ErrorReport::new(CudaError::InvalidPtx, &format!("launching `{name}`"))
                .with("the PTX lacks its entry with checks; rebuild the PTX")
        })?;
        Ok(fallback.entry.get_or_init(|| kernel.entry.clone()).clone())
    }

    /// Lets the kernel with the fingerprints `earlier`, if there is one, serve calls with `key`.
    pub fn substitute(&mut self, key: [u64; 2], earlier: [u64; 2]) -> Result {
        let found = self.search(earlier, 0, |_| true)?;
        self.kernels.launched.extend(found.map(|kernel| (key, kernel)));
        Ok(())
    }

    pub fn has_kernel(&self, key: [u64; 2]) -> bool {
        self.kernels.launched.contains_key(&key) || self.modules.holding(key).next().is_some()
    }

    /// Every module so far must come from `ptx`.
    pub fn hash_modules_of(&mut self, ptx: &str) {
        for slot in 0..self.modules.all.len() {
            if self.hash_module(slot).is_none() {
                self.kernels.hashes.insert(slot, Fingerprint::EMPTY.text(ptx));
            }
        }
    }

    /// An embedded module has its header only until it is loaded.
    fn hash_module(&mut self, slot: usize) -> Option<Fingerprint> {
        if let Content::Waiting(part, _) = &self.modules.all[slot].content {
            let hash = Fingerprint::EMPTY.text(&part.header.hash).text(&part.header.target);
            self.kernels.hashes.insert(slot, hash);
        }
        self.kernels.hashes.get(&slot).copied()
    }

    /// Loads the modules that have `key`, from the slot `first` on, until one has a kernel that fits.
    pub fn search(
        &mut self,
        key: [u64; 2],
        first: usize,
        fits: impl Fn(&manifest::Kernel) -> bool,
    ) -> Result<Option<Arc<Kernel>>> {
        for slot in Vec::from_iter(self.modules.holding(key).filter(|&slot| slot >= first)) {
            let (hash, module) = (self.hash_module(slot), self.module(slot)?);
            let found = typed_kernels(&module)
                .find(|(kernel, it)| [it.source, it.layout] == key && fits(kernel));
            if let Some((kernel, typed)) = found {
                let prepared = beside_capture(module.context(), || {
                    prepare(&module, kernel, typed, slot, hash)
                });
                return Ok(Some(Arc::new(prepared?)));
            }
        }
        Ok(None)
    }

    fn describe_mismatch(&mut self, name: &str, source: u64) -> Result<String> {
        let slots = &self.modules.all;
        let has_name = slots.iter().flat_map(|slot| &slot.kernels).any(|it| it.0 == name);
        let slot = slots.iter().position(|slot| slot.kernels.iter().any(|it| it.1[0] == source));
        let module = slot.map(|slot| self.module(slot)).transpose()?;
        let mut kernels = module.iter().flat_map(|module| typed_kernels(module));
        Ok(if let Some((kernel, _)) = kernels.find(|(_, typed)| typed.source == source) {
            let mut params: Vec<_> =
                kernel.params.iter().map(|it| format!("{}: {}", it.name, it.rust_type)).collect();
            params.dedup();
            format!(
                "the PTX and the host disagree on the layout of a type, or on a constant, in ({})\n\
                 give shared structs `#[repr(C)]` and the same fields on both sides, and {REBUILD}",
                params.join(", ")
            )
        } else if has_name {
            format!("the PTX has a kernel of that name, but built from other source\n{REBUILD}")
        } else {
            format!("the PTX has no such safe kernel\n{REBUILD}, or add its PTX with `Gpu::load`")
        })
    }
}

fn typed_kernels(module: &Module) -> impl Iterator<Item = (&manifest::Kernel, TypedKernel)> {
    let kernels = module.manifest().into_iter().flat_map(|manifest| &manifest.kernels);
    kernels.filter_map(|kernel| Some((kernel, kernel.typed?)))
}

/// Whether the entry point starts with these arguments; a reduction has more, and the launch
/// counts them. The fingerprints alone cannot tell, since a slice's is that of an array of
/// five or six.
fn takes(kernel: &manifest::Kernel, arguments: &dyn Arguments) -> bool {
    let (mut params, mut agree) = (kernel.params.iter(), true);
    arguments.describe(&mut |name, size| {
        agree &= params.next().is_some_and(|it| it.name == name && it.size as usize == size);
    });
    agree
}

fn prepare(
    module: &Arc<Module>,
    kernel: &manifest::Kernel,
    typed: TypedKernel,
    slot: usize,
    hash: Option<Fingerprint>,
) -> Result<Kernel> {
    let block = BlockSize::xyz(typed.block[0], typed.block[1], typed.block[2]);
    let reports = match module.reports {
        _ if !typed.survives_panic => Reports::Nowhere,
        it if it.to_streams && typed.can_panic => Reports::ToStream,
        it if it.panics && !it.to_streams => Reports::ToModule,
        _ => Reports::Nowhere,
    };
    let function = module.function(&kernel.name)?;
    let shared = DynamicShared::new(&function, kernel, reports == Reports::ToStream)?;
    let (name, resident) =
        (kernel.name.clone(), function.resident_blocks(block, shared.least as usize)?);
    let key = [typed.source, typed.layout];
    let code = Code::Module(module.clone());
    Ok(Kernel {
        entry: Arc::new(Entry { code, name, block, shared, reports, key, hash }),
        fallback: kernel.precondition.clone().map(|precondition| Fallback {
            precondition,
            entry: OnceLock::new(),
            key,
            after: slot,
        }),
        rank: typed.grid_rank,
        resident_blocks: resident.max(1) as usize,
        prefers_short_threads: false,
    })
}
