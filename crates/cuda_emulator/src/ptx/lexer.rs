//! Splits PTX text into tokens.

use std::fmt;

use super::{Result, reject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name or an opcode, dots included.
    Word(&'a str),
    /// A word that starts with a dot, without that dot.
    Directive(&'a str),
    Number(&'a str),
    String(&'a str),
    Symbol(&'a str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) | Self::Symbol(text) => write!(f, "`{text:.80}`"),
            Self::Directive(name) => write!(f, "`.{name:.80}`"),
            Self::String(_) => f.write_str("a string"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    rest: &'a str,
    pub line: u32,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let bytes = self.rest.as_bytes();
        let Some(&first) = bytes.first() else { return Ok(Token::End) };
        Ok(match first {
            b'"' => match self.rest[1..].find(['"', '\n']) {
                Some(length) if bytes[length + 1] == b'"' => {
                    Token::String(&self.take(length + 2)[1..=length])
                }
                _ => reject!(self.line, "a string does not end on its line"),
            },
            b'.' => {
                let length = bytes[1..].iter().take_while(|&&byte| in_name(byte)).count();
                Token::Directive(&self.take(length + 1)[1..])
            }
            b'0'..=b'9' => Token::Number(self.take(number_length(bytes))),
            b'%' if bytes.get(1).copied().is_some_and(in_name) => {
                Token::Word(self.take(word_length(bytes)))
            }
            _ if in_name(first) => Token::Word(self.take(word_length(bytes))),
            _ if bytes.starts_with(b"<<") || bytes.starts_with(b">>") => {
                Token::Symbol(self.take(2))
            }
            _ if first.is_ascii_punctuation() => Token::Symbol(self.take(1)),
            _ => reject!(self.line, "unexpected byte {first:#04x}"),
        })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            let length = match self.rest.as_bytes() {
                [b'\n', ..] => {
                    self.line += 1;
                    1
                }
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => {
                    let Some(length) = self.rest[2..].find("*/") else {
                        reject!(self.line, "a comment is never closed")
                    };
                    self.line += self.rest[..length + 2].matches('\n').count() as u32;
                    length + 4
                }
                _ => return Ok(()),
            };
            self.take(length);
        }
    }
}

fn word_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    loop {
        match bytes[length..] {
            [b':', b':', ..] => length += 2,
            [byte, ..] if in_name(byte) || byte == b'.' => length += 1,
            _ => return length,
        }
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let decimal = !matches!(bytes, [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]);
    let continues = |pair: &&[u8]| {
        let exponent_sign = decimal && matches!(pair, [b'e' | b'E', b'+' | b'-']);
        pair[1].is_ascii_alphanumeric() || pair[1] == b'.' || exponent_sign
    };
    1 + bytes.windows(2).take_while(continues).count()
}
