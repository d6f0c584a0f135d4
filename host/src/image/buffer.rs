//! Images in memory.

use std::ops::Range;
use std::slice::ChunksExact;

/// Rows of pixels, from the top left.
#[derive(Clone)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    /// 1 is gray and 3 is RGB; 2 and 4 add alpha.
    pub channels: usize,
    /// The largest sample: 255 or 65535.
    pub white: u16,
    pub samples: Vec<u16>,
}

impl Image {
    pub fn pixels(&self) -> ChunksExact<'_, u16> {
        self.samples.chunks_exact(self.channels)
    }

    pub fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// An image of this size, depth and alpha, with one `gray` value for each pixel.
    pub fn with_gray(&self, gray: Vec<u16>) -> Self {
        if !self.has_alpha() {
            return Self { channels: 1, samples: gray, ..*self };
        }
        let alpha = self.pixels().map(|pixel| pixel[self.channels - 1]);
        let samples = gray.into_iter().zip(alpha).flat_map(<[u16; 2]>::from).collect();
        Self { channels: 2, samples, ..*self }
    }

    /// The channels other than alpha: 1 or 3.
    pub fn colors(&self) -> usize {
        self.channels - usize::from(self.has_alpha())
    }

    pub fn plane(&self, channel: usize) -> Vec<f32> {
        self.pixels().map(|pixel| pixel[channel].into()).collect()
    }

    /// Rounds, and clamps between black and white.
    pub fn set_plane(&mut self, channel: usize, plane: Vec<f32>) {
        for (pixel, value) in self.samples.chunks_exact_mut(self.channels).zip(plane) {
            pixel[channel] = ((value + 0.5) as u16).min(self.white);
        }
    }

    /// The same image, with colour and 16 bits if either has them.
    pub fn widened_to(&self, other: &Self) -> Self {
        let (colors, white) = (self.colors().max(other.colors()), self.white.max(other.white));
        let samples = self.pixels().flat_map(|pixel| {
            let (own, alpha) = pixel.split_at(self.colors());
            own.iter().cycle().take(colors).chain(alpha).map(|sample| sample * (white / self.white))
        });
        let channels = colors + usize::from(self.has_alpha());
        Self { channels, white, samples: samples.collect(), ..*self }
    }

    pub fn from_rgb(width: usize, pixels: impl Iterator<Item = [u8; 3]>) -> Self {
        let samples: Vec<_> = pixels.flatten().map(u16::from).collect();
        let height = (samples.len() / 3 / width) as u32;
        Self { width: width as u32, height, channels: 3, white: 255, samples }
    }

    /// Shows values from 0 to 1 as black, red, yellow and white.
    pub fn heat_map(width: usize, values: impl Iterator<Item = f32>) -> Self {
        let glow = |value: f32| [0.0, 1.0, 2.0].map(|start| (255.0 * (3.0 * value - start)) as u8);
        Self::from_rgb(width, values.map(glow))
    }

    /// The image must have colour. The paint is opaque.
    pub fn paint(&mut self, columns: Range<u32>, rows: Range<u32>, [red, green, blue]: [u8; 3]) {
        let pixel = [red, green, blue, 255].map(|it| u16::from(it) * (self.white / 255));
        for at in rows.flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let start = (at.0 * self.width + at.1) as usize * self.channels;
            self.samples[start..][..self.channels].copy_from_slice(&pixel[..self.channels]);
        }
    }
}
