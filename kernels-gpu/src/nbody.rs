//! Bodies that attract each other, with a gravitational constant of 1. A position's `w` is the mass.

use cuda_std::glam::{Vec3, Vec4, Vec4Swizzles};
use cuda_std::prelude::*;

/// Its square is added to each squared distance, so that a near miss gives a bounded force.
pub const SOFTENING: f32 = 0.05;
const TILE: usize = 128;

fn inverse_distance(offset: Vec3) -> f32 {
    (offset.length_squared() + SOFTENING * SOFTENING).sqrt().recip()
}

/// Changes each velocity by its acceleration over `time`.
#[kernel]
pub fn kick(block: Block<TILE>, bodies: &[Vec4], time: f32, velocities: Out<Vec4>) {
    // Bodies past the end have no mass.
    let body = |i: usize| bodies.get(i).copied().unwrap_or(Vec4::ZERO);
    let (here, mut pull) = (body(block.global()[1]).xyz(), Vec3::ZERO);
    for start in (0..bodies.len()).step_by(TILE) {
        block.share(body(start + block.thread()), |others| {
            for other in others {
                let offset = other.xyz() - here;
                let inverse = inverse_distance(offset);
                pull += offset * (other.w * inverse * inverse * inverse);
            }
        });
    }
    if let Some(velocity) = velocities.mine() {
        *velocity += (time * pull).extend(0.0);
    }
}

/// Moves each body for `time`.
#[kernel(for_each)]
pub fn drift(i: usize, velocities: &[Vec4], time: f32, body: &mut Vec4) {
    *body += time * velocities[i];
}

/// The kinetic and the potential energy.
#[kernel(sum)]
pub fn energy(i: usize, bodies: &[Vec4], velocities: &[Vec4]) -> f64 {
    let body = bodies[i];
    let depth = |other: &Vec4| f64::from(other.w * inverse_distance(other.xyz() - body.xyz()));
    let kinetic = 0.5 * f64::from(velocities[i].length_squared());
    f64::from(body.w) * (kinetic - bodies[..i].iter().map(depth).sum::<f64>())
}
