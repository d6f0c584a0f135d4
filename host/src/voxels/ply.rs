//! The points of a PLY file.

use anyhow::{Context, Result, ensure};

use super::cloud::{Cloud, Property, Type};
use super::header::{Element, Format, Header};
use crate::files::Output;
use crate::memory::ensure_room;
use crate::numbers::{Separators, nearest};

/// What follows the header.
struct Body<'a> {
    format: Format,
    rest: &'a [u8],
    /// In a text file, the number of the line that is being read, and what is left of it.
    line: (usize, &'a [u8]),
    separators: Separators,
}

/// What C libraries print for NaN and infinity beyond what Rust reads, such as `-nan(ind)` and `1.#INF`.
fn non_finite(word: &str) -> Option<f64> {
    let (name, sign) = (word.trim_start_matches(['-', '+']).to_lowercase(), word.starts_with('-'));
    match name.replace(',', ".").trim_end_matches('0') {
        "1.#inf" => Some(if sign { f64::NEG_INFINITY } else { f64::INFINITY }),
        "1.#ind" | "1.#qnan" | "1.#snan" => Some(f64::NAN),
        name => (name.starts_with("nan(") && name.ends_with(')')).then_some(f64::NAN),
    }
}

impl Body<'_> {
    fn start_row(&mut self) -> Result<()> {
        while self.format == Format::Ascii && self.line.1.is_empty() {
            ensure!(!self.rest.is_empty(), "the file is truncated");
            let len = self
                .rest
                .iter()
                .position(|&byte| byte == b'\n')
                .map_or(self.rest.len(), |end| end + 1);
            (self.line, self.rest) =
                ((self.line.0 + 1, self.rest[..len].trim_ascii()), &self.rest[len..]);
        }
        Ok(())
    }

    fn number(&mut self, kind: Type) -> Result<f64> {
        if self.format != Format::Ascii {
            let (bytes, rest) =
                self.rest.split_at_checked(kind.bytes()).context("the file is truncated")?;
            let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
            self.rest = rest;
            return Ok(kind.decode(match self.format {
                Format::BigEndian => bytes.iter().fold(0, append),
                _ => bytes.iter().rfold(0, append),
            }));
        }
        let (number, line) = self.line;
        ensure!(!line.is_empty(), "line {number} has too few values");
        let (word, rest) =
            line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
        self.line.1 = rest.trim_ascii_start();
        let word = String::from_utf8_lossy(word);
        let value = word.parse().ok().or_else(|| nearest(&word)).or_else(|| non_finite(&word));
        self.separators.note(number, &word, true);
        // As the binary form would hold it.
        let stored = |value: f64| {
            Some(kind.decode(kind.encode(value)))
                .filter(|&it| it == value || matches!(kind, Type::Float | Type::Double))
        };
        value
            .and_then(stored)
            .with_context(|| format!("line {number}: `{word:.40}` is not a {}", kind.name()))
    }

    /// Returns the values of each field that is not a list, if `is_kept`.
    fn read(&mut self, element: &Element, is_kept: bool) -> Result<Vec<Vec<f64>>> {
        let Element { name, count, fields } = element;
        let least = |kind: Type| if self.format == Format::Ascii { 1 } else { kind.bytes() as u64 };
        let row_bytes: u64 =
            fields.iter().map(|field| least(field.length.unwrap_or(field.kind))).sum();
        let room = self.rest.len() as u64;
        ensure!(
            count.saturating_mul(row_bytes) <= room,
            "the file is truncated: {room} bytes cannot hold the {count} of `{name}` that its header claims"
        );
        if is_kept {
            // Growing columns, and the keys and orders that sort them.
            ensure_room(count.saturating_mul(16 * fields.len() as u64 + 16))?;
        }
        let mut columns = vec![Vec::new(); fields.len()];
        for row in (0..*count).take_while(|_| row_bytes > 0) {
            let mut read_row = || {
                self.start_row()?;
                for (field, column) in fields.iter().zip(&mut columns) {
                    match field.length.map(|kind| self.number(kind)).transpose()? {
                        Some(len) => {
                            ensure!(len >= 0.0, "a list has the length {len}");
                            (0..len as u64).try_for_each(|_| self.number(field.kind).map(drop))?
                        }
                        None => column.extend(Some(self.number(field.kind)?).filter(|_| is_kept)),
                    }
                }
                ensure!(self.line.1.is_empty(), "line {} has too many values", self.line.0);
                Ok(())
            };
            read_row().with_context(|| format!("in {name} {} of {count}", row + 1))?;
        }
        Ok(columns)
    }
}

/// Faces, other elements and lists are checked and left out.
pub fn read(file: &[u8]) -> Result<(Cloud, Format)> {
    let (Header { format, elements, lines }, rest) = Header::parse(file)?;
    let mut body = Body { format, rest, line: (lines, &[]), separators: Separators::default() };
    let mut properties = Vec::new();
    for element in &elements {
        let is_kept = element.name == "vertex" && properties.is_empty();
        for (field, values) in element.fields.iter().zip(body.read(element, is_kept)?) {
            if is_kept && field.length.is_none() {
                properties.push(Property { name: field.name.clone(), kind: field.kind, values });
            }
        }
    }
    ensure!(body.rest.trim_ascii().is_empty(), "it has more data than its header counts");
    body.separators.check('.')?;
    let axis = |name: &str| {
        let index = properties.iter().position(|it| it.name.eq_ignore_ascii_case(name));
        index.with_context(|| format!("it has no element `vertex` with a property `{name}`"))
    };
    Ok((Cloud { axes: [axis("x")?, axis("y")?, axis("z")?], properties }, format))
}

pub fn write(cloud: &Cloud, format: Format, mut output: Output) -> Result<()> {
    let fields: String = cloud
        .properties
        .iter()
        .map(|it| format!("property {} {}\n", it.kind.name(), it.name))
        .collect();
    output.write(
        format!(
            "ply\nformat {} 1.0\nelement vertex {}\n{fields}end_header\n",
            format.name(),
            cloud.len()
        )
        .as_bytes(),
    )?;
    for point in 0..cloud.len() {
        for (index, Property { kind, values, .. }) in cloud.properties.iter().enumerate() {
            let (bits, end) = (
                kind.encode(values[point]),
                if index + 1 == cloud.properties.len() { '\n' } else { ' ' },
            );
            match (format, kind) {
                (Format::Ascii, Type::Float) => {
                    output.write(format!("{}{end}", values[point] as f32).as_bytes())
                }
                (Format::Ascii, _) => {
                    output.write(format!("{}{end}", kind.decode(bits)).as_bytes())
                }
                (Format::LittleEndian, _) => output.write(&bits.to_le_bytes()[..kind.bytes()]),
                (Format::BigEndian, _) => output.write(&bits.to_be_bytes()[8 - kind.bytes()..]),
            }?;
        }
    }
    output.finish()
}
