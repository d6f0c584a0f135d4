//! Bit-field and byte instructions.

use crate::ptx::Type;

fn low_bits(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The 32-bit instructions read one byte of a position or a length, and the others all of it.
fn bit_count(ty: Type, operand: u64) -> u64 {
    if ty.is_wide() { (operand as u32).min(0xff).into() } else { operand & 0xff }
}

/// `bfe`
pub fn extract_field(ty: Type, bits: u64, position: u64, length: u64) -> u64 {
    let [position, length] = [position, length].map(|count| bit_count(ty, count));
    // The 128-bit value supplies the sign, or zeros, above the type's top bit.
    let field = (ty.value(bits) >> position.min(127)) as u64 & low_bits(length);
    let negative = ty.is_signed() && (1..64).contains(&length) && field >> (length - 1) != 0;
    if negative { field | !low_bits(length) } else { field }
}

/// `bfi`
pub fn insert_field(ty: Type, field: u64, bits: u64, position: u64, length: u64) -> u64 {
    let shift = |value: u64| value.unbounded_shl(bit_count(ty, position) as u32);
    let mask = shift(low_bits(bit_count(ty, length)));
    bits & !mask | shift(field) & mask
}

/// `bfind`: the position of the highest bit that differs from the sign.
pub fn highest_bit(ty: Type, bits: u64, as_shift: bool) -> u64 {
    let value = ty.value(bits);
    let position = (if value < 0 { !value } else { value }).checked_ilog2();
    position.map_or(u32::MAX, |at| if as_shift { ty.bits() - 1 - at } else { at }).into()
}

/// `fns`: the position of the `offset`th set bit, counting from `base`.
pub fn nth_set_bit(mask: u32, base: u32, offset: i32) -> u32 {
    let set = |&bit: &u32| bit < 32 && mask >> bit & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    let found = match offset {
        0 => Some(base).filter(set),
        // The hardware cannot negate it.
        i32::MIN => Some(0),
        1.. => (base..32).filter(set).nth(skipped),
        _ => (0..=base.min(31)).rev().filter(set).nth(skipped),
    };
    found.unwrap_or(u32::MAX)
}

/// `bmsk`
pub fn field_mask(position: u32, length: u32, clamp: bool) -> u32 {
    let limit = |count: u32| if clamp { count.min(32) } else { count % 32 };
    (low_bits(limit(length).into()) << limit(position)) as u32
}

/// `szext`
pub fn extend(ty: Type, bits: u64, length: u32, clamp: bool) -> u64 {
    extract_field(ty, bits, 0, if clamp { length.min(32) } else { length % 32 }.into())
}

/// `prmt`: each nibble of `selector` picks a byte of `high:low`, or that byte's sign.
#[inline(always)]
pub fn permute(low: u32, high: u32, selector: u32) -> u32 {
    let pick = |place: u32| {
        let nibble = selector >> (4 * place);
        let byte = (if nibble & 4 == 0 { low } else { high }) >> (8 * (nibble & 3)) & 0xff;
        (if nibble & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * place)
    };
    pick(0) | pick(1) | pick(2) | pick(3)
}

/// The selectors behind the four values of each of `prmt`'s named modes.
pub const PERMUTE_MODES: [(&str, [u32; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

/// `lop3`
pub fn truth_table([a, b, c, table]: [u64; 4]) -> u64 {
    let literal = |bits: u64, set: u64| if set != 0 { bits } else { !bits };
    let rows = (0..8).filter(|row| table >> row & 1 != 0);
    rows.fold(0, |sum, row| sum | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
}
