//! A warp's part of a product on the tensor cores.
//!
//! Each sum is rounded once. The ISA leaves that open, and a GPU's last bits differ.

use super::interpreter::Executor;
use crate::error::{Code, Result};
use crate::ir::{Factors, LANES, Mask, Operand, Product, Space};
use crate::math::float;
use crate::memory::tensor_map::swizzled;
use crate::ptx::Type;

const DEPTH: usize = 16;

/// A row of the left factor, or a column of the right one.
type Line = [f64; DEPTH];

impl Executor<'_, '_> {
    pub fn multiply(&mut self, product: &Product) -> Result {
        if self.at.lanes != Mask::MAX {
            let message = "all 32 lanes of a warp must make a matrix product together";
            return Err(self.fault_here(Code::IllegalInstruction, message));
        }
        let (element, registers) = (product.element, self.registers);
        let (left, right, sign) = match product.factors {
            Factors::Registers([ref left, ref right]) => (
                self.lines_in_registers(left, 16, element),
                self.lines_in_registers(right, 8, element),
                1.0,
            ),
            Factors::Shared { descriptors, by_depth, is_negated } => {
                let first = self.warp.index as usize % 4 * 16;
                let left = self.lines_in_memory(descriptors[0], by_depth[0], first, 16, element)?;
                let right = self.lines_in_memory(
                    descriptors[1],
                    by_depth[1],
                    0,
                    2 * product.sums.len(),
                    element,
                )?;
                (left, right, if is_negated { -1.0 } else { 1.0 })
            }
        };
        let accumulates = registers.get(product.accumulates, 0) != 0;
        let sums_of = |(index, &addend): (usize, &Operand)| -> [u32; LANES] {
            std::array::from_fn(|lane| {
                let row = &left[lane / 4 + index / 2 % 2 * 8];
                let column = &right[index / 4 * 8 + lane % 4 * 2 + index % 2];
                let sum: f64 = row.iter().zip(column).map(|(a, b)| a * b).sum();
                let addend = if accumulates {
                    f32::from_bits(registers.get(addend, lane) as u32)
                } else {
                    0.0
                };
                ((sign * sum + f64::from(addend)) as f32).to_bits()
            })
        };
        let sums: Vec<_> = product.addends.iter().enumerate().map(sums_of).collect();
        product
            .sums
            .iter()
            .zip(&sums)
            .for_each(|(&target, sums)| registers.blend(target, Mask::MAX, sums));
        Ok(())
    }

    /// Each register has 8 lines to a depth of 8; the next has the next lines, if there are any.
    fn lines_in_registers(&self, operands: &[Operand], count: usize, element: Type) -> Vec<Line> {
        let mut lines = vec![[0.0; DEPTH]; count];
        for (index, &operand) in operands.iter().enumerate() {
            for (lane, &pair) in self.registers.all::<u32>(operand).iter().enumerate() {
                let (line, depth) =
                    (index * 8 % count + lane / 4, index * 8 / count * 8 + lane % 4 * 2);
                lines[line][depth] = float::value(element, (pair as u16).into());
                lines[line][depth + 1] = float::value(element, ((pair >> 16) as u16).into());
            }
        }
        lines
    }

    /// Follows the ISA's canonical layouts, in pieces of 8 elements.
    fn lines_in_memory(
        &mut self,
        descriptor: Operand,
        by_depth: bool,
        first: usize,
        count: usize,
        element: Type,
    ) -> Result<Vec<Line>> {
        let descriptor = self.registers.get(descriptor, 0);
        if descriptor >> 49 & 7 != 0 {
            return Err(self.fault_here(
                Code::NotSupported,
                "the emulator knows no base offset in a matrix descriptor",
            ));
        }
        let [start, leading, stride] = [0, 16, 32].map(|shift| (descriptor >> shift & 0x3fff) * 16);
        let swizzle = [16, 128, 64, 32][(descriptor >> 62) as usize];
        let mut lines = vec![[0.0; DEPTH]; count];
        for piece in 0..2 * count {
            let (line, depth) = if by_depth {
                (piece / 2, piece % 2 * 8)
            } else {
                (piece / DEPTH * 8, piece % DEPTH)
            };
            let (i, k, span) = ((first + line) as u64, depth as u64, swizzle / 2);
            let offset = match (by_depth, swizzle) {
                (true, 16) => i / 8 * stride + i % 8 * 16 + k / 8 * leading,
                (true, _) => i / 8 * stride + i % 8 * swizzle + 2 * k,
                (false, 16) => i / 8 * stride + k % 8 * 16 + k / 8 * leading,
                (false, _) => i / span * leading + i % span * 2 + k % 8 * swizzle + k / 8 * stride,
            };
            let mut bytes = [0; 16];
            self.read_bytes(0, Space::Shared, swizzled(start + offset, swizzle), &mut bytes)?;
            for (next, &bits) in bytes.as_chunks::<2>().0.iter().enumerate() {
                let (line, depth) =
                    if by_depth { (line, depth + next) } else { (line + next, depth) };
                lines[line][depth] = float::value(element, u16::from_le_bytes(bits).into());
            }
        }
        Ok(lines)
    }
}
