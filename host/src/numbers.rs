//! Decimal numbers in users' files and formulas.

use anyhow::{Result, bail};
use cuda_algorithms::Interval;

/// Rewrites a decimal comma, a Unicode minus or Fortran's `D` exponent in the form that Rust
/// parses.
fn plain(text: &str) -> String {
    let letter = |letter| match letter {
        ',' => '.',
        '−' => '-',
        'D' | 'd' | 'E' => 'e',
        other => other,
    };
    text.trim().chars().map(letter).collect()
}

/// The nearest float, if it is finite.
pub fn nearest(text: &str) -> Option<f64> {
    text.parse().or_else(|_| plain(text).parse()).ok().filter(|value: &f64| value.is_finite())
}

/// An interval that encloses the number: a point if a float equals it exactly, and otherwise the
/// two neighbours of the nearest float.
pub fn enclosure(text: &str) -> Option<Interval<f64>> {
    let digits = |text: &str| {
        let digits: String =
            text.chars().take_while(|it| *it != 'e').filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    };
    let value = nearest(text)?;
    // No `f64` has more than 767 digits.
    let is_exact = digits(&plain(text)) == digits(&format!("{value:.767e}"));
    Some(if is_exact {
        Interval::point(value)
    } else {
        Interval::new(value.next_down(), value.next_up())
    })
}

/// The points and commas in a file's numbers. In `2,500` and `2.500` either may separate thousands,
/// so the file's other numbers must show that it is the decimal separator.
#[derive(Default)]
pub struct Separators {
    /// For the point and the comma, a number in which it can only be the decimal separator.
    decimal: [Option<(usize, String)>; 2],
    /// The same for a number in which it could be either.
    unclear: [Option<(usize, String)>; 2],
}

impl Separators {
    /// A number that is not `is_used` may explain others, but need not be clear itself.
    pub fn note(&mut self, line: usize, text: &str, is_used: bool) {
        let Some((before, after)) = text.split_once(['.', ',']) else { return };
        let (index, before) =
            (usize::from(text.contains(',')), before.trim_start_matches(['+', '-', '−']));
        let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_unclear = (1..=3).contains(&before.len())
            && !before.starts_with('0')
            && after.len() == 3
            && are_digits(after);
        let first = &mut if is_unclear { &mut self.unclear } else { &mut self.decimal }[index];
        if first.is_none() && (is_used || !is_unclear) && nearest(text).is_some() {
            *first = Some((line, text.into()));
        }
    }

    /// Fails if a number is ambiguous. `usual` is the decimal separator of this kind of file.
    pub fn check(&self, usual: char) -> Result<()> {
        for (index, (separator, name)) in [('.', "point"), (',', "comma")].into_iter().enumerate() {
            let Some((line, text)) = &self.unclear[index] else { continue };
            let cause =
                format!("line {line}: the {name} in `{text}` may separate decimals or thousands");
            if let Some((line, other)) = &self.decimal[1 - index] {
                bail!(
                    "{cause}, since line {line} has `{other:.40}`; write all numbers alike, without thousands separators"
                );
            } else if self.decimal[index].is_none() && separator != usual {
                bail!(
                    "{cause}; write `{}` or `{}`",
                    text.replace(separator, usual.encode_utf8(&mut [0; 4])),
                    text.replace(separator, "")
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_float_holds_exactly_is_a_point() {
        for (text, value) in [("0", 0.0), ("-12.50", -12.5), ("1,25D2", 125.0), ("1e22", 1e22)] {
            assert_eq!(enclosure(text), Some(Interval::point(value)));
        }
        for text in ["0.1", "1e23", "1e-400", "9007199254740993", "0.50000000000000000000001"] {
            assert!(enclosure(text).unwrap().width() > 0.0, "{text}");
        }
        for text in ["", "inf", "NaN", "1e999", "1.234,5", "1.2.3"] {
            assert_eq!(enclosure(text), None);
        }
    }
}
