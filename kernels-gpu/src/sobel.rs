//! Edge detection. Every result is an exact integer, so all devices agree to the bit.

use cuda_std::prelude::*;

/// The brightness of each pixel, by the weights of BT.601. Alpha is left out.
#[kernel(for_each)]
pub fn luma(i: usize, samples: &[u16], channels: usize, gray: &mut u16) {
    *gray = match samples[i * channels..] {
        [red, green, blue, ..] if channels >= 3 => {
            let weighted = 299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue);
            ((weighted + 500) / 1000) as u16
        }
        ref pixel => pixel[0],
    };
}

/// The magnitude of the Sobel gradient at each pixel, rounded and clamped to `white`. Coordinates
/// are clamped to the image's edges.
#[kernel]
pub fn sobel(gray: In2<u16>, white: u16, edges: Out2<u16>) {
    for ([row, col], edge) in edges {
        let around = |at: usize| [at as isize - 1, at as isize, at as isize + 1];
        let [above, level, below] =
            around(row).map(|y| around(col).map(|x| i32::from(gray.nearest(y, x))));

        let across = |row: [i32; 3]| row[2] - row[0];
        let smooth = |row: [i32; 3]| row[0] + 2 * row[1] + row[2];
        let dx = i64::from(smooth([across(above), across(level), across(below)]));
        let dy = i64::from(smooth(below) - smooth(above));
        *edge = rounded_root(dx * dx + dy * dy).min(white.into()) as u16;
    }
}

/// The integer nearest to the square root. In `f32` alone it could be off by one.
fn rounded_root(square: i64) -> i64 {
    let guess = ((square as f32).sqrt() + 0.5) as i64;
    guess + i64::from(square > guess * guess + guess)
        - i64::from(guess > 0 && square <= guess * guess - guess)
}
