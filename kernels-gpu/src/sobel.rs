//! Edge detection. Every result is an exact integer, so all devices agree to the bit.

use cuda_std::GpuFloat;
use cuda_std::prelude::*;

/// The brightness of each pixel, by the weights of BT.601. Alpha is left out.
///
/// # Safety
///
/// `gray` must have room for one value a pixel, and the launch must be one-dimensional.
#[kernel]
pub unsafe fn luma(samples: &[u16], channels: usize, pixel_count: usize, gray: *mut u16) {
    let i = thread::index_1d() as usize;
    if i >= pixel_count {
        return;
    }
    let value = match samples[i * channels..] {
        [red, green, blue, ..] if channels >= 3 => {
            let weighted = 299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue);
            ((weighted + 500) / 1000) as u16
        }
        ref pixel => pixel[0],
    };
    // SAFETY: within `gray`, and no other thread has this pixel.
    unsafe { *gray.add(i) = value }
}

/// The length of the Sobel gradient at each pixel, rounded and cut off at `white`. The picture's
/// border repeats outwards.
///
/// # Safety
///
/// `edges` must have room for `gray.len()` values, and the launch must be one-dimensional.
#[kernel]
pub unsafe fn sobel(gray: &[u16], width: u32, height: u32, white: u16, edges: *mut u16) {
    let i = thread::index_1d();
    if i as usize >= gray.len() {
        return;
    }
    let around = |at: u32, size: u32| [at.saturating_sub(1), at, (at + 1).min(size - 1)];
    let columns = around(i % width, width);
    let [above, level, below] = around(i / width, height)
        .map(|y| columns.map(|x| i32::from(gray[(y * width + x) as usize])));

    let across = |row: [i32; 3]| row[2] - row[0];
    let smooth = |row: [i32; 3]| row[0] + 2 * row[1] + row[2];
    let dx = i64::from(smooth([across(above), across(level), across(below)]));
    let dy = i64::from(smooth(below) - smooth(above));
    // SAFETY: within `edges`, and no other thread has this pixel.
    unsafe { *edges.add(i as usize) = rounded_root(dx * dx + dy * dy).min(white.into()) as u16 }
}

/// The integer nearest to the square root. In `f32` alone it could be off by one.
fn rounded_root(square: i64) -> i64 {
    let guess = (GpuFloat::sqrt(square as f32) + 0.5) as i64;
    guess + i64::from(square > guess * guess + guess)
        - i64::from(guess > 0 && square <= guess * guess - guess)
}
