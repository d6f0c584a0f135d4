//! `ldmatrix` and `stmatrix`. Each lane gets a row's address from another lane by a shuffle, and
//! moves its own fragment of that row.

use super::builder::{Builder, padded};
use crate::ir::{Address, Anchor, CollectiveKind, Op, Operand, Space, Special, Transfer};
use crate::ptx::Result;
use crate::ptx::Type::*;

/// The 8 by 8 matrices of one instruction.
struct Matrices {
    count: usize,
    transposes: bool,
    space: Space,
    /// The low and high half of the row address that each lane gives.
    rows: [Operand; 2],
    lane: Operand,
}

impl Matrices {
    /// Consumes the modifiers, and reads the address at operand `index`.
    fn read(b: &mut Builder, index: usize) -> Result<Self> {
        b.sync_warp()?;
        b.need_one_of(&[("m8n8", ())])?;
        b.take_type(&[B16])?;
        let count = b.need_one_of(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
        let (transposes, address) = (b.take("trans"), b.address(index, 16)?);
        let own = b.sum_of(address);
        let rows = [0, 32].map(|shift| b.scalar(B32, &[own], move |[own, ..]| own >> shift));
        let lane = b.produce(false, |result| Op::Special { result, register: Special::Lane });
        Ok(Self { count, transposes, space: address.space, rows, lane })
    }

    /// The access to a lane's register of a matrix. A transposed one has two halves, in two rows.
    fn transfer(&self, b: &mut Builder, matrix: u64, half: u64, value: Operand) -> Transfer {
        let Self { transposes, space, lane, .. } = *self;
        let row = b.scalar(B32, &[lane], move |[lane, ..]| {
            8 * matrix + if transposes { lane % 4 * 2 + half } else { lane / 4 }
        });
        let whole_warp = b.constant(31, B32);
        let [low, high] = self.rows.map(|half| {
            b.full_warp_collective(CollectiveKind::ShuffleIndex, &[half, row, whole_warp])
        });
        let base = b.scalar(B64, &[low, high, lane], move |[low, high, lane, _]| {
            let column = if transposes { lane / 4 * 2 } else { lane % 4 * 4 };
            // A row that is not aligned to its 16 bytes must fault.
            (high << 32 | low).wrapping_add(column) | u64::from(low % 16 != 0)
        });
        Transfer {
            address: Address { space, anchor: Anchor::Zero, base, offset: 0 },
            size: if transposes { 2 } else { 4 },
            count: 1,
            sign_extends: false,
            semantics: None,
            values: padded(&[value]),
        }
    }
}

pub fn load(b: &mut Builder) -> Result<()> {
    b.require(75)?;
    let matrices = Matrices::read(b, 1)?;
    for (matrix, target) in (0..).zip(b.vector_targets(matrices.count, B32)?) {
        let mut load = |half| {
            let transfer = matrices.transfer(b, matrix, half, Operand::ZERO);
            b.produce(false, |value| Op::Load(Transfer { values: padded(&[value]), ..transfer }))
        };
        let value = if matrices.transposes {
            let halves = [0, 1].map(load);
            b.scalar(B32, &halves, |[low, high, ..]| high << 16 | low & 0xffff)
        } else {
            load(0)
        };
        b.assign(target, value);
    }
    Ok(())
}

pub fn store(b: &mut Builder) -> Result<()> {
    b.require(90)?;
    let matrices = Matrices::read(b, 0)?;
    for (matrix, source) in (0..).zip(b.vector_sources(1, matrices.count, B32)?) {
        for half in 0..=u64::from(matrices.transposes) {
            let value = b.scalar(B32, &[source], move |[both, ..]| both >> (16 * half));
            let transfer = matrices.transfer(b, matrix, half, value);
            b.emit(Op::Store(transfer));
        }
    }
    Ok(())
}
