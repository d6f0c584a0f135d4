//! The rows of a CSV file, which may have a title that is not CSV.

use anyhow::{Result, ensure};

const MAX_LINES: usize = 1_000_000;
const MAX_LINE_BYTES: usize = 1 << 20;

pub fn check_size(text: &str) -> Result<()> {
    for (line, content) in (1..).zip(text.lines()) {
        ensure!(line <= MAX_LINES, "there may be at most {MAX_LINES} lines");
        ensure!(
            content.len() <= MAX_LINE_BYTES,
            "line {line} has more than {MAX_LINE_BYTES} bytes"
        );
    }
    Ok(())
}

/// The length of the quoted cell that starts `text`, if its closing quote ends a cell.
fn quoted_len(text: &[u8], separator: u8) -> Option<usize> {
    let (text, mut at) = (&text[..text.len().min(MAX_LINE_BYTES)], 1);
    text.first().filter(|&&byte| byte == b'"')?;
    loop {
        at += text[at..].iter().position(|&byte| byte == b'"')? + 1;
        match text.get(at) {
            Some(b'"') => at += 1,
            next => return next.is_none_or(|it| [separator, b'\n'].contains(it)).then_some(at),
        }
    }
}

/// A row ends at a line break outside a quoted cell. Unlike in the `csv` crate, a stray quote does
/// not swallow the lines after it.
fn row_len(text: &[u8], separator: u8) -> usize {
    let mut at = 0;
    loop {
        at += quoted_len(&text[at..], separator).unwrap_or(0);
        match text[at..].iter().position(|it| [separator, b'\n'].contains(it)) {
            Some(len) if text[at + len] == separator && at < MAX_LINE_BYTES => at += len + 1,
            _ => {
                return text[at..]
                    .iter()
                    .position(|&it| it == b'\n')
                    .map_or(text.len(), |len| at + len + 1);
            }
        }
    }
}

/// Each row that is not empty, with the number of its first line. Empty cells at its end are left out.
pub fn records(mut text: &str, separator: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let (mut builder, mut next_line) = (csv::ReaderBuilder::new(), 1);
    builder.delimiter(separator).has_headers(false).buffer_capacity(256);
    let rows = std::iter::from_fn(move || {
        let (row, line);
        (row, text) = text.split_at(row_len(text.as_bytes(), separator));
        (line, next_line) = (next_line, next_line + row.lines().count());
        (!row.is_empty()).then_some((line, row.trim_end_matches('\n')))
    });
    rows.filter(|(_, row)| !row.is_empty()).filter_map(move |(line, row)| {
        let record = builder.from_reader(row.as_bytes()).into_records().next()?.ok()?;
        let fields = record.iter().filter(|field| separator != b' ' || !field.is_empty());
        let tidy = |field: &str| {
            field
                .trim_matches(|it: char| it.is_whitespace() && it != '\n')
                .trim_matches('"')
                .to_owned()
        };
        let mut fields: Vec<_> = fields.map(tidy).collect();
        fields.truncate(fields.iter().rposition(|field| !field.trim().is_empty())? + 1);
        Some((line, fields))
    })
}
