//! Extends the sign of a byte to 32 bits, and then truncates that to 16.
//!
//! If the byte was loaded as a signed 64-bit number, ptxas drops an extension straight to 16 bits.
//! The register then keeps its high half, and compares as greater than any `u16`.
//!
//! No upstream report is known.

pub fn rewrite(line: &str) -> Option<String> {
    let (types, operands) = line.strip_prefix("\tcvt.")?.split_once(" \t")?;
    let from = match types {
        "s16.s8" => "s16",
        _ => types.strip_prefix("s8.").filter(|from| from.starts_with('s'))?,
    };
    let (short, source) = operands.split_once(", ").filter(|(to, _)| to.starts_with("%rs"))?;
    Some(format!("\t{{ .reg .b32 word; cvt.s8.{from} word, {source} cvt.u16.u32 {short}, word; }}"))
}

#[cfg(test)]
mod tests {
    use super::rewrite;

    #[test]
    fn only_an_extension_to_16_bits_goes_through_a_word() {
        let right = "\t{ .reg .b32 word; cvt.s8.s64 word, %rd2; cvt.u16.u32 %rs3, word; }";
        assert_eq!(rewrite("\tcvt.s8.s64 \t%rs3, %rd2;").unwrap(), right);
        assert!(rewrite("\tcvt.s16.s8 \t%rs3, %rs2;").unwrap().contains("cvt.s8.s16 word, %rs2;"));
        assert_eq!(rewrite("\tcvt.s32.s8 \t%r3, %r2;"), None);
    }
}
