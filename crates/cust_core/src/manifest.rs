//! The manifest: what the host needs to know about a module, carried in a PTX comment.
//!
//! `docs/architecture.md` specifies the format. Readers ignore unknown fields, so adding a field
//! with a default keeps the version.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::expression::Expression;
use crate::typed::{Coverage, Form};

/// The newest format that this crate reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;

const LINE_PREFIX: &str = "// warpsmith-manifest ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub math: MathLibrary,
    /// The device heap that the module wants; 0 if it never allocates.
    #[serde(default)]
    pub heap_bytes: u64,
    pub kernels: Vec<Kernel>,
    #[serde(default)]
    pub panic_sites: Vec<PanicSite>,
    /// Whether a thread may wait in a loop for another of its warp, which never ends where warps
    /// run in lockstep.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub waits_within_warps: bool,
}

/// Where `sin`, `exp` and the like came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MathLibrary {
    Libdevice,
    Libm,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// One for each launch argument: two for a slice, none for a zero-sized value.
    pub params: Vec<Param>,
    /// The stack that each thread needs where the driver cannot work it out (recursion, indirect
    /// calls); otherwise 0.
    #[serde(default)]
    pub stack_bytes: u32,
    /// The most threads a block may have, if the kernel declares it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_threads: Option<u32>,
    /// Whether it calls `sync_grid`, which drivers before CUDA 11 do not support.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub syncs_grid: bool,
    /// Whether it reaches a mutable static, of which each loaded module has its own copy.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub has_state: bool,
    /// Absent for a kernel that has no typed launcher.
    #[serde(rename = "safe", default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<TypedKernel>,
    /// Only for an unchecked entry: what a launch must satisfy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precondition: Option<Expression>,
    /// Only if the size of a tile depends on the arguments: each block's dynamic shared memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dynamic_shared_bytes: Option<Expression>,
    /// Only for a typed kernel. Release 0.50.0 did not write it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<Interface>,
}

/// A typed kernel's Rust signature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The function's name, which all instances of a generic kernel share.
    pub function: String,
    pub parameters: Vec<Parameter>,
}

/// One Rust parameter, which may be any number of launch arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub form: Form,
    pub coverage: Coverage,
}

