//! Reads the Matrix Market format.

use anyhow::{Context, Result, bail, ensure};

use crate::memory::ensure_room;
use crate::numbers::{Separators, nearest};

/// An entry and its mirror image, as they are read and then sorted into rows.
const BYTES_FOR_AN_ENTRY: u64 = 96;
/// More than this on a line is an error in any case.
const MAX_FIELDS: usize = 100;

/// Each entry's row, column and value, counting from 0. Duplicate entries are summed.
pub struct Entries {
    pub size: [usize; 2],
    pub entries: Vec<(u32, u32, f64)>,
}

#[derive(Clone, Copy)]
struct Banner {
    is_dense: bool,
    has_values: bool,
    /// The factor from an entry to its mirror image, if the file leaves those out.
    mirror: Option<f64>,
}

/// A comma separates fields only where nothing else does; otherwise it is a decimal comma.
fn fields(line: &str) -> Vec<&str> {
    let split = |separators: &'static [char]| {
        let parts = line.split(move |it: char| it.is_whitespace() || separators.contains(&it));
        parts
            .map(|part| part.trim_matches('"').trim_end_matches(','))
            .filter(|part| !part.is_empty())
            .take(MAX_FIELDS)
            .collect()
    };
    let parts: Vec<&str> = split(&[';']);
    if matches!(parts[..], [only] if only.matches(',').count() > 1) {
        split(&[';', ','])
    } else {
        parts
    }
}

impl Banner {
    fn parse(words: &[&str]) -> Result<Self> {
        let ["matrix", layout, kind, symmetry] = *words else {
            bail!("expected `%%MatrixMarket matrix coordinate real general`, or words like those")
        };
        ensure!(
            ["coordinate", "array"].contains(&layout),
            "`{layout}` is neither `coordinate` nor `array`"
        );
        ensure!(kind != "complex", "the matrix is complex, and only real ones can be solved");
        let kinds = ["real", "double", "integer", "pattern"];
        ensure!(kinds.contains(&kind), "`{kind}` is none of {}", kinds.join(", "));
        ensure!((layout, kind) != ("array", "pattern"), "an `array` cannot be a `pattern`");
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => bail!("`{symmetry}` is none of general, symmetric, skew-symmetric"),
        };
        Ok(Self { is_dense: layout == "array", has_values: kind != "pattern", mirror })
    }

    /// The rows and columns, and the number of lines that must follow.
    fn size(self, fields: &[&str]) -> Result<([usize; 2], u64)> {
        let numbers: Option<Vec<u64>> = fields.iter().map(|field| field.parse().ok()).collect();
        let (size, count) = match (numbers.as_deref(), self.is_dense) {
            (Some(&[rows, cols]), true) => ([rows, cols], None),
            (Some(&[rows, cols, count]), false) => ([rows, cols], Some(count)),
            (_, true) => bail!("expected the numbers of rows and columns"),
            (_, false) => bail!("expected the numbers of rows, columns and entries"),
        };
        let [rows, cols] = size;
        let most = u64::from(u32::MAX);
        ensure!(
            size.iter().all(|side| (1..=most).contains(side)),
            "it claims {rows} x {cols}, and a side must be from 1 to {most}"
        );
        ensure!(
            self.mirror.is_none() || rows == cols,
            "a symmetric matrix must be square, and this is {rows} x {cols}"
        );
        let dense = match self.mirror {
            None => rows * cols,
            Some(1.0) => rows * (rows + 1) / 2,
            Some(_) => rows * (rows - 1) / 2,
        };
        Ok((size.map(|side| side as usize), count.unwrap_or(dense)))
    }

    /// The positions of a dense file's values, in column-major order.
    fn places(self, [rows, cols]: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
        let top = move |col: usize| self.mirror.map_or(0, |sign| col + usize::from(sign < 0.0));
        (0..cols).flat_map(move |col| (top(col)..rows).map(move |row| (row, col)))
    }

    fn entry(
        self,
        fields: &[&str],
        size: [usize; 2],
        place: Option<(usize, usize)>,
    ) -> Result<(u32, u32, f64)> {
        let expected = if self.is_dense { 0 } else { 2 } + usize::from(self.has_values);
        ensure!(
            fields.len() == expected,
            "expected {expected} numbers, and there are {}",
            fields.len()
        );
        let index = |axis: usize| {
            let (name, text, most) = (["row", "column"][axis], fields[axis], size[axis]);
            let index = text.parse::<usize>().ok().filter(|index| (1..=most).contains(index));
            index.map(|index| index - 1).with_context(|| {
                format!("the {name} is `{text:.40}`, and must be from 1 to {most}")
            })
        };
        let (row, col) = match place.filter(|_| self.is_dense) {
            Some(place) => place,
            None => (index(0)?, index(1)?),
        };
        let text = if self.has_values { fields[expected - 1] } else { "1" };
        let value =
            nearest(text).with_context(|| format!("`{text:.40}` is not a finite number"))?;
        Ok((row as u32, col as u32, value))
    }
}

pub fn read(text: &str) -> Result<Entries> {
    let mut lines = (1..).zip(text.lines());
    // A title may come before the banner.
    let find_banner = |(number, line): (usize, &str)| {
        let line = line
            .trim_start_matches([' ', '\t', '"'])
            .strip_prefix('%')?
            .trim_start_matches('%')
            .to_lowercase();
        let words = fields(line.strip_prefix("matrixmarket")?);
        Some(Banner::parse(&words).with_context(|| format!("line {number}")))
    };
    let banner = lines
        .find_map(find_banner)
        .context("it has no line that starts with `%%MatrixMarket`")??;
    let mut lines = lines.map(|(number, line)| (number, fields(line)));
    let mut next =
        || lines.find(|(_, fields)| fields.first().is_some_and(|first| !first.starts_with('%')));

    let (size_line, header) = next().context("it ends before the line with the size")?;
    let (size, count) = banner.size(&header).with_context(|| format!("line {size_line}"))?;
    let room = text.lines().count() - size_line;
    ensure!(
        count <= room as u64,
        "line {size_line} promises {count} entries, and only {room} lines follow; is the file truncated?"
    );

    ensure_room(BYTES_FOR_AN_ENTRY * count)?;
    let mut separators = Separators::default();
    let (mut places, mut entries, mut sides) = (banner.places(size), Vec::new(), [None; 2]);
    for done in 0..count {
        let (number, fields) = next().with_context(|| {
            format!("line {size_line} promises {count} entries, and the file ends after {done}")
        })?;
        let (row, col, value) =
            banner.entry(&fields, size, places.next()).with_context(|| format!("line {number}"))?;
        entries.push((row, col, value));
        separators.note(number, fields[fields.len() - 1], true);
        if let Some(sign) = banner.mirror.filter(|_| row != col) {
            entries.push((col, row, sign * value));
            sides[usize::from(row < col)] = Some(number);
            if let [Some(below), Some(above)] = sides {
                bail!(
                    "line {above} is above the diagonal and line {below} is below it; a symmetric file lists one half, so call this one `general`"
                );
            }
        }
    }
    if let Some((number, _)) = next() {
        bail!(
            "line {number}: there are more than the {count} entries that line {size_line} promises"
        );
    }
    separators.check('.')?;
    Ok(Entries { size, entries })
}
