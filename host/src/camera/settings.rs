//! The camera and the tensor, as the command line describes them.

use anyhow::{Result, ensure};
use glam::{DVec2, DVec3, Vec2, Vec3};
use kernels_gpu::camera::{Colors, Lens};

use super::frames::Settings;
use crate::arguments::{finite, size};

#[derive(clap::Args)]
#[group(id = "settings")]
pub struct Options {
    /// The frames' width and height
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: [u32; 2],
    /// The bytes from one row to the next in both planes, as V4L2's `bytesperline` [default: no padding]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..=1 << 16))]
    stride: Option<u32>,
    /// The tensor's width and height. The whole frame is stretched to it
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "640x384")]
    tensor: [u32; 2],
    /// The camera matrix, in pixels [default: the width as focal length, and the frame's centre]
    #[arg(long, value_name = "FX,FY,CX,CY", value_parser = numbers::<4, 4>)]
    intrinsics: Option<[f64; 4]>,
    /// The lens's coefficients, in OpenCV's order; those left out are 0
    #[arg(long, value_name = "K1,K2,P1,P2,K3", value_parser = numbers::<1, 5>, default_value = "0", allow_hyphen_values = true)]
    distortion: [f64; 5],
    /// How the frames encode colour
    #[arg(long, value_enum, default_value_t = Matrix::Bt601)]
    matrix: Matrix,
    /// Samples run from 0 to 255, not from 16 to 235
    #[arg(long)]
    full_range: bool,
    /// The mean to subtract from red, green and blue, which run from 0 to 1
    #[arg(long, value_name = "R,G,B", value_parser = numbers::<3, 3>, default_value = "0.485,0.456,0.406", allow_hyphen_values = true)]
    mean: [f64; 3],
    /// The standard deviation that they are then divided by
    #[arg(long, value_name = "R,G,B", value_parser = numbers::<3, 3>, default_value = "0.229,0.224,0.225")]
    std: [f64; 3],
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Matrix {
    Bt601,
    Bt709,
}

fn numbers<const MIN: usize, const MAX: usize>(text: &str) -> Result<[f64; MAX]> {
    let numbers = text.split(',').map(finite).collect::<Result<Vec<_>>>()?;
    let count = if MIN == MAX { format!("{MAX}") } else { format!("{MIN} to {MAX}") };
    ensure!((MIN..=MAX).contains(&numbers.len()), "expected {count} numbers, with commas between");
    Ok(std::array::from_fn(|i| numbers.get(i).copied().unwrap_or(0.0)))
}

impl Options {
    pub fn settings(&self) -> Result<Settings> {
        let [frame, tensor] = [self.size, self.tensor].map(|size| size.map(|side| side as usize));
        ensure!(tensor[0] * tensor[1] <= 1 << 28, "--tensor may have at most 2^28 pixels");
        let (stride, least) = (self.stride.map(|it| it as usize), frame[0].next_multiple_of(2));
        ensure!(
            stride.is_none_or(|it| it >= least),
            "--stride must be at least {least}, to hold a row"
        );
        Ok(Settings { frame, stride, tensor, lens: self.lens()?, colors: self.colors()? })
    }

    fn lens(&self) -> Result<Lens> {
        let [frame, tensor] = [self.size, self.tensor].map(|size| DVec2::from(size.map(f64::from)));
        let middle = (frame - 1.0) / 2.0;
        let [fx, fy, cx, cy] = self.intrinsics.unwrap_or([frame.x, frame.x, middle.x, middle.y]);
        ensure!(fx >= 1.0 && fy >= 1.0, "the focal lengths in --intrinsics must be in pixels");
        let (focal, center, step) = (DVec2::new(fx, fy), DVec2::new(cx, cy), frame / tensor);
        let [k1, k2, p1, p2, k3] = self.distortion.map(|it| it as f32);
        Ok(Lens {
            first_ray: ((step / 2.0 - 0.5 - center) / focal).as_vec2(),
            ray_step: (step / focal).as_vec2(),
            focal: focal.as_vec2(),
            center: center.as_vec2(),
            tangential: Vec2::new(p1, p2),
            radial: Vec3::new(k1, k2, k3),
        })
    }

    fn colors(&self) -> Result<Colors> {
        let (mean, std) = (DVec3::from(self.mean), DVec3::from(self.std));
        let largest = (mean.abs() + 1.0) / std;
        ensure!(
            std.min_element() > 0.0 && largest.max_element() < 65504.0,
            "--std must be positive, and large enough that the values fit an f16"
        );
        ensure!(
            mean.abs().max_element() <= 1.0,
            "--mean is for colours from 0 to 1; divide it and --std by 255"
        );
        let (red, blue) = match self.matrix {
            Matrix::Bt601 => (0.299, 0.114),
            Matrix::Bt709 => (0.2126, 0.0722),
        };
        let (black, luma_range, chroma_range) =
            if self.full_range { (0.0, 255.0, 255.0) } else { (16.0, 219.0, 224.0) };
        let (green, by_y) = (1.0 - red - blue, DVec3::ONE / luma_range);
        let by_u = DVec3::new(0.0, -blue / green, 1.0) * 2.0 * (1.0 - blue) / chroma_range;
        let by_v = DVec3::new(1.0, -red / green, 0.0) * 2.0 * (1.0 - red) / chroma_range;
        Ok(Colors {
            to_rgb: [by_y, by_u, by_v, -black * by_y - 128.0 * (by_u + by_v)]
                .map(|it| it.as_vec3()),
            scale: std.recip().as_vec3(),
            offset: (-mean / std).as_vec3(),
        })
    }
}