impl Kernel {
    /// Whether it is safe and uses its dynamic shared memory, whose size must then also name its stream.
    pub fn has_dynamic_tiles(&self) -> bool {
        let is_sized = self.dynamic_shared_bytes.is_some();
        self.typed.is_some_and(|it| !it.is_unsafe && (it.shared_bytes > 0 || is_sized))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedKernel {
    /// The only block that it runs with, as x, y and z.
    pub block: [u32; 3],
    /// 1 if the grid has only x. With 2, z continues y. With 3, z counts planes.
    pub grid_rank: u32,
    /// The fingerprints that a typed launcher must match.
    pub source: u64,
    pub layout: u64,
    /// Whether a thread that panics just exits, which leaves the context usable.
    pub survives_panic: bool,
    /// Whether any check is left in it. Release 0.50.0 did not say.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub can_panic: bool,
    /// Whether it is a `typed` `unsafe fn`, of which nothing was proved.
    #[serde(default)]
    pub is_unsafe: bool,
    /// The dynamic shared memory that each block must get, at least.
    #[serde(default)]
    pub shared_bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// The Rust parameter's name; both halves of a slice have it.
    pub name: String,
    /// The Rust parameter's type, as written.
    pub rust_type: String,
    pub kind: ParamKind,
    pub size: u32,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamKind {
    Integer,
    Float,
    Pointer,
    /// The element count that follows a slice's pointer.
    Length,
    Bytes,
}

/// A place that can panic, with the message that the host puts together.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PanicSite {
    /// Absent where the location is a run-time value, which the record then holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    pub message: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Part of a panic message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// The record's operand with this index.
    Unsigned(u8),
    Signed(u8),
    Hex(u8),
    #[serde(untagged)]
    Text(String),
}

impl Piece {
    pub fn render(&self, operands: &[u64]) -> String {
        let operand = |index: &u8| operands.get(usize::from(*index)).copied().unwrap_or(0);
        match self {
            Self::Text(text) => text.clone(),
            Self::Unsigned(index) => operand(index).to_string(),
            Self::Signed(index) => (operand(index) as i64).to_string(),
            Self::Hex(index) => format!("{:x}", operand(index)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ManifestError {
    /// Written by a later Warpsmith.
    NewerFormat(u32),
    Damaged(String),
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewerFormat(version) => write!(
                f,
                "this PTX has manifest format {version}, and this program reads up to \
                 {FORMAT_VERSION}; update Warpsmith or rebuild the PTX"
            ),
            Self::Damaged(cause) => {
                write!(f, "the manifest in this PTX is damaged ({cause}); rebuild the PTX")
            }
        }
    }
}

impl core::error::Error for ManifestError {}

impl Manifest {
    /// The fingerprints of the typed kernels that reach a mutable static.
    pub fn with_state(&self) -> impl Iterator<Item = [u64; 2]> {
        let kernels = self.kernels.iter().filter(|it| it.has_state);
        kernels.filter_map(|it| it.typed).map(|it| [it.source, it.layout])
    }

    /// The manifest of a module with no kernels.
    pub fn new(math: MathLibrary) -> Self {
        Self {
            math,
            heap_bytes: 0,
            kernels: Vec::new(),
            panic_sites: Vec::new(),
            waits_within_warps: false,
        }
    }

    /// Reads the manifest of `ptx`; `None` for PTX from another compiler.
    pub fn from_ptx(ptx: &str) -> Result<Option<Self>, ManifestError> {
        let mut lines = ptx.trim_start_matches('\u{feff}').lines();
        let Some(line) = lines.find_map(|line| line.strip_prefix(LINE_PREFIX)) else {
            return Ok(None);
        };
        let (version, json) = line.split_once(' ').unwrap_or((line, ""));
        match version.parse() {
            Ok(1..=FORMAT_VERSION) => serde_json::from_str(json)
                .map(Some)
                .map_err(|error| ManifestError::Damaged(error.to_string())),
            Ok(newer @ 1..) => Err(ManifestError::NewerFormat(newer)),
            _ => Err(ManifestError::Damaged("no format version".into())),
        }
    }

    /// The comment line that carries this manifest. It is all ASCII, as ptxas demands.
    pub fn to_ptx_comment(&self) -> String {
        let json = serde_json::to_string(self).expect("a manifest has only string keys");
        let mut line = format!("{LINE_PREFIX}{FORMAT_VERSION} ");
        for character in json.chars() {
            if character.is_ascii() {
                line.push(character);
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    line += &format!("\\u{unit:04x}");
                }
            }
        }
        line + "\n"
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = concat!(
        r#"// warpsmith-manifest 1 {"math":"libm","heap_bytes":0,"kernels":[{"name":"k","params":"#,
        r#"[{"name":"n","rust_type":"u32","kind":"integer","size":4,"align":4}],"stack_bytes":0}],"#,
        r#""panic_sites":[{"location":{"file":"caf\u00e9.rs","line":3,"column":5},"#,
        r#""message":["bad \ud83e\udd80 ",{"signed":0}]}]}"#,
        "\n"
    );

    #[test]
    fn format_1_reads_and_writes_back_unchanged() {
        let manifest = Manifest::from_ptx(FORMAT_1).unwrap().unwrap();
        assert_eq!(manifest.kernel("k").unwrap().params[0].size, 4);
        assert_eq!(manifest.panic_sites[0].message[0], Piece::Text("bad 🦀 ".into()));
        assert_eq!(manifest.to_ptx_comment(), FORMAT_1);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let saved = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
        assert_eq!(Manifest::from_ptx(&saved), Manifest::from_ptx(FORMAT_1));
    }

    #[test]
    fn foreign_newer_and_damaged_ptx_are_told_apart() {
        assert_eq!(Manifest::from_ptx(".version 6.0\n"), Ok(None));
        let newer = Manifest::from_ptx("// warpsmith-manifest 2 {}");
        assert_eq!(newer, Err(ManifestError::NewerFormat(2)));
        assert!(matches!(Manifest::from_ptx(&FORMAT_1[..60]), Err(ManifestError::Damaged(_))));
    }
}
