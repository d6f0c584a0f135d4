//! From the command line to a box and a program.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cuda_algorithms::Interval;
use kernels_gpu::sivia::{Instruction, MAX_SIDES};

use super::program::{Meaning, Scope, position_of};
use super::syntax::{Kind, Parser, Term, error_at};
use super::table;
use crate::files::{read_text, reading};
use crate::numbers::enclosure;

#[derive(clap::Args)]
#[group(id = "problem")]
pub struct Options {
    /// A constraint such as 'x^2+y^2 in [1,4]' or 'y <= sin(x)'. May be repeated
    #[arg(
        long,
        value_name = "FORMULA",
        allow_hyphen_values = true,
        required_unless_present = "model"
    )]
    set: Vec<String>,
    /// A variable and where to search, such as 'x=[-3,3]'. One for each, up to 8
    #[arg(long = "box", value_name = "RANGE", required = true)]
    sides: Vec<String>,
    /// A formula in the variables and the data's columns, that must come near each `y`
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, requires_all = ["data", "error"])]
    model: Option<String>,
    /// Measurements, with a header that names the columns
    #[arg(long, value_name = "FILE.csv", requires = "model")]
    data: Option<PathBuf>,
    /// How far the model may lie from each `y`
    #[arg(long, value_name = "NUMBER", requires = "model", value_parser = tolerance, allow_negative_numbers = true)]
    error: Option<Interval<f64>>,
}

fn tolerance(text: &str) -> Result<Interval<f64>> {
    enclosure(text).filter(|it| it.lo() >= 0.0).context("expected a number that is not negative")
}

pub struct Problem<'a> {
    pub names: Vec<&'a str>,
    pub start: Vec<Interval<f64>>,
    pub program: Vec<Instruction>,
}

impl<'a> Problem<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        ensure!(options.sides.len() <= MAX_SIDES, "there may be at most {MAX_SIDES} of --box");
        let mut problem = Self { names: Vec::new(), start: Vec::new(), program: Vec::new() };
        for text in &options.sides {
            problem.add_side(text).context("in --box")?;
        }
        for text in &options.set {
            problem.add_set(text).context("in --set")?;
        }
        if let Options { model: Some(model), data: Some(data), error: Some(error), .. } = options {
            problem.add_model(model, data, *error)?;
        }
        Ok(problem)
    }

    fn variables(&self) -> Vec<(&'a str, Meaning)> {
        self.names.iter().enumerate().map(|(side, &name)| (name, Meaning::Side(side))).collect()
    }

    fn add_side(&mut self, text: &'a str) -> Result<()> {
        let ((name, [lo, hi]), scope) =
            (Parser::whole(text, Parser::side)?, Scope { text, names: &[] });
        let (least, most) = (scope.constant(&lo)?, scope.constant(&hi)?);
        let side = Interval::new(least.lo(), most.hi());
        let (bounds, is_taken) =
            (lo.span.start..hi.span.end, self.names.contains(&&text[name.clone()]));
        ensure!(!is_taken, error_at(text, &name, "this variable has a box already"));
        ensure!(!side.is_empty(), error_at(text, &bounds, "the lower bound must come first"));
        ensure!(side.width().is_finite(), error_at(text, &bounds, "the width must be finite"));
        // Equal bounds fix the variable, also if no float is that number.
        let is_fixed = least == most;
        self.names.push(&text[name]);
        self.start.push(if is_fixed { Interval::point(side.midpoint()) } else { side });
        Ok(())
    }

    fn add_set(&mut self, text: &str) -> Result<()> {
        let ((term, limits), names) = (Parser::whole(text, Parser::set)?, self.variables());
        let scope = Scope { text, names: &names };
        let [least, most] =
            limits.each_ref().map(|limit| limit.as_ref().map(|it| scope.constant(it)).transpose());
        let bounds = [least?, most?];
        if let ([Some(least), Some(most)], [Some(first), Some(last)]) = (bounds, limits) {
            let span = first.span.start..last.span.end;
            ensure!(
                least.lo() <= most.hi(),
                error_at(text, &span, "the lower bound must come first")
            );
        }
        self.program.extend(scope.compile(&term)?.within(bounds));
        Ok(())
    }

    /// Each row becomes a constraint of its own, with its values as constants.
    fn add_model(
        &mut self,
        text: &str,
        data: &std::path::Path,
        error: Interval<f64>,
    ) -> Result<()> {
        const MAX_INSTRUCTIONS: usize = 1 << 22;
        let (term, mut columns) =
            (Parser::whole(text, Parser::sum).context("in --model")?, vec!["y"]);
        self.add_columns(text, &term, &mut columns);
        let file = read_text(data, table::MAX_BYTES)?;
        // A column takes the place of a constant, if the file has one of that name.
        let is_constant = |name: &&str| ["pi", "π", "e"].contains(&name.to_lowercase().as_str());
        columns.retain(|name| !is_constant(name) || table::has_columns(&file, &["y", name]));
        for row in reading(data, || table::read(&file, &columns))? {
            let mut names = self.variables();
            names.extend(columns.iter().copied().zip(row.iter().copied().map(Meaning::Value)));
            let code = Scope { text, names: &names }.compile(&term).context("in --model")?;
            self.program.extend(code.within([Some(row[0] - error), Some(row[0] + error)]));
            ensure!(
                self.program.len() <= MAX_INSTRUCTIONS,
                "the model takes more than {MAX_INSTRUCTIONS} operations for all rows; use fewer"
            );
        }
        Ok(())
    }

    /// Adds the names in `term` that are not variables.
    fn add_columns<'t>(&self, text: &'t str, term: &Term, columns: &mut Vec<&'t str>) {
        let name = &text[term.span.clone()];
        match &term.kind {
            Kind::Apply(_, operands) => {
                operands.iter().for_each(|it| self.add_columns(text, it, columns))
            }
            Kind::Name
                if position_of(name, self.names.iter().copied()).is_none()
                    && !columns.contains(&name) =>
            {
                columns.push(name)
            }
            _ => {}
        }
    }
}
