//! A warp's part of a matrix multiply-accumulate (`mma` or `wgmma`) on the tensor cores.
//!
//! Each accumulator is rounded once. The ISA leaves the rounding unspecified, and a GPU's last bits
//! differ. For `f64` it specifies fused multiply-adds, but not their order.

use std::sync::LazyLock;

use super::interpreter::Executor;
use crate::error::{Code, Result};
use crate::ir::{LANES, Mask, Mma, Multiplicand, Operand, Space};
use crate::math::float;
use crate::memory::tensor_map::swizzled;
use crate::ptx::Type;

/// The bytes of a row of operand A, or of a column of operand B. A short shape leaves half zero.
type Line = [u8; 32];

/// The exact values of the lines' elements, line after line.
fn values(lines: &[Line], element: Type) -> Vec<f64> {
    static BYTES: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
        [Type::E4M3, Type::E5M2].map(|ty| std::array::from_fn(|it| float::byte_value(ty, it as u8)))
    });
    let value = |bytes: &[u8]| {
        let bits = bytes.iter().rfold(0, |above, &byte| above << 8 | u64::from(byte));
        match element {
            Type::S8 | Type::U8 => element.value(bits) as i32 as f64,
            Type::E4M3 | Type::E5M2 => BYTES[usize::from(element == Type::E5M2)][bits as usize],
            Type::TF32 => float::value(Type::F32, bits & !0x1fff),
            _ => float::value(element, bits),
        }
    };
    lines.as_flattened().chunks(element.size() as usize).map(value).collect()
}

impl Executor<'_, '_> {
    pub fn run_mma(&mut self, mma: &Mma) -> Result {
        if self.at.lanes != Mask::MAX {
            let message = "all 32 lanes of a warp must run a matrix multiply together";
            return Err(self.fault_here(Code::IllegalInstruction, message));
        }
        let (registers, [a, b]) = (self.registers, &mma.multiplicands);
        if let [(Multiplicand::Registers(a), Type::F64), (Multiplicand::Registers(b), _)] = [a, b] {
            self.multiply_doubles(mma, a, b);
            return Ok(());
        }
        let first_row = self.warp.index as usize % 4 * 16;
        let mut chunks = Vec::new();
        let a_rows = self.read_multiplicand(a, first_row, 16, &mut chunks)?;
        let b_columns = self.read_multiplicand(b, 0, 2 * mma.accumulators.len(), &mut chunks)?;
        if mma.is_async() && self.worker.launch.settings.checks.race {
            self.keep_reading(chunks);
        }
        let (k, is_integer) = (a_rows.len() / 16, a.1.is_integer());
        let accumulates = registers.get(mma.accumulates, 0) != 0;
        let accumulators_of = |(index, &addend): (usize, &Operand)| -> [u32; LANES] {
            std::array::from_fn(|lane| {
                let row = &a_rows[(lane / 4 + index / 2 % 2 * 8) * k..][..k];
                let column = &b_columns[(index / 4 * 8 + lane % 4 * 2 + index % 2) * k..][..k];
                let sum: f64 = row.iter().zip(column).map(|(a, b)| a * b).sum();
                let sum = if mma.is_negated { -sum } else { sum };
                let addend = if accumulates { registers.get(addend, lane) as u32 } else { 0 };
                match (is_integer, mma.saturates) {
                    (true, true) => (addend as i32).saturating_add(sum as i32) as u32,
                    (true, false) => addend.wrapping_add_signed(sum as i32),
                    (false, _) => ((sum + f64::from(f32::from_bits(addend))) as f32).to_bits(),
                }
            })
        };
        let accumulators: Vec<_> = mma.addends.iter().enumerate().map(accumulators_of).collect();
        mma.accumulators
            .iter()
            .zip(&accumulators)
            .for_each(|(&target, accumulators)| registers.blend(target, Mask::MAX, accumulators));
        Ok(())
    }

