//! Makes the source of a program from its number. Programs are safe Rust, and use nothing whose
//! result the language leaves open, so each has one right outcome.

mod chains;
mod copies;
mod expressions;
mod indexing;
mod types;
mod values;

use test_support::Random;

type Reference = fn(f64) -> f64;

/// Math functions, with the host's `f64` form as their reference.
pub const MATH: [(&str, Reference); 8] = [
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("atan", f64::atan),
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("ln", f64::ln),
    ("log2", f64::log2),
    ("cbrt", f64::cbrt),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Arithmetic, data types and calls, on a few words of input for each thread.
    Values,
    /// Slices indexed by thread indices, parameters and loop counters.
    Indexing,
    /// A few operations at a time, with casts between all widths.
    Chains,
    /// Arrays that move between memory spaces.
    Copies,
}

pub struct Program {
    pub number: u64,
    pub kind: Kind,
    /// The items of its module, among them `run`.
    pub source: String,
    /// Whether contraction can change its outcome.
    pub can_fuse: bool,
    pub math: Option<MathCall>,
}

/// The one inexact function that a program may call.
#[derive(Clone, Copy)]
pub struct MathCall {
    pub reference: fn(f64) -> f64,
    pub is_single: bool,
}

impl Program {
    pub fn new(number: u64) -> Self {
        let mut random = Random::new(number);
        let (kind, (source, math)) = match random.u8(..20) {
            0..4 => (Kind::Indexing, (indexing::generate(random), None)),
            4..7 => (Kind::Values, values::generate(random)),
            7..9 => (Kind::Copies, (copies::generate(random), None)),
            _ => (Kind::Chains, (chains::generate(random), None)),
        };
        let can_fuse = kind == Kind::Values && (source.contains("f32") || source.contains("f64"));
        Self { number, kind, source, can_fuse, math }
    }

    /// Of its module, its kernel and its symbol on the CPU.
    pub fn name(&self) -> String {
        format!("program_{}", self.number)
    }
}

/// The file that the crate in `kernels/` includes.
pub fn source_file<'a>(programs: impl IntoIterator<Item = &'a Program>) -> String {
    let (mut names, mut modules) = (String::new(), String::new());
    for program in programs {
        names += &format!("{} ", program.name());
        modules += &format!("mod {} {{\nuse super::*;\n{}}}\n\n", program.name(), program.source);
    }
    format!("{modules}programs!({names});\n")
}

/// Gives each thread eight words of input.
const OWN_WORDS: &str = "let own = &words[thread::index_1d() as usize * 8..][..8];\n";

fn entry_point(body: &str) -> String {
    format!(
        "#[inline(always)]\npub fn run(inputs: Inputs, sum: &mut Sum) {{\n\
         let Inputs {{ words, bytes, units, n, m, k, s, shape, table }} = inputs;\n{body}}}\n"
    )
}

pub fn pick<T: Clone>(random: &mut Random, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Like [`pick`], preferring the last ones.
fn pick_recent<T: Clone>(random: &mut Random, choices: &[T]) -> T {
    let first = random.usize(..choices.len());
    pick(random, &choices[first..])
}

/// Replaces each `<hole>` of a template, whose name is letters and digits.
pub fn fill(template: &str, mut contents: impl FnMut(&str) -> String) -> String {
    let mut pieces = template.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |name: &str| name.chars().all(char::is_alphanumeric);
        match piece.split_once('>').filter(|(name, _)| is_name(name)) {
            Some((hole, rest)) => text.extend([&contents(hole), rest]),
            None => text.extend(["<", piece]),
        }
    }
    text
}
