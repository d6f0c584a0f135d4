//! A ray tracer on glam: shiny spheres on a checkered floor, under a low sun.

use cuda_std::prelude::*;
use glam::{Vec2, Vec3};

/// Each pixel is the mean of this many rays in each direction.
pub const RAYS_PER_SIDE: u32 = 2;
/// The most surfaces that one ray hits.
pub const BOUNCES: u32 = 4;
/// A ray starts this far off a surface, so that it does not hit that surface again.
pub const LIFT: f32 = 2e-3;

/// How a surface looks.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Material {
    /// The fraction of each colour that it scatters.
    pub color: Vec3,
    /// The fraction of light that it reflects, seen head-on.
    pub mirror: f32,
}

/// A ball.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Sphere {
    /// Its centre; the floor is at `y = 0`.
    pub center: Vec3,
    /// Its radius.
    pub radius: f32,
    /// Its surface.
    pub material: Material,
}

/// The camera, the light and the floor.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Scene {
    /// Where the camera is.
    pub eye: Vec3,
    /// From the eye to the middle of the image.
    pub forward: Vec3,
    /// From there to the top of the image.
    pub up: Vec3,
    /// As long as `up`, towards the right.
    pub right: Vec3,
    /// The unit vector towards the sun.
    pub sun: Vec3,
    /// The sun's light.
    pub sunlight: Vec3,
    /// The sky's light at the horizon, into which far things fade.
    pub horizon: Vec3,
    /// The sky's light overhead.
    pub zenith: Vec3,
    /// The floor's two kinds of tile.
    pub tiles: [Material; 2],
}

struct Hit {
    distance: f32,
    normal: Vec3,
    material: Material,
}

/// Renders an image with a gamma of 2. One warp is two rows of a block, so its rays stay coherent.
#[kernel]
pub fn render(_: Block2<8, 16>, scene: Scene, spheres: &[Sphere], pixels: Out2<[u8; 3]>) {
    let as_point = |[row, col]: [usize; 2]| Vec2::new(col as f32, row as f32);
    let size = as_point(pixels.size());
    for (position, pixel) in pixels {
        let mut light = Vec3::ZERO;
        for ray in 0..RAYS_PER_SIDE * RAYS_PER_SIDE {
            let cell = Vec2::new((ray % RAYS_PER_SIDE) as f32, (ray / RAYS_PER_SIDE) as f32);
            let point =
                (2.0 * (as_point(position) + (cell + 0.5) / RAYS_PER_SIDE as f32) - size) / size.y;
            let direction = scene.forward + point.x * scene.right - point.y * scene.up;
            light += trace(&scene, spheres, direction.normalize()).min(Vec3::ONE);
        }
        let mean = light / (RAYS_PER_SIDE * RAYS_PER_SIDE) as f32;
        *pixel = mean.to_array().map(|channel| (channel.sqrt() * 255.0 + 0.5) as u8);
    }
}

fn trace(scene: &Scene, spheres: &[Sphere], mut direction: Vec3) -> Vec3 {
    let (mut origin, mut light, mut weight) = (scene.eye, Vec3::ZERO, 1.0);
    for _ in 0..BOUNCES {
        let Some(hit) = nearest_hit(scene, spheres, origin, direction) else {
            return light + weight * sky(scene, direction);
        };
        let clear = 1.0 / (1.0 + hit.distance * hit.distance / 900.0);
        origin += hit.distance * direction + LIFT * hit.normal;

        // Schlick's approximation: every surface reflects more at a grazing angle.
        let grazing = 1.0 + direction.dot(hit.normal);
        let mirror =
            hit.material.mirror + (1.0 - hit.material.mirror) * power::<2>(grazing) * grazing * 0.6;
        direction = direction.reflect(hit.normal);

        let sun = scene.sunlight * sun_visibility(scene, spheres, origin);
        let from_sky = scene.zenith.lerp(scene.horizon, 0.5) * (0.3 + 0.15 * hit.normal.y);
        let scattered = hit.material.color * (from_sky + sun * hit.normal.dot(scene.sun).max(0.0));
        let highlight = sun * power::<7>(direction.dot(scene.sun).max(0.0));
        light += weight * scene.horizon.lerp((1.0 - mirror) * scattered + highlight, clear);
        weight *= clear * mirror;
    }
    light
}

fn nearest_hit(scene: &Scene, spheres: &[Sphere], origin: Vec3, direction: Vec3) -> Option<Hit> {
    let mut nearest = (direction.y < 0.0).then(|| {
        let distance = -origin.y / direction.y;
        let tile = (origin + distance * direction).floor().as_ivec3();
        Hit { distance, normal: Vec3::Y, material: scene.tiles[((tile.x ^ tile.z) & 1) as usize] }
    });
    for sphere in spheres {
        let (along, miss_squared) = closest_approach(sphere, origin, direction);
        let half_chord_squared = sphere.radius * sphere.radius - miss_squared;
        if along > 0.0 && half_chord_squared > 0.0 {
            let distance = along - half_chord_squared.sqrt();
            if nearest.as_ref().is_none_or(|hit| distance < hit.distance) {
                let normal = (origin + distance * direction - sphere.center) / sphere.radius;
                nearest = Some(Hit { distance, normal, material: sphere.material });
            }
        }
    }
    nearest
}

/// How far along the ray it is nearest to the sphere's centre, and the square of that gap.
fn closest_approach(sphere: &Sphere, origin: Vec3, direction: Vec3) -> (f32, f32) {
    let along = (sphere.center - origin).dot(direction);
    (along, (origin + along * direction).distance_squared(sphere.center))
}

/// 1 in the sun and 0 in full shadow. A shadow's edge softens with the distance from its sphere.
fn sun_visibility(scene: &Scene, spheres: &[Sphere], point: Vec3) -> f32 {
    let past = |sphere: &Sphere| match closest_approach(sphere, point, scene.sun) {
        (along, miss_squared) if along > 0.0 => {
            0.5 + 8.0 * (miss_squared.sqrt() - sphere.radius) / along
        }
        _ => 1.0,
    };
    spheres.iter().map(past).fold(1.0, f32::min).max(0.0)
}

fn sky(scene: &Scene, direction: Vec3) -> Vec3 {
    scene.zenith.lerp(scene.horizon, power::<2>(1.0 - direction.y))
}

/// `base` to the power of 2 to the `SQUARINGS`.
fn power<const SQUARINGS: u32>(base: f32) -> f32 {
    (0..SQUARINGS).fold(base, |value, _| value * value)
}
