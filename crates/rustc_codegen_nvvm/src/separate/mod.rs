//! Compiles each kernel by itself: in parallel, and only if it is not in the cache.

mod cache;
pub mod compiled;
mod extract;
mod partition;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use cust_core::abi::marker;
use cust_core::manifest::{Kernel, Manifest};
use rustc_codegen_nvvm::Request;
use xxhash_rust::xxh3::xxh3_128;

use self::compiled::Compiled;
use self::extract::{CrateText, Extract, LOCATION_PREFIX};
use self::partition::Group;
use crate::diagnostic::Outcome;
use crate::ir::Module;
use crate::passes::{self, PanicMessage};
use crate::unit::Unit;
use crate::{emit, llvm_thread, write};

/// What the threads need of the crate. LLVM's own objects belong to one thread.
struct Crate<'a> {
    request: &'a Request,
    text: CrateText<'a>,
    manifest: &'a Manifest,
    panic_messages: &'a [PanicMessage],
    /// All else that decides what a group compiles to.
    settings: String,
}

/// Whether the request is for something that shows the passes at work on one module.
fn wants_ir(request: &Request) -> bool {
    request.llvm_ir_file.is_some()
        || request.llvm_bitcode_file.is_some()
        || !request.options.print_after.is_empty()
}

pub fn compile(unit: &Unit, request: &Request) -> Outcome<Vec<Compiled>> {
    let groups = partition::groups(unit, wants_ir(request));
    let locations = extract::hide_locations(&unit.module);
    let text = unit.module.to_string();
    // The builder names this program by a hash of its sources.
    let program = env::current_exe().unwrap_or_default();
    let wants_remarks = request.remarks_file.is_some();
    let source = Crate {
        request,
        text: CrateText::new(&text, locations),
        manifest: &unit.manifest,
        panic_messages: &unit.panic_messages,
        settings: format!("{:?}", (program, &request.options, &unit.panic_messages, wants_remarks)),
    };
    let results = in_parallel(&groups, |group| source.find_or_compile(group));
    cache::prune(&request.cache_dir);

    let failed = groups.iter().zip(&results).filter(|(_, result)| result.is_err());
    let roots: Vec<_> = failed.flat_map(|(group, _)| group.roots.clone()).collect();
    if results.iter().filter(|result| result.is_err()).count() > 1 {
        // Together, so that an error in code that they share is reported once.
        let group = Group { with_state: roots.clone(), roots };
        source.compile(&group, source.extract(&group))?;
    }
    results.into_iter().collect()
}

fn in_parallel<T: Send>(groups: &[Group], work: impl Fn(&Group) -> T + Sync) -> Vec<T> {
    let (next, cores) =
        (AtomicUsize::new(0), thread::available_parallelism().map_or(1, Into::into));
    let run = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indices.map_while(|index| Some((index, work(groups.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..cores.min(groups.len())).map(|_| llvm_thread(scope, run)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a pass crashed")).collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

impl Crate<'_> {
    fn extract(&self, group: &Group) -> Extract {
        let called_late = [marker::REPORT_SITE, marker::POLL].map(String::from);
        self.text.extract(&[&group.roots[..], &called_late].concat())
    }

    fn manifest_of(&self, group: &Group) -> Manifest {
        let kernels = self.manifest.kernels.iter().filter(|it| group.roots.contains(&it.name));
        let described =
            |it: &Kernel| Kernel { has_state: group.with_state.contains(&it.name), ..it.clone() };
        Manifest { kernels: kernels.map(described).collect(), ..Manifest::new(self.manifest.math) }
    }

    fn find_or_compile(&self, group: &Group) -> Outcome<Compiled> {
        let extract = self.extract(group);
        if wants_ir(self.request) {
            return self.compile(group, extract);
        }
        let key = format!("{:?}", (&self.settings, self.manifest_of(group), extract.hash));
        let file = self.request.cache_dir.join(format!("{:032x}", xxh3_128(key.as_bytes())));
        let target = &self.request.options.target;
        if let Some(found) = cache::read(&file).and_then(|it| it.moved_to(&extract.lines, target)) {
            return Ok(found);
        }
        self.compile(group, extract).inspect(|compiled| _ = cache::write(&file, compiled))
    }

    fn compile(&self, group: &Group, Extract { text, lines, .. }: Extract) -> Outcome<Compiled> {
        let Request { crate_name, options, remarks_file, .. } = self.request;
        let mut unit = Unit::new(crate_name, options.clone(), self.manifest.math);
        unit.module = Module::from_text(&text, &unit.machine);
        unit.manifest = self.manifest_of(group);
        unit.panic_messages = self.panic_messages.to_vec();
        unit.remarks = remarks_file.as_ref().map(|_| Vec::new());
        passes::prepare(&mut unit)?;

        let is_one_kernel = group.roots.len() == 1 && unit.typed_kernels().len() == 1;
        let mut unchecked = (options.optimize && is_one_kernel && group.with_state.is_empty())
            .then(|| unit.unchecked_copy());
        passes::finish(&mut unit)?;
        // Without it, the launcher starts the named entry.
        unchecked.take_if(|unit| passes::finish(unit).is_err());
        self.write_ir(&unit.module)?;

        let is_location = |name: String| name.starts_with(LOCATION_PREFIX);
        let has_location =
            |it: &Unit| it.module.variables().iter().any(|it| is_location(it.name()));
        let mut compiled = Compiled {
            has_locations: has_location(&unit) || unchecked.as_ref().is_some_and(has_location),
            named: emit::ptx(&unit, &group.roots[0])?,
            unchecked: unchecked.as_ref().map(|it| emit::ptx(it, &group.roots[0])).transpose()?,
            embedded: Vec::new(),
            warnings: unit.warnings.iter().map(|it| (it.identity(), it.to_string())).collect(),
            remarks: unchecked.unwrap_or(unit).remarks.unwrap_or_default(),
            lines,
        };
        compiled.compress(&options.target);
        Ok(compiled)
    }

    fn write_ir(&self, module: &Module) -> Outcome {
        if let Some(path) = &self.request.llvm_ir_file {
            write(path, module.to_string().as_bytes())?;
        }
        self.request.llvm_bitcode_file.iter().try_for_each(|path| write(path, &module.to_bitcode()))
    }
}
