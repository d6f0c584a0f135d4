//! The further modules that a PTX file carries in comments after its code.
//!
//! A driver reads the code, which has every kernel for the oldest architecture. `cust` reads the
//! comments, and loads only what a program launches. `docs/architecture.md` specifies the format.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// Starts a file that a build without the back end writes in place of PTX. The reason follows.
pub const NO_PTX: &str = "// warpsmith-no-ptx 1";
/// With the format's version. The checksum of the code follows.
const HEADING: &str = "\n// warpsmith-modules 1 ";
const ANY_HEADING: &str = "\n// warpsmith-modules ";
const ABSENT: &str = "-";
/// For one module, after decompression.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// All kernels. For the oldest architecture that is the file's own code.
    Crate,
    /// Kernels that share state, or else one, as other launchers start them.
    Named,
    /// One kernel, for the launches that satisfy its precondition.
    Unchecked,
}

/// What the host knows of a module before it decodes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub role: Role,
    /// As in PTX's `.target` and `.version`.
    pub target: String,
    pub version: String,
    /// A hash of the code without its line numbers.
    pub hash: String,
    /// The fingerprints of source and layout, of each typed kernel by its name.
    pub kernels: Vec<(String, [u64; 2])>,
    pub constants: Vec<ConstantInfo>,
    /// The fingerprints of those kernels that reach a mutable static.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with_state: Vec<[u64; 2]>,
}

/// A `constant!` that the module reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConstantInfo {
    pub symbol: String,
    pub layout: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedded {
    pub header: Header,
    ptx: String,
    cubin: String,
}

fn encode(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 2))
}

fn decode(text: &str) -> Result<Option<Vec<u8>>, String> {
    let damaged =
        |cause: String| format!("an embedded module is damaged ({cause}); rebuild the PTX");
    if text == ABSENT {
        return Ok(None);
    }
    let packed = BASE64_STANDARD.decode(text).map_err(|error| damaged(error.to_string()))?;
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_BYTES);
    bytes.map(Some).map_err(|error| damaged(error.to_string()))
}

impl Embedded {
    /// Without `ptx` it stands for the file's own code.
    pub fn new(header: Header, ptx: Option<&str>) -> Self {
        let ptx = ptx.map_or(ABSENT.into(), |ptx| encode(ptx.as_bytes()));
        Self { header, ptx, cubin: ABSENT.into() }
    }

    pub fn set_cubin(&mut self, cubin: &[u8]) {
        self.cubin = encode(cubin);
    }

    pub fn ptx(&self) -> Result<Option<String>, String> {
        Ok(decode(&self.ptx)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn cubin(&self) -> Result<Option<Vec<u8>>, String> {
        decode(&self.cubin)
    }

    fn parse(line: &str) -> Option<Self> {
        let (ptx, rest) = line.strip_prefix("// ")?.split_once(' ')?;
        let (cubin, header) = rest.split_once(' ')?;
        let header = serde_json::from_str(header).ok()?;
        Some(Self { header, ptx: ptx.into(), cubin: cubin.into() })
    }
}

/// It is the same however the lines end.
fn checksum(code: &str) -> u64 {
    let mut hasher = Xxh3::new();
    for part in code.trim_start_matches('\u{feff}').split('\r') {
        hasher.update(part.as_bytes());
    }
    hasher.digest()
}

/// The file for `code`, which must end in a newline, and `modules`.
pub fn join(code: &str, modules: &[Embedded]) -> String {
    let mut file = String::from(code);
    if !modules.is_empty() {
        file += &format!("{HEADING}{} {}\n", checksum(code), modules.len());
    }
    for Embedded { header, ptx, cubin } in modules {
        let header = serde_json::to_string(header).expect("a header has only string keys");
        file.extend(["// ", ptx, " ", cubin, " ", &header, "\n"]);
    }
    file
}

/// A file's code and its modules. There are none if the file has been edited or cut short, or has a
/// newer format: the code is complete without them, and an edit to it must take effect.
pub fn split(file: &str) -> (&str, Vec<Embedded>) {
    let read = || {
        let (code, rest) = file.split_at(file.find(ANY_HEADING)?);
        let mut lines = rest.strip_prefix(HEADING)?.trim_end_matches(['\0', '\r', '\n']).lines();
        let heading = lines.next()?;
        let modules: Vec<_> = lines.map(Embedded::parse).collect::<Option<_>>()?;
        (heading == format!("{} {}", checksum(code), modules.len())).then_some((code, modules))
    };
    read().unwrap_or((file, Vec::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file() -> String {
        let (target, version, hash) = ("sm_90".into(), "7.8".into(), "0".into());
        let (role, kernels, constants) = (Role::Named, Vec::new(), Vec::new());
        let header =
            Header { role, target, version, hash, kernels, constants, with_state: Vec::new() };
        let mut module = Embedded::new(header, Some("inner"));
        module.set_cubin(&[0, 255]);
        join("one\ntwo\n", &[module.clone(), module])
    }

    #[test]
    fn modules_are_read_back_also_from_a_file_saved_on_windows() {
        for file in [file(), format!("\u{feff}{}", file().replace('\n', "\r\n")), file() + "\0"] {
            let (code, modules) = split(&file);
            assert!(code.trim().ends_with("two") && modules.len() == 2, "{file}");
            assert_eq!(modules[1].ptx(), Ok(Some("inner".into())));
            assert_eq!(modules[1].cubin(), Ok(Some([0, 255].into())));
        }
    }

    #[test]
    fn an_edited_short_or_newer_file_has_only_its_code() {
        let whole = file();
        let short = &whole[..whole.trim_end().rfind('\n').unwrap()];
        let newer = whole.replace("modules 1", "modules 2");
        for file in [&whole.replace("two", "2"), &(whole.clone() + ".entry"), short, &newer] {
            assert!(matches!(split(file), (code, modules) if code == file && modules.is_empty()));
        }
    }

    #[test]
    fn a_damaged_module_is_an_error() {
        let mut module = split(&file()).1.remove(0);
        module.ptx.replace_range(4..5, "/");
        assert!(module.ptx().unwrap_err().contains("damaged"));
    }
}
