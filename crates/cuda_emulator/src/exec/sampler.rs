//! Reads a texture as the texture unit does.

use crate::math::float;
use crate::ptx::Type;
use crate::runtime::image::{Addressing, Texture};

/// Coordinates are fixed-point numbers with eight fraction bits.
const ONE: i64 = 256;

impl Texture {
    /// The texel that an index along `axis` stands for, or `None` for the border.
    fn address(&self, axis: usize, index: i64) -> Option<u64> {
        let size = self.image.extent[axis] as i64;
        Some(match self.addressing[axis] {
            Addressing::Wrap => index.rem_euclid(size),
            Addressing::Clamp => index.clamp(0, size - 1),
            Addressing::Mirror => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)),
            Addressing::Border => (0..size).contains(&index).then_some(index)?,
        } as u64)
    }

    /// A texel's channels as they are stored.
    fn texel(&self, indices: &[i64], layer: u64) -> Option<[u64; 4]> {
        let (image, mut position) = (&self.image, [0, 0, layer]);
        for (axis, &index) in indices.iter().enumerate() {
            position[axis] = self.address(axis, index)?;
        }
        position[0] *= image.format.size();
        let (size, mut bytes) = (image.format.channel.size() as usize, [0; 16]);
        image
            .memory
            .read(image.offset_of(position), &mut bytes[..image.format.size() as usize])
            .then(|| {
                std::array::from_fn(|channel| {
                    bytes[channel * size..][..size]
                        .iter()
                        .rfold(0, |x, &byte| x << 8 | u64::from(byte))
                })
            })
    }

    /// What a kernel receives for a texel.
    fn convert(&self, texel: Option<[u64; 4]>) -> [u32; 4] {
        let ty = self.image.format.channel;
        texel.map_or(self.border, |texel| {
            texel.map(|bits| match ty {
                Type::F16 => (float::value(ty, bits) as f32).to_bits(),
                _ if self.normalized_values => {
                    (ty.value(bits) as f32 / ty.saturate(i128::MAX) as f32).max(-1.0).to_bits()
                }
                _ => ty.value(bits) as u32,
            })
        })
    }

    pub fn fetch(&self, indices: &[i64], layer: u64) -> [u32; 4] {
        self.convert(self.texel(indices, layer))
    }

    pub fn sample(&self, coordinates: &[f32], layer: u64) -> [u32; 4] {
        let scale = |axis: usize| {
            if self.normalized_coordinates { self.image.extent[axis] as f64 } else { 1.0 }
        };
        let positions = coordinates
            .iter()
            .enumerate()
            .map(|(axis, &x)| (f64::from(x) * scale(axis)).clamp(-1e12, 1e12));
        if !self.interpolates {
            return self.fetch(&positions.map(|x| x.floor() as i64).collect::<Vec<_>>(), layer);
        }
        let fixed: Vec<i64> =
            positions.map(|x| (x * ONE as f64 + 0.5).floor() as i64 - ONE / 2).collect();
        let mut sums = [0.0; 4];
        for corner in 0..1 << fixed.len() {
            let (mut indices, mut weight) = (Vec::new(), 1.0);
            for (axis, x) in fixed.iter().enumerate() {
                let upper = corner >> axis & 1;
                indices.push(x.div_euclid(ONE) + upper);
                weight *= (if upper == 1 { x.rem_euclid(ONE) } else { ONE - x.rem_euclid(ONE) })
                    as f64
                    / 256.0;
            }
            for (sum, value) in sums.iter_mut().zip(self.fetch(&indices, layer)) {
                *sum += weight * f64::from(f32::from_bits(value));
            }
        }
        sums.map(|sum| (sum as f32).to_bits())
    }
}
