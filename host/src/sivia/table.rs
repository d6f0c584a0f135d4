//! Columns of numbers from a CSV file, in the dialects that spreadsheets and editors write.

use anyhow::{Context, Result, bail, ensure};
use cuda_algorithms::Interval;

use super::program::position_of;
use super::records::{check_size, records};
use crate::numbers::{Separators, enclosure, nearest};

pub const MAX_BYTES: u64 = 256 << 20;
/// A semicolon first, since a file that has them may have decimal commas too.
const SEPARATORS: [u8; 4] = [b';', b'\t', b',', b' '];
const MAX_ROWS: usize = 100_000;
/// The header is looked for among this many lines.
const MAX_TITLE_LINES: usize = 1000;

pub fn has_columns(text: &str, wanted: &[&str]) -> bool {
    find_header(text, wanted).is_ok()
}

/// The rows, each with a value for each of `wanted`.
pub fn read(text: &str, wanted: &[&str]) -> Result<Vec<Vec<Interval<f64>>>> {
    let header = find_header(text, wanted)?;
    let Header { separator, line: header_line, ref names, ref columns, .. } = header;
    for (name, &column) in wanted.iter().zip(columns) {
        let count = names.iter().filter(|it| **it == names[column]).count();
        ensure!(count == 1, "line {header_line}: there are {count} columns named `{name}`");
    }
    let (mut rows, mut separators) = (Vec::new(), Separators::default());
    for (line, fields) in records(text, separator).skip_while(|(line, _)| *line <= header_line) {
        if header.is_comment(line, &fields)? {
            continue;
        }
        ensure!(rows.len() < MAX_ROWS, "line {line}: there may be at most {MAX_ROWS} rows");
        header.check_shape(line, &fields)?;
        for (column, field) in fields.iter().enumerate() {
            separators.note(line, field.trim(), columns.contains(&column));
        }
        let value = |(name, &column): (&&str, &usize)| {
            let field = fields.get(column).filter(|field| !field.is_empty());
            let field = field.with_context(|| format!("line {line} has no value for `{name}`"))?;
            enclosure(field).with_context(|| {
                format!("line {line}: `{name}` is `{field:.40}`, which is not a finite number")
            })
        };
        rows.push(wanted.iter().zip(columns).map(value).collect::<Result<_>>()?);
    }
    ensure!(!rows.is_empty(), "there is no row below the header in line {header_line}");
    // Spreadsheets write semicolons where the comma is the decimal separator.
    separators.check(if separator == b';' { ',' } else { '.' })?;
    Ok(rows)
}

struct Header {
    separator: u8,
    line: usize,
    names: Vec<String>,
    /// Of each wanted name.
    columns: Vec<usize>,
    /// As NumPy writes it, after a `#`.
    is_comment: bool,
}

impl Header {
    /// Fails for a row that may as well be data, with a label or a spreadsheet's error in its first cell.
    fn is_comment(&self, line: usize, fields: &[String]) -> Result<bool> {
        let Some(rest) = fields[0].strip_prefix('#') else { return Ok(false) };
        let is_spaced = rest.chars().next().is_none_or(char::is_whitespace);
        let is_row_left_out = self.columns.contains(&0) && nearest(rest).is_some();
        let is_error = rest == "N/A" || (rest.ends_with(['!', '?']) && rest == rest.to_uppercase());
        let has_values = fields.len() <= self.names.len()
            && fields[1..].iter().any(|it| nearest(it).is_some() || *it == fields[0]);
        ensure!(
            is_spaced || is_row_left_out || !(is_error || has_values),
            "line {line} starts with `{:.40}`, and may be data or a comment; correct that cell, or put `# ` before it",
            fields[0]
        );
        Ok(true)
    }

    fn check_shape(&self, line: usize, fields: &[String]) -> Result<()> {
        let (found, count) = (fields.len(), self.names.len());
        // A short row shows which cells it lacks only if empty cells take up a separator.
        let may_be_short = self.separator != b' ' && !self.is_comment;
        ensure!(
            found == count || (found < count && may_be_short),
            "line {line} has {found} fields, and the header has {count}; {}",
            match self.separator {
                b',' if found > count => "decimal commas need semicolons between fields",
                b' ' => "give each column a name without spaces, and each row a value for it",
                _ => "give each column one name",
            }
        );
        let is_row = |text: &str| {
            let cells = Vec::from_iter(text.split(char::from(self.separator)));
            cells.len() == count && self.columns.iter().all(|&it| nearest(cells[it]).is_some())
        };
        ensure!(
            !fields.iter().flat_map(|field| field.split('\n').skip(1)).any(is_row),
            "line {line} opens a quote that takes in the rows below it; close it in the same line"
        );
        Ok(())
    }
}

/// A letter that was not saved as UTF-8 reads as U+FFFD, which here stands for any that is not ASCII.
fn column_named(name: &str, fields: &[String]) -> Option<usize> {
    let blurred = name.replace(|it: char| !it.is_ascii(), "\u{fffd}");
    [name, &blurred]
        .into_iter()
        .find_map(|name| position_of(name, fields.iter().map(|it| it.trim())))
}

/// Takes the `#` off a comment, and says whether it was one. A spreadsheet's column `#` stays.
fn uncomment(fields: &mut Vec<String>, separator: u8) -> bool {
    match fields[0].strip_prefix('#').map(str::trim) {
        Some("") if separator == b' ' => drop(fields.remove(0)),
        None | Some("") => return false,
        Some(name) => fields[0] = name.into(),
    }
    true
}

/// The last line above the numbers that names all of `wanted`, since a title may name them too. A
/// comment line is used only if no other line qualifies.
fn find_header(text: &str, wanted: &[&str]) -> Result<Header> {
    check_size(text)?;
    let (mut found, mut closest) = (None::<Header>, None);
    for separator in SEPARATORS {
        let mut has_header = false;
        for (line, mut fields) in
            records(text, separator).take_while(|(line, _)| *line <= MAX_TITLE_LINES)
        {
            let is_comment = uncomment(&mut fields, separator);
            let column = |name: &&str| column_named(name, &fields);
            let columns: Vec<_> = wanted.iter().filter_map(column).collect();
            let has_number = fields.iter().any(|field| nearest(field).is_some());
            if has_header && has_number && !is_comment {
                break;
            } else if columns.len() == wanted.len() {
                has_header = true;
                if found.as_ref().is_none_or(|it| (!is_comment, line) > (!it.is_comment, it.line)) {
                    found = Some(Header { separator, line, names: fields, columns, is_comment });
                }
            } else if columns.len() > closest.map_or(0, |(count, _, _)| count) {
                closest = wanted
                    .iter()
                    .find(|it| column(it).is_none())
                    .map(|name| (columns.len(), line, name));
            }
        }
    }
    match (found, closest) {
        (Some(found), _) => Ok(found),
        (None, Some((_, line, &"y"))) => {
            bail!("line {line} has no column `y`, for the measured values")
        }
        (None, Some((_, line, name))) => {
            bail!(
                "line {line} has no column `{name}`; if that is a parameter, add --box '{name}=[lo,hi]'"
            )
        }
        (None, None) => {
            bail!("no line names the columns; add a header with `{}`", wanted.join(","))
        }
    }
}
