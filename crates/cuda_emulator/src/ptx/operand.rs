//! Parses operands and constant expressions.

use super::lexer::Token;
use super::parser::Parser;
use super::{Number, Operand, Result, reject};

type Operator = fn(i64, i64) -> Option<i64>;

impl<'a> Parser<'a> {
    pub fn operand(&mut self) -> Result<Operand<'a>> {
        let first = self.single_operand()?;
        if self.eat("|")? {
            return Ok(Operand::Pair(Box::new([first, self.predicate()?])));
        }
        Ok(first)
    }

    pub fn predicate(&mut self) -> Result<Operand<'a>> {
        Ok(if self.eat("!")? { Operand::Not(self.name()?) } else { Operand::Name(self.name()?) })
    }

    fn single_operand(&mut self) -> Result<Operand<'a>> {
        match self.token {
            Token::Symbol("[") => self.operands_through("]").map(Operand::Brackets),
            Token::Symbol("{") => self.operands_through("}").map(Operand::Vector),
            Token::Symbol("(") => self.operands_through(")").map(Operand::List),
            Token::Symbol("!") => self.predicate(),
            Token::Word("WARP_SZ") | Token::Number(_) | Token::Symbol("-" | "+" | "~") => {
                self.number().map(Operand::Number)
            }
            Token::Word(name) => {
                self.advance()?;
                Ok(self.offset()?.map_or(Operand::Name(name), |by| Operand::Offset(name, by)))
            }
            _ => self.expected("an operand"),
        }
    }

    fn operands_through(&mut self, end: &str) -> Result<Vec<Operand<'a>>> {
        self.advance()?;
        self.nested(|parser| parser.separated(end, Self::operand))
    }

    /// Parses the `+4` or `-4` after a name, if there is one.
    pub fn offset(&mut self) -> Result<Option<i64>> {
        matches!(self.token, Token::Symbol("+" | "-")).then(|| self.integer()).transpose()
    }

    /// Parses a literal that fits 32 unsigned bits.
    pub fn count(&mut self) -> Result<u32> {
        let Token::Number(text) = self.token else { return self.expected("a number") };
        let Some(Number::Integer(count @ 0..=0xffff_ffff)) = literal(text) else {
            return self.expected("a whole number of at most 32 bits");
        };
        self.advance()?;
        Ok(count as u32)
    }

    pub fn integer(&mut self) -> Result<i64> {
        match self.number()? {
            Number::Integer(value) => Ok(value),
            _ => reject!(self.line(), "expected an integer, found a float"),
        }
    }

    pub fn number(&mut self) -> Result<Number> {
        self.expression(0)
    }

    fn expression(&mut self, above: u8) -> Result<Number> {
        let mut value = self.term()?;
        loop {
            let (precedence, apply): (u8, Operator) = match self.token {
                Token::Symbol("*") => (6, |a, b| Some(a.wrapping_mul(b))),
                Token::Symbol("/") => (6, i64::checked_div),
                Token::Symbol("+") => (5, |a, b| Some(a.wrapping_add(b))),
                Token::Symbol("-") => (5, |a, b| Some(a.wrapping_sub(b))),
                Token::Symbol("<<") => (4, |a, b| a.checked_shl(b.try_into().ok()?)),
                Token::Symbol(">>") => (4, |a, b| a.checked_shr(b.try_into().ok()?)),
                Token::Symbol("&") => (3, |a, b| Some(a & b)),
                Token::Symbol("^") => (2, |a, b| Some(a ^ b)),
                Token::Symbol("|") => (1, |a, b| Some(a | b)),
                _ => return Ok(value),
            };
            if precedence <= above {
                return Ok(value);
            }
            let operator = self.advance()?;
            let result = match (value, self.expression(precedence)?) {
                (Number::Integer(a), Number::Integer(b)) => apply(a, b),
                _ => None,
            };
            let Some(result) = result else {
                reject!(self.line(), "{operator} has no value for these constants")
            };
            value = Number::Integer(result);
        }
    }

    fn term(&mut self) -> Result<Number> {
        let line = self.line();
        Ok(match self.advance()? {
            Token::Word("WARP_SZ") => Number::Integer(32),
            Token::Number(text) => match literal(text) {
                Some(number) => number,
                None => reject!(line, "`{text:.80}` is not a number"),
            },
            Token::Symbol("(") => {
                let value = self.nested(Self::number)?;
                self.expect(")")?;
                value
            }
            Token::Symbol(sign @ ("+" | "-" | "~")) => match (sign, self.nested(Self::term)?) {
                ("+", value) => value,
                ("-", Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
                ("-", Number::F32(bits)) => Number::F32(bits ^ 1 << 31),
                ("-", Number::F64(bits)) => Number::F64(bits ^ 1 << 63),
                (_, Number::Integer(value)) => Number::Integer(!value),
                _ => reject!(line, "`~` needs an integer"),
            },
            other => reject!(line, "expected a number, found {other}"),
        })
    }
}

fn literal(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| {
        let value = u64::from_str_radix(digits.trim_end_matches('U'), radix).ok()?;
        Some(Number::Integer(value as i64))
    };
    match text.split_at_checked(2) {
        Some(("0f" | "0F", hex)) if hex.len() == 8 => {
            u32::from_str_radix(hex, 16).ok().map(Number::F32)
        }
        Some(("0d" | "0D", hex)) if hex.len() == 16 => {
            u64::from_str_radix(hex, 16).ok().map(Number::F64)
        }
        Some(("0x" | "0X", hex)) => integer(hex, 16),
        Some(("0b" | "0B", binary)) => integer(binary, 2),
        _ if text.contains(['.', 'e', 'E']) => {
            text.parse().ok().map(|value: f64| Number::F64(value.to_bits()))
        }
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}
