//! Operands of each type: every pair of 32 edge values, then random ones that favour ties,
//! limits and cancellation.

/// How many inputs an instruction can have.
pub const COLUMNS: usize = 4;
const EDGES: usize = 32;

/// A PTX type.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    /// The bits of one element, or 1 for a predicate.
    pub bits: u32,
    /// How many of them are a float's fraction; 0 for an integer.
    pub fraction: u32,
    pub elements: u32,
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let (element, elements) = name.strip_suffix("x2").map_or((name, 1), |half| (half, 2));
        let (bits, fraction) = match element {
            "pred" => (1, 0),
            "e4m3" | "e5m2" => (8, 0),
            "f16" => (16, 10),
            "bf16" => (16, 7),
            "f32" | "tf32" => (32, 23),
            "f64" => (64, 52),
            _ => (element.strip_prefix(['b', 'u', 's'])?.parse().ok().filter(|&n| n >= 8)?, 0),
        };
        Some(Self { bits, fraction, elements })
    }

    /// The width of the register that holds it.
    pub fn register_bits(self) -> u32 {
        if self.bits == 1 { 1 } else { (self.bits * self.elements).max(16) }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn bias(self) -> i64 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    fn edge(self, index: usize) -> u64 {
        let top = 1u64 << (self.bits - 1);
        if self.fraction == 0 {
            let small = [0, 1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256];
            let halves = [0x7fff, 0x8000, 0xffff, 0x7f_ffff, 0x80_0000, 0x8000_0000];
            let limits = [top, top + 1, top - 1, top.wrapping_sub(2), !0, !1, !31];
            return [&small[..], &halves, &limits].concat()[index];
        }
        let (normal, one) = (1 << self.fraction, (self.bias() as u64) << self.fraction);
        let (infinity, half) = (top - normal, normal / 2);
        let finite = [0, 1, normal - 1, normal, normal + 1, one - normal, one - 1, one, one + 1];
        let ties = [one + half, one + normal + half / 2];
        let beyond = [infinity - 1, infinity, infinity + half, infinity + 5, top - 3];
        [&finite[..], &ties, &beyond].concat()[index / 2] | (top * (index as u64 % 2))
    }

    fn random(self, random: &mut Random) -> u64 {
        let (bits, tail) = (random.next(), (1u64 << random.below(self.bits.min(56).into())) - 1);
        let digits = [bits, bits, bits & !tail, bits | tail][random.below(4) as usize];
        if self.fraction == 0 {
            let shortened = digits >> random.below(64);
            return [digits, digits, shortened, !shortened, bits % 70][random.below(5) as usize];
        }
        let (least, most) = match random.below(8) {
            0 | 1 => (-self.bias(), self.bias()),
            2..=4 => (-3, 4),
            5 => (-27, 65),
            6 => (-152, -122),
            _ => (-self.bias(), 3 - self.bias()),
        };
        let exponent = least + random.below((most - least + 1) as u64) as i64 + self.bias();
        let exponent = exponent.clamp(0, 2 * self.bias()) as u64;
        let sign = random.below(2) << (self.bits - 1);
        sign | exponent << self.fraction | digits & ((1 << self.fraction) - 1)
    }

    /// The values of one input. Bits above the type's own are noise.
    pub fn column(self, column: usize, rows: usize) -> Vec<u64> {
        let mut random = Random(u64::from(self.bits * 64 + self.fraction) << 8 | column as u64);
        let mut value = |row: usize| {
            (0..self.elements).fold(random.next(), |above, element| {
                let turn = element as usize * (7 + 3 * column);
                let bits = match column {
                    _ if row >= EDGES * EDGES => self.random(&mut random),
                    0 => self.edge((row / EDGES + turn) % EDGES),
                    1 => self.edge((row + turn) % EDGES),
                    _ => self.edge(random.below(EDGES as u64) as usize),
                };
                above.unbounded_shl(self.bits) | bits & self.mask()
            })
        };
        (0..rows).map(&mut value).collect()
    }
}

/// SplitMix64. The recorded results depend on the exact sequence, which no crate promises to keep.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.next() % end
    }
}
