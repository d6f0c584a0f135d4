//! A group's compiled modules, and moving them to other source lines.

use std::collections::HashMap;

use cust_core::embedded::{ConstantInfo, Embedded, Header, Role};
use cust_core::manifest::Manifest;
use rustc_codegen_nvvm::{PtxVersion, Remark, Target};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::extract::SourceLine;

/// One PTX module.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ptx {
    pub manifest: Manifest,
    pub version: PtxVersion,
    pub constants: Vec<ConstantInfo>,
    /// Without the manifest.
    pub code: String,
}

#[derive(Serialize, Deserialize)]
pub struct Compiled {
    pub named: Ptx,
    pub unchecked: Option<Ptx>,
    /// The same two, compressed.
    pub embedded: Vec<Embedded>,
    /// Each with what identifies it among those of other groups.
    pub warnings: Vec<(String, String)>,
    pub remarks: Vec<Remark>,
    /// Those that it was compiled from.
    pub lines: Vec<SourceLine>,
    /// Whether a `Location` is left in the code or its data.
    pub has_locations: bool,
}

/// The number and the path in a `.file` directive.
pub fn parse_file(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("\t.file\t")?.split_once(' ')
}

/// The file's number in a `.loc` directive, and the rest.
pub fn parse_loc(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("\t.loc\t")?.split_once(' ')
}

impl Ptx {
    pub fn text(&self, crate_name: &str) -> String {
        let title = format!("// Warpsmith {}, crate {crate_name}\n", env!("CARGO_PKG_VERSION"));
        // ptxas refuses other characters even in comments.
        let title = title.replace(|character: char| !character.is_ascii(), "?");
        title + &self.manifest.to_ptx_comment() + &self.code
    }

    pub fn header(&self, role: Role, target: &Target) -> Header {
        let mut hasher = Xxh3::new();
        let code = self.code.lines().filter(|it| parse_loc(it).or(parse_file(it)).is_none());
        code.for_each(|line| hasher.update(line.as_bytes()));
        let kernels = self.manifest.kernels.iter().filter(|_| role != Role::Crate);
        let typed = kernels.filter_map(|it| Some((it.name.clone(), it.typed?)));
        Header {
            role,
            target: target.name.clone(),
            version: self.version.to_string(),
            hash: format!("{:032x}", hasher.digest128()),
            kernels: typed.map(|(name, it)| (name, [it.source, it.layout])).collect(),
            constants: self.constants.clone(),
            with_state: self.manifest.with_state().collect(),
        }
    }

    fn move_lines(&mut self, moves: &HashMap<(&str, u32), u32>) -> Option<()> {
        for location in self.manifest.panic_sites.iter_mut().flat_map(|site| &mut site.location) {
            location.line = *moves.get(&(&location.file, location.line))?;
        }
        // `.file` has the whole path, and rustc's name may be only its end.
        let name_of = |(number, path): (_, &str)| {
            let names = moves.keys().map(|&(name, _)| name);
            let names = names.filter(|name| path.trim_end_matches('"').ends_with(name));
            Some((number, names.max_by_key(|name| name.len())?))
        };
        let files: HashMap<_, _> =
            self.code.lines().filter_map(parse_file).filter_map(name_of).collect();
        let mut moved = String::with_capacity(self.code.len());
        for line in self.code.lines() {
            match parse_loc(line) {
                Some((file, rest)) if !rest.starts_with("0 ") => {
                    let (old, rest) = rest.split_once(' ')?;
                    let new = moves.get(&(files.get(file)?, old.parse().ok()?))?;
                    moved += &format!("\t.loc\t{file} {new} {rest}\n");
                }
                _ => moved.extend([line, "\n"]),
            }
        }
        self.code = moved;
        Some(())
    }
}

impl Compiled {
    pub fn compress(&mut self, target: &Target) {
        let modules =
            [(Role::Named, Some(&self.named)), (Role::Unchecked, self.unchecked.as_ref())];
        let embed = |(role, ptx): (_, Option<&Ptx>)| {
            let text = ptx?.manifest.to_ptx_comment() + &ptx?.code;
            Some(Embedded::new(ptx?.header(role, target), Some(&text)))
        };
        self.embedded = modules.into_iter().filter_map(embed).collect();
    }

    /// The same code for the same source at other `lines`. `None` if only compiling it again can tell.
    pub fn moved_to(mut self, lines: &[SourceLine], target: &Target) -> Option<Self> {
        if self.lines == lines {
            return Some(self);
        } else if self.has_locations || !self.warnings.is_empty() || !self.remarks.is_empty() {
            return None;
        }
        let mut moves = HashMap::new();
        for ((file, old), (_, new)) in self.lines.iter().zip(lines) {
            (*moves.entry((file.as_str(), *old)).or_insert(*new) == *new).then_some(())?;
        }
        self.named.move_lines(&moves)?;
        self.unchecked.iter_mut().try_for_each(|ptx| ptx.move_lines(&moves))?;
        self.compress(target);
        Some(self)
    }
}
