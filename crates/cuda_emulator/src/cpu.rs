//! What the CPU device needs beyond the driver API. Both crates share one version.
//!
//! Each emulated device has a twin whose memory has its real addresses, so that native code can use it.

use crate::runtime::handles::{self, Handle};
use crate::runtime::image::{Surface, Texture};
use crate::runtime::stream::{Stream, unless_failed};
use crate::settings::Settings;

/// Added to a device's ordinal, it gives the twin's.
pub const FIRST_ORDINAL: i32 = 1 << 20;

/// Queues `work` on a stream, or adds it to the stream's capture. It returns a driver result code.
pub fn submit(stream: usize, work: impl Fn() + Send + Sync + 'static) -> u32 {
    let action = unless_failed(move || {
        work();
        Ok(())
    });
    crate::api::to_result_code(&mut || Stream::get(stream)?.submit(action.clone()))
}

/// `WARPSMITH_THREADS`.
pub fn threads() -> usize {
    Settings::current().map_or(1, |it| it.threads)
}

/// `None` if there is no such texture.
pub fn sample(texture: u64, at: [f32; 2]) -> Option<[u32; 4]> {
    Some(handles::get::<Texture>(texture as Handle).ok()?.sample(&at, 0))
}

/// Returns whether there is such a texel.
pub fn write_surface(surface: u64, [x, y]: [u32; 2], texel: &[u8]) -> bool {
    handles::get::<Surface>(surface as Handle).is_ok_and(|surface| {
        let offset = surface.0.offset_of([u64::from(x) * texel.len() as u64, y.into(), 0]);
        surface.0.memory.write(offset, texel)
    })
}
