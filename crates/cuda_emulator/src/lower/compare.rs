//! Comparison and selection.

use super::bitwise::combine;
use super::builder::{Builder, for_type};
use crate::ir::{Operand, binary, ternary};
use crate::math::float::{self, Round};
use crate::ptx::Result;
use crate::ptx::Type::{self, *};

const SELECTABLE: &[Type] = &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
const HALVES: &[Type] = &[F16, BF16, F16x2, BF16x2];

#[derive(Clone, Copy)]
enum Test {
    Equal,
    Less,
    LessOrEqual,
    /// Less or greater: false if either is a NaN.
    Differs,
    Ordered,
}

/// A test, whether its operands are swapped, and whether its result is negated.
type Relation = (Test, bool, bool);

const RELATIONS: [(&str, Relation); 6] = [
    ("eq", (Test::Equal, false, false)),
    ("ne", (Test::Differs, false, false)),
    ("lt", (Test::Less, false, false)),
    ("le", (Test::LessOrEqual, false, false)),
    ("gt", (Test::Less, true, false)),
    ("ge", (Test::LessOrEqual, true, false)),
];
const UNSIGNED_RELATIONS: [(&str, Relation); 4] = [
    ("lo", RELATIONS[2].1),
    ("ls", RELATIONS[3].1),
    ("hi", RELATIONS[4].1),
    ("hs", RELATIONS[5].1),
];
const FLOAT_RELATIONS: [(&str, Relation); 8] = [
    ("equ", (Test::Differs, false, true)),
    ("neu", (Test::Equal, false, true)),
    ("ltu", (Test::LessOrEqual, true, true)),
    ("leu", (Test::Less, true, true)),
    ("gtu", (Test::LessOrEqual, false, true)),
    ("geu", (Test::Less, false, true)),
    ("num", (Test::Ordered, false, false)),
    ("nan", (Test::Ordered, false, true)),
];

fn test(
    b: &mut Builder,
    (test, swapped, negated): Relation,
    ty: Type,
    [x, y]: [Operand; 2],
) -> Operand {
    let function = match test {
        _ if ty.is_float() => for_type!(ty, float T => match test {
            Test::Equal => binary(|x: T, y: T| x == y),
            Test::Less => binary(|x: T, y: T| x < y),
            Test::LessOrEqual => binary(|x: T, y: T| x <= y),
            Test::Differs => binary(|x: T, y: T| (x < y) | (y < x)),
            Test::Ordered => binary(|x: T, y: T| !x.is_nan() & !y.is_nan()),
        }),
        Test::Less => for_type!(ty, integer T => binary(|x: T, y: T| x < y)),
        Test::LessOrEqual => for_type!(ty, integer T => binary(|x: T, y: T| x <= y)),
        _ => for_type!(Type::untyped(ty.size()), T => match test {
            Test::Equal => binary(|x: T, y: T| x == y),
            _ => binary(|x: T, y: T| x != y),
        }; B16 u16, B64 u64; u32),
    };
    let result = b.vector(function, &if swapped { [y, x] } else { [x, y] });
    if negated { b.not(result) } else { result }
}

/// Compares operands 1 and 2, giving one predicate for each element.
fn compare(b: &mut Builder, ty: Type) -> Result<Vec<Operand>> {
    let special = match ty {
        _ if ty.is_float() => b.take_one_of(&FLOAT_RELATIONS),
        U16 | U32 | U64 => b.take_one_of(&UNSIGNED_RELATIONS),
        _ => None,
    };
    let ordered = ty.is_float() || ty.is_integer();
    let relation = match special {
        Some(relation) => relation,
        None => b.need_one_of(if ordered { &RELATIONS } else { &RELATIONS[..2] })?,
    };
    let flushes = matches!(ty.element(), F32 | F16) && b.take("ftz");
    let values = b.float_sources(ty, 2, flushes)?;
    let values = [values[0], values[1]];
    if !HALVES.contains(&ty) {
        return Ok(vec![test(b, relation, ty, values)]);
    }
    let element = |shift| {
        let widen = move |[x, ..]: [u64; 4]| float::value(ty.element(), x >> shift).to_bits();
        let widened = values.map(|value| b.scalar(F64, &[value], widen));
        test(b, relation, F64, widened)
    };
    Ok((0..ty.bits()).step_by(16).map(element).collect())
}

/// Applies the `.and`, `.or` or `.xor` with operand 3, if the instruction has one.
fn combine_each(b: &mut Builder, predicates: &mut [Operand]) -> Result<()> {
    if let Some(name) = b.take_any(&["and", "or", "xor"]) {
        let other = b.source(3, Pred)?;
        for predicate in predicates {
            *predicate = combine(b, name, Pred, &[*predicate, other]);
        }
    }
    Ok(())
}

pub fn set_predicate(b: &mut Builder) -> Result<()> {
    let ty = b.take_type(&[SELECTABLE, HALVES].concat())?;
    let mut predicates = compare(b, ty)?;
    let (first, second) = b.destination_pair(Pred)?;
    if second.is_some() && predicates.len() == 1 {
        predicates.push(b.not(predicates[0]));
    }
    combine_each(b, &mut predicates)?;
    if let Some(second) = second {
        b.assign(second, predicates[1]);
    }
    b.assign(first, predicates[0]);
    Ok(())
}

pub fn set(b: &mut Builder) -> Result<()> {
    let out = b.take_type(&[&[U16, S16, U32, S32, F32], HALVES].concat())?;
    let ty = b.take_type(&[SELECTABLE, HALVES].concat())?;
    let mut predicates = compare(b, ty)?;
    combine_each(b, &mut predicates)?;
    let truth = match predicates.len() {
        _ if out.is_float() => float::round(out.element(), 1.0, Round::NearestTiesToEven),
        1 => u64::MAX,
        _ => 0xffff,
    };
    let result =
        b.scalar(out, &predicates, move |[low, high, ..]| low & truth | (high & truth) << 16);
    b.finish(out, result)
}

fn choose(b: &mut Builder, ty: Type, condition: Operand) -> Result<()> {
    let values = b.sources(&[ty, ty])?;
    let function =
        for_type!(ty, width T => ternary(|x: T, y: T, first: bool| if first { x } else { y }));
    let result = b.vector(function, &[values[0], values[1], condition]);
    b.finish(ty, result)
}

pub fn select(b: &mut Builder) -> Result<()> {
    let ty = b.take_type(SELECTABLE)?;
    let condition = b.source(3, Pred)?;
    choose(b, ty, condition)
}

pub fn select_by_sign(b: &mut Builder) -> Result<()> {
    let (ty, tested) = (b.take_type(SELECTABLE)?, b.take_type(&[S32, F32])?);
    let flushes = tested == F32 && b.take("ftz");
    let value = b.source(3, tested)?;
    let value = b.flush_if(flushes, tested, value);
    let condition = test(b, (Test::LessOrEqual, false, false), tested, [Operand::ZERO, value]);
    choose(b, ty, condition)
}
