//! A tree of XML elements, without their attributes.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::events::Event;

const MAX_DEPTH: usize = 32;
const MAX_ELEMENTS: usize = 2_000_000;

#[derive(Default)]
pub struct Element {
    pub name: String,
    pub line: usize,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    /// The document, whose child is the root element.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut reader, mut open, mut current) = (Reader::from_str(text), vec![], Self::default());
        reader.config_mut().expand_empty_elements = true;
        let (mut line, mut done, mut count) = (1, 0, 0);
        loop {
            let (event, end) = (reader.read_event(), reader.buffer_position() as usize);
            line += text.as_bytes()[done..end].iter().filter(|&&byte| byte == b'\n').count();
            done = end;
            match event.with_context(|| format!("line {line} is not XML"))? {
                Event::Start(tag) => {
                    count += 1;
                    ensure!(count <= MAX_ELEMENTS, "it has more than {MAX_ELEMENTS} elements");
                    ensure!(open.len() < MAX_DEPTH, "line {line} nests more than {MAX_DEPTH} deep");
                    let name = String::from_utf8_lossy(tag.name().as_ref()).into();
                    open.push(std::mem::replace(
                        &mut current,
                        Self { name, line, ..Self::default() },
                    ));
                }
                Event::End(_) => {
                    let parent = open.pop().expect("the reader matches the tags");
                    let child = std::mem::replace(&mut current, parent);
                    current.children.push(child);
                }
                Event::Text(words) => current.text += &String::from_utf8_lossy(&words),
                Event::GeneralRef(_) => current.text.push('&'),
                Event::Eof if open.is_empty() => return Ok(current),
                Event::Eof => bail!("the file is truncated: it ends inside {}", current.place()),
                _ => current.text.push(' '),
            }
        }
    }

    pub fn place(&self) -> String {
        format!("`<{:.40}>` in line {}", self.name, self.line)
    }

    pub fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn child(&self, name: &str) -> Result<&Self> {
        self.find(name).with_context(|| format!("{} has no `<{name}>`", self.place()))
    }

    /// The children of the child `name`, which must have some.
    pub fn list(&self, name: &str) -> Result<&[Self]> {
        let list = self.child(name)?;
        ensure!(!list.children.is_empty(), "{} is empty", list.place());
        Ok(&list.children)
    }

    /// The words of its text, as finite numbers.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        let number = |word: &str| {
            let number = f64::from_str(word).ok().filter(|it| (*it as f32).is_finite());
            number.with_context(|| format!("{} has `{word:.40}`, which is no number", self.place()))
        };
        self.text.split_whitespace().map(number).collect()
    }

    pub fn array<const N: usize>(&self) -> Result<[f64; N]> {
        let numbers = self.numbers()?;
        let cause = || format!("{} needs {N} numbers, and has {}", self.place(), numbers.len());
        numbers[..].try_into().ok().with_context(cause)
    }

    /// The only number of the child `name`.
    pub fn number(&self, name: &str) -> Result<f64> {
        Ok(self.child(name)?.array::<1>()?[0])
    }
}
