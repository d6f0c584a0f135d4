//! The camera's pipeline and its settings, which `gpu_interop` uses too.

#[path = "../../../../host/src/camera/frames.rs"]
#[allow(dead_code, reason = "the application uses all of it")]
pub mod frames;

use glam::{Vec2, Vec3};
use kernels_gpu::camera::{Colors, Lens};

/// A wide lens, and colours of BT.601.
pub fn settings(frame: [usize; 2], tensor: [usize; 2]) -> frames::Settings {
    let [size, pixels] = [frame, tensor].map(|it| Vec2::from(it.map(|side| side as f32)));
    let (focal, center) = (Vec2::splat(0.7 * size.x), size / 2.0);
    let (tangential, radial) = (Vec2::new(0.001, -0.002), Vec3::new(-0.25, 0.06, 0.01));
    let to_rgb = [[1.164; 3], [0.0, -0.392, 2.017], [1.596, -0.813, 0.0], [-222.9, 135.6, -276.8]];
    frames::Settings {
        frame,
        stride: None,
        tensor,
        lens: Lens {
            first_ray: -center / focal,
            ray_step: size / pixels / focal,
            focal,
            center,
            tangential,
            radial,
        },
        colors: Colors {
            to_rgb: to_rgb.map(|it| Vec3::from(it) / 255.0),
            scale: Vec3::splat(4.4),
            offset: Vec3::splat(-2.0),
        },
    }
}