    /// Each register holds 8 rows of A or columns of B, for 4 values of k. A's go through the rows first.
    fn multiply_doubles(&self, mma: &Mma, a: &[Operand], b: &[Operand]) {
        let (registers, bands) = (self.registers, a.len() / b.len());
        let value = |operand, lane| f64::from_bits(registers.get(operand, lane));
        let accumulators_of = |(index, &addend): (usize, &Operand)| -> [u64; LANES] {
            std::array::from_fn(|lane| {
                let (row, col) = (lane / 4, lane % 4 * 2 + index % 2);
                let add_term = |sum, k: usize| {
                    let left = value(a[k / 4 * bands + index / 2], 4 * row + k % 4);
                    left.mul_add(value(b[k / 4], 4 * col + k % 4), sum)
                };
                (0..4 * b.len()).fold(value(addend, lane), add_term).to_bits()
            })
        };
        let accumulators = Vec::from_iter(mma.addends.iter().enumerate().map(accumulators_of));
        for (&target, accumulators) in mma.accumulators.iter().zip(&accumulators) {
            registers.blend(target, Mask::MAX, accumulators);
        }
    }

    /// The values of `count` lines. In shared memory, which has all warps' lines, they start at
    /// `first`, and the address of each chunk that is read is added to `chunks`.
    fn read_multiplicand(
        &mut self,
        (multiplicand, element): &(Multiplicand, Type),
        first: usize,
        count: usize,
        chunks: &mut Vec<u32>,
    ) -> Result<Vec<f64>> {
        let lines = match *multiplicand {
            Multiplicand::Registers(ref fragment) => self.lines_in_registers(fragment, count),
            Multiplicand::Shared { descriptor, is_k_major } => {
                self.lines_in_memory(descriptor, is_k_major, first, count, chunks)?
            }
        };
        Ok(values(&lines, *element))
    }

    /// Reads a fragment. Each register holds 8 rows of A or columns of B, for 16 bytes of k.
    /// Successive registers go through the rows or columns first, and then along k.
    fn lines_in_registers(&self, fragment: &[Operand], count: usize) -> Vec<Line> {
        let mut lines = vec![Line::default(); count];
        for (index, &operand) in fragment.iter().enumerate() {
            for (lane, word) in self.registers.all::<u32>(operand).iter().enumerate() {
                let (line, byte) =
                    (index * 8 % count + lane / 4, index * 8 / count * 16 + lane % 4 * 4);
                lines[line][byte..][..4].copy_from_slice(&word.to_le_bytes());
            }
        }
        lines
    }

    /// Follows the ISA's canonical layouts, in chunks of 16 bytes. Here k counts pairs of bytes,
    /// which are the elements of every operand that is not K-major.
    fn lines_in_memory(
        &mut self,
        descriptor: Operand,
        is_k_major: bool,
        first: usize,
        count: usize,
        chunks: &mut Vec<u32>,
    ) -> Result<Vec<Line>> {
        let descriptor = self.registers.get(descriptor, 0);
        if descriptor >> 49 & 7 != 0 {
            return Err(self.fault_here(
                Code::NotSupported,
                "the emulator does not support a base offset in a matrix descriptor",
            ));
        }
        let [start, leading, stride] = [0, 16, 32].map(|shift| (descriptor >> shift & 0x3fff) * 16);
        let swizzle = [16, 128, 64, 32][(descriptor >> 62) as usize];
        let mut lines = vec![Line::default(); count];
        for chunk in 0..2 * count {
            let (line, depth) =
                if is_k_major { (chunk / 2, chunk % 2 * 8) } else { (chunk / 16 * 8, chunk % 16) };
            let (i, k, span) = ((first + line) as u64, depth as u64, swizzle / 2);
            let offset = match (is_k_major, swizzle) {
                (true, 16) => i / 8 * stride + i % 8 * 16 + k / 8 * leading,
                (true, _) => i / 8 * stride + i % 8 * swizzle + 2 * k,
                (false, 16) => i / 8 * stride + k % 8 * 16 + k / 8 * leading,
                (false, _) => i / span * leading + i % span * 2 + k % 8 * swizzle + k / 8 * stride,
            };
            let (address, mut bytes) = (swizzled(start + offset, swizzle), [0; 16]);
            let in_block = address + u64::from(self.block.shared_base());
            self.read_bytes(0, Space::Shared, in_block, &mut bytes)?;
            chunks.push(address as u32);
            for (next, pair) in bytes.chunks(2).enumerate() {
                let (line, depth) =
                    if is_k_major { (line, depth + next) } else { (line + next, depth) };
                lines[line][2 * depth..][..2].copy_from_slice(pair);
            }
        }
        Ok(lines)
    }
}
