//! Pulls what the kernels need out of the crate's archive, one function at a time.
//!
//! Every definition is marked "link only if referenced", so that a build reads the few bodies
//! that it uses and not all of `core` and libdevice.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cust_core::abi::RESERVED_PREFIX;
use object::read::archive::ArchiveFile;

use crate::diagnostic::{Diagnostic, Outcome};
use crate::ir::{Linkage, Module};
use crate::unit::Unit;

/// Callers come before callees, so that each member is read about once.
const SYSROOT_CRATES: [&str; 3] = ["alloc-", "core-", "compiler_builtins-"];
pub const LIBDEVICE_PREFIX: &str = "__nv_";

struct Member<'a> {
    name: String,
    bitcode: &'a [u8],
}

pub struct Linker<'a> {
    members: Vec<Member<'a>>,
    /// Each symbol's index in `members`.
    definitions: HashMap<String, usize>,
    libdevice: Option<usize>,
    /// Symbols to link although nothing refers to them: kernels and other exported items.
    roots: BTreeSet<String>,
    /// What was asked for and not delivered, so that we do not ask for ever.
    missing: BTreeSet<String>,
}

impl<'a> Linker<'a> {
    pub fn new(archive: &'a [u8], libdevice: Option<&'a [u8]>) -> Outcome<Self> {
        let mut contents = read_archive(archive)
            .map_err(|error| Diagnostic::new(format!("rustc's archive is unreadable: {error}")))?;
        let sysroot_rank = |member: &Member| {
            SYSROOT_CRATES.iter().position(|prefix| member.name.starts_with(prefix))
        };
        contents.sort_by_key(|(member, _)| sysroot_rank(member));

        let (mut members, mut definitions) = (Vec::new(), HashMap::new());
        let mut roots = BTreeSet::new();
        for (index, (member, symbols)) in contents.into_iter().enumerate() {
            for symbol in symbols {
                let exported = sysroot_rank(&member).is_none() && is_exported(&symbol);
                if exported && !roots.insert(symbol.clone()) {
                    let error = Diagnostic::new(format!("two crates export the symbol `{symbol}`"));
                    return Err(error.help("rename one, or remove its `no_mangle`").into());
                }
                definitions.entry(symbol).or_insert(index);
            }
            members.push(member);
        }
        let libdevice = libdevice.map(|bitcode| {
            members.push(Member { name: "libdevice".into(), bitcode });
            members.len() - 1
        });
        Ok(Self { members, definitions, libdevice, roots, missing: BTreeSet::new() })
    }

    fn member_defining(&self, symbol: &str) -> Option<usize> {
        let in_libdevice = || self.libdevice.filter(|_| symbol.starts_with(LIBDEVICE_PREFIX));
        self.definitions.get(symbol).copied().or_else(in_libdevice)
    }

    /// Links from the first member that defines something wanted. Returns whether there was one.
    pub fn link_next(&mut self, unit: &Unit) -> Outcome<bool> {
        let undefined = || {
            let symbols = unit.module.symbols().into_iter();
            symbols.filter(|symbol| symbol.is_declaration()).map(|symbol| symbol.name())
        };
        let wanted: Vec<_> = (undefined().chain(self.roots.iter().cloned()))
            .filter(|symbol| !self.missing.contains(symbol))
            .filter_map(|symbol| Some((self.member_defining(&symbol)?, symbol)))
            .collect();
        let Some(index) = wanted.iter().map(|(index, _)| *index).min() else {
            return Ok(false);
        };
        let member = &self.members[index];
        let unreadable = || Diagnostic::new(format!("cannot link the bitcode of {}", member.name));
        let source =
            Module::from_bitcode_lazily(member.bitcode, &unit.machine).ok_or_else(unreadable)?;
        for (number, symbol) in source.symbols().into_iter().enumerate() {
            if symbol.is_declaration() {
                continue;
            } else if symbol.is_intrinsic() {
                // `llvm.used`, which would keep every `#[used]` static alive.
                symbol.erase();
                continue;
            } else if symbol.is_local() {
                // A name of its own makes a second visit to this member find the first one's copy.
                symbol.set_name(&format!("{}.{index}.{number}", symbol.name()));
            }
            let is_root = self.roots.remove(&symbol.name());
            symbol.set_linkage(match is_root {
                true => Linkage::LLVMExternalLinkage,
                false => Linkage::LLVMLinkOnceODRLinkage,
            });
        }
        if !unit.module.link(source) {
            return Err(unreadable().into());
        }
        let still_undefined: BTreeSet<_> = undefined().chain(self.roots.iter().cloned()).collect();
        let asked = wanted.into_iter().filter(|(member, _)| *member == index).map(|(_, name)| name);
        self.missing.extend(asked.filter(|symbol| still_undefined.contains(symbol)));
        Ok(true)
    }
}

fn is_exported(symbol: &str) -> bool {
    !symbol.starts_with(RESERVED_PREFIX)
        && !symbol.starts_with("__rustc_")
        && rustc_demangle::try_demangle(symbol).is_err()
}

/// The members that define symbols, in the archive's order.
fn read_archive(bytes: &[u8]) -> object::Result<Vec<(Member<'_>, Vec<String>)>> {
    let archive = ArchiveFile::parse(bytes)?;
    let mut by_offset: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for symbol in archive.symbols()?.into_iter().flatten() {
        let symbol = symbol?;
        let name = String::from_utf8_lossy(symbol.name()).into_owned();
        by_offset.entry(symbol.offset().0).or_default().push(name);
    }
    let read_member = |(offset, symbols)| {
        let member = archive.member(object::read::archive::ArchiveOffset(offset))?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        Ok((Member { name, bitcode: member.data(bytes)? }, symbols))
    };
    by_offset.into_iter().map(read_member).collect()
}
