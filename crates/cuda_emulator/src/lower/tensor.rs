//! `mma` and `wgmma`, with accumulators of 32 or 64 bits, and a warpgroup's other instructions.

use super::builder::Builder;
use crate::ir::{Mma, Multiplicand, Op, Operand, Warpgroup};
use crate::ptx::Type::{self, *};
use crate::ptx::{self, Result, reject};

impl Builder<'_, '_> {
    fn require_sm_90a(&self) -> Result<()> {
        if (self.context.unit.target, self.context.unit.target_is_specific) != (90, true) {
            reject!(self.line(), "this needs `.target sm_90a`");
        }
        Ok(())
    }

    pub fn vector_sources(&mut self, index: usize, count: usize, ty: Type) -> Result<Vec<Operand>> {
        let list = self.operand(index)?;
        self.elements(list, count)?.iter().map(|it| self.value(it, ty)).collect()
    }

    pub fn vector_targets(&mut self, count: usize, ty: Type) -> Result<Vec<Operand>> {
        let list = self.operand(0)?;
        self.elements(list, count)?.iter().map(|it| self.register(it, ty)).collect()
    }

    /// Consumes the types of the accumulators and of operands A and B.
    fn mma_types(&mut self) -> Result<(Type, [Type; 2])> {
        let sum = self.take_type(&[F32, S32])?;
        let a =
            self.take_type(if sum == S32 { &[S8, U8] } else { &[F16, BF16, TF32, E4M3, E5M2] })?;
        let b = match a {
            S8 | U8 => self.take_type(&[S8, U8])?,
            E4M3 | E5M2 => self.take_type(&[E4M3, E5M2])?,
            _ => self.take_type(&[a])?,
        };
        Ok((sum, [a, b]))
    }

    /// Reads an immediate operand that has two valid values, and returns whether it is the second.
    fn flag(&mut self, index: usize, [off, on]: [i64; 2]) -> Result<bool> {
        match self.literal(index)? {
            value if value == off || value == on => Ok(value == on),
            _ => reject!(self.line(), "operand {} must be {off} or {on}", index + 1),
        }
    }
}

pub fn mma(b: &mut Builder) -> Result<()> {
    b.sync_warp()?;
    if b.peek_type() == Some(F64) {
        return mma_of_doubles(b);
    }
    let (sum, [a_type, b_type]) = b.mma_types()?;
    // A register of operand B covers 16 bytes of k.
    let shapes = [1, 2].map(|registers| format!("m16n8k{}", 16 * registers / a_type.size()));
    let registers = b.need_one_of(&[(&*shapes[0], 1), (&*shapes[1], 2)])?;
    b.require(match a_type {
        F16 if registers == 1 => 75,
        E4M3 | E5M2 => 89,
        _ => 80,
    })?;
    b.take_type(&[sum])?;
    b.need_one_of(&[("row", ())])?;
    b.need_one_of(&[("col", ())])?;
    let mma = Mma {
        multiplicands: [
            (Multiplicand::Registers(b.vector_sources(1, 2 * registers, B32)?), a_type),
            (Multiplicand::Registers(b.vector_sources(2, registers, B32)?), b_type),
        ],
        is_negated: false,
        saturates: sum == S32 && b.take("satfinite"),
        accumulates: b.constant(u32::MAX.into(), B32),
        addends: b.vector_sources(3, 4, B32)?,
        accumulators: b.vector_targets(4, B32)?,
    };
    b.emit(Op::Mma(Box::new(mma)));
    Ok(())
}

fn mma_of_doubles(b: &mut Builder) -> Result<()> {
    let shapes =
        [("m8n8k4", [8, 4]), ("m16n8k4", [16, 4]), ("m16n8k8", [16, 8]), ("m16n8k16", [16, 16])];
    let [m, k] = b.need_one_of(&shapes)?;
    b.require(if m == 8 { 80 } else { 90 })?;
    for modifier in ["row", "col", "f64", "f64", "f64", "f64"] {
        b.need_one_of(&[(modifier, ())])?;
    }
    b.take("rn");
    let multiplicands = [b.vector_sources(1, m * k / 32, F64)?, b.vector_sources(2, k / 4, F64)?];
    let mma = Mma {
        multiplicands: multiplicands.map(|it| (Multiplicand::Registers(it), F64)),
        is_negated: false,
        saturates: false,
        accumulates: b.constant(u32::MAX.into(), B32),
        addends: b.vector_sources(3, m / 4, F64)?,
        accumulators: b.vector_targets(m / 4, F64)?,
    };
    b.emit(Op::Mma(Box::new(mma)));
    Ok(())
}

fn emit(b: &mut Builder, op: Warpgroup) -> Result<()> {
    b.emit(Op::Warpgroup(Box::new(op)));
    Ok(())
}

pub fn set_max_registers(b: &mut Builder) -> Result<()> {
    b.require_sm_90a()?;
    b.sync_warp()?;
    b.take_type(&[U32])?;
    let (increases, count) = (b.need_one_of(&[("inc", true), ("dec", false)])?, b.literal(0)?);
    if !(24..=256).contains(&count) || count % 8 != 0 {
        reject!(b.line(), "the count must be a multiple of 8 from 24 to 256");
    }
    emit(b, Warpgroup::SetMaxRegisters { count: count as u32, increases })
}

pub fn wgmma(b: &mut Builder) -> Result<()> {
    b.require_sm_90a()?;
    b.sync_warp()?;
    match b.need_one_of(&["mma_async", "fence", "commit_group", "wait_group"].map(|it| (it, it)))? {
        "mma_async" => product(b),
        "fence" => emit(b, Warpgroup::Fence),
        "commit_group" => emit(b, Warpgroup::Commit),
        _ => {
            let pending = b.literal(0)? as u64;
            emit(b, Warpgroup::Wait(pending))
        }
    }
}

fn product(b: &mut Builder) -> Result<()> {
    let (sum, [a_type, b_type]) = b.mma_types()?;
    let k = 32 / a_type.size();
    let mut widths = (8..=256).step_by(8).filter(|n| sum == F32 || *n <= 32 || n % 16 == 0);
    let Some(n) = widths.find(|n| b.take(&format!("m64n{n}k{k}"))) else {
        reject!(b.line(), "expected a shape from .m64n8k{k} to .m64n256k{k} that these types have")
    };
    // Only floats have the two scales, and only 16-bit ones in shared memory can be transposed.
    let is_negated = sum == F32 && b.flag(4, [1, -1])? != b.flag(5, [1, -1])?;
    let mut transposes = 6..;
    let mut in_shared = |b: &mut Builder, index| -> Result<_> {
        let transpose = transposes.next().filter(|_| a_type.size() == 2);
        let is_k_major = transpose.map_or(Ok(true), |index| b.flag(index, [1, 0]))?;
        Ok(Multiplicand::Shared { descriptor: b.source(index, B64)?, is_k_major })
    };
    let a = match b.operand(1)? {
        ptx::Operand::Vector(_) => Multiplicand::Registers(b.vector_sources(1, 4, B32)?),
        _ => in_shared(b, 1)?,
    };
    let accumulators = b.vector_targets(n / 2, B32)?;
    let mma = Mma {
        multiplicands: [(a, a_type), (in_shared(b, 2)?, b_type)],
        is_negated,
        saturates: sum == S32 && b.take("satfinite"),
        accumulates: b.source(3, Pred)?,
        addends: accumulators.clone(),
        accumulators,
    };
    b.emit(Op::Mma(Box::new(mma)));
    Ok(())
}
