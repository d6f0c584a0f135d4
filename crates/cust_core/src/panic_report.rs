//! Turns a [`PanicRecord`] into words, with the help of the manifest.

use alloc::string::{String, ToString};
use core::fmt;

use crate::manifest::{Location, Manifest, Piece};
use crate::panic_record::{PanicRecord, Text};

/// A kernel's panic, as the host shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PanicReport {
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub location: Location,
    pub message: String,
}

impl PanicReport {
    /// The panic in `record`, if a thread has written one.
    pub fn decode(record: &PanicRecord, manifest: &Manifest) -> Option<Self> {
        if record.written == 0 {
            return None;
        }
        let site = manifest.panic_sites.get(record.site as usize);
        let location = site.and_then(|site| site.location.clone()).unwrap_or_else(|| Location {
            file: text_of(&record.file),
            line: record.line,
            column: record.column,
        });
        let message = match site {
            Some(site) => site.message.iter().map(|piece| render(piece, record)).collect(),
            None => text_of(&record.message),
        };
        let kernel = manifest.kernels.get(record.kernel as usize);
        Some(Self {
            kernel: kernel.map_or("?", |kernel| &kernel.name).into(),
            block: record.block,
            thread: record.thread,
            location,
            message,
        })
    }
}

fn render(piece: &Piece, record: &PanicRecord) -> String {
    let operand = |index: &u8| record.operands.get(usize::from(*index)).copied().unwrap_or(0);
    match piece {
        Piece::Text(text) => text.clone(),
        Piece::Unsigned(index) => operand(index).to_string(),
        Piece::Signed(index) => (operand(index) as i64).to_string(),
    }
}

fn text_of<const N: usize>(text: &Text<N>) -> String {
    let kept = String::from_utf8_lossy(&text.bytes[..N.min(text.len as usize)]).into_owned();
    if text.len as usize > N { kept + "..." } else { kept }
}

impl fmt::Display for PanicReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([bx, by, bz], [tx, ty, tz]) = (self.block, self.thread);
        write!(
            f,
            "kernel `{}` panicked at {} in block ({bx}, {by}, {bz}), thread ({tx}, {ty}, {tz}):\n{}",
            self.kernel, self.location, self.message
        )
    }
}
