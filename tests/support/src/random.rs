//! Seeded inputs.

use std::ops::{Deref, DerefMut};

/// A seeded generator with the methods of `fastrand::Rng`, and some for awkward values.
pub struct Random(fastrand::Rng);

impl Random {
    /// The same seed gives the same values.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// `len` values, each made by `make`.
    pub fn vec<T>(&mut self, len: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| make(self)).collect()
    }

    /// Bits that are often at an edge when read as an integer or a float of any width.
    pub fn awkward_bits(&mut self) -> u64 {
        const FLOATS: [f64; 10] =
            [0.0, 0.5, 1.0, 2.5, 1e10, 1e-40, 3e38, 1e-310, f64::INFINITY, f64::NAN];
        let float = FLOATS[self.usize(..FLOATS.len())] * if self.bool() { 1.0 } else { -1.0 };
        match self.u8(..8) {
            0 => self.i64(-4..5) as u64,
            1 => (1u64 << self.u32(..64)).wrapping_add_signed(self.i64(-1..2)),
            2 => self.u64(..) >> self.u32(..64),
            3 => float.to_bits(),
            4 => (float as f32).to_bits().into(),
            _ => self.u64(..),
        }
    }
}

impl Deref for Random {
    type Target = fastrand::Rng;

    fn deref(&self) -> &fastrand::Rng {
        &self.0
    }
}

impl DerefMut for Random {
    fn deref_mut(&mut self) -> &mut fastrand::Rng {
        &mut self.0
    }
}
