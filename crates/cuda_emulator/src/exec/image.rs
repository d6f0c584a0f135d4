//! Texture and surface instructions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::interpreter::Executor;
use crate::error::{Code, Result};
use crate::ir::{ImageAccess, ImageAccessKind, Mask, OutOfRange, lanes};
use crate::ptx::Type;
use crate::runtime::handles::{self, Handle, Object};
use crate::runtime::image::{Image, Surface, Texture};

impl Executor<'_, '_> {
    pub fn access_image(&mut self, access: &ImageAccess) -> Result {
        for (handle, group) in self.group_by_value(access.handle) {
            match access.kind {
                ImageAccessKind::Sample | ImageAccessKind::Fetch => {
                    let texture = self.object(handle, group, |texture: &Texture| &texture.image)?;
                    lanes(group).for_each(|lane| self.read_texture(access, &texture, lane));
                }
                ImageAccessKind::Load(size, outside) | ImageAccessKind::Store(size, outside) => {
                    let surface = self.object(handle, group, |surface: &Surface| &surface.0)?;
                    lanes(group).try_for_each(|lane| {
                        self.access_surface(access, &surface.0, size, outside, lane)
                    })?;
                }
                ImageAccessKind::Extent(axis) => {
                    let extent = match handles::get::<Surface>(handle as Handle) {
                        Ok(surface) => surface.0.extent,
                        Err(_) => {
                            self.object(handle, group, |texture: &Texture| &texture.image)?
                                .image
                                .extent
                        }
                    };
                    self.registers.broadcast(access.values[0], group, extent[usize::from(axis)]);
                }
            }
        }
        Ok(())
    }

    fn object<T: Object>(
        &self,
        handle: u64,
        group: Mask,
        image: fn(&T) -> &Image,
    ) -> Result<Arc<T>> {
        let fault = |message: &str| self.fault(Code::IllegalAddress, group, message);
        let object = handles::get::<T>(handle as Handle).map_err(|error| fault(&error.report))?;
        match &image(&object).memory {
            memory if memory.freed.load(Relaxed) => {
                Err(fault(&format!("the {} views {memory}, which was freed", T::NOUN)))
            }
            _ => Ok(object),
        }
    }

    fn read_texture(&mut self, access: &ImageAccess, texture: &Texture, lane: usize) {
        let registers = self.registers;
        let layers = if texture.image.layered { texture.image.extent[2] } else { 1 };
        let layer = access.layer.map_or(0, |layer| registers.get(layer, lane).min(layers - 1));
        let coordinates = access.coordinates.iter().map(|&x| registers.get(x, lane) as u32);
        let values = match access.kind {
            ImageAccessKind::Sample => {
                texture.sample(&coordinates.map(f32::from_bits).collect::<Vec<_>>(), layer)
            }
            _ => {
                texture.fetch(&coordinates.map(|x| i64::from(x as i32)).collect::<Vec<_>>(), layer)
            }
        };
        access
            .values
            .iter()
            .zip(values)
            .for_each(|(&target, value)| registers.set(target, lane, value.into()));
    }

    fn access_surface(
        &mut self,
        access: &ImageAccess,
        image: &Image,
        size: u8,
        outside: OutOfRange,
        lane: usize,
    ) -> Result {
        let (registers, size) = (self.registers, usize::from(size));
        let (total, extent) = ((size * access.values.len()) as i128, image.byte_extent());
        let mut position =
            [0, 0, access.layer.map_or(0, |layer| registers.get(layer, lane).into())];
        for (axis, &coordinate) in access.coordinates.iter().enumerate() {
            position[axis] = Type::S32.value(registers.get(coordinate, lane));
        }
        if position[0] % total != 0 {
            let message =
                format!("a surface access of {total} bytes at byte {} is misaligned", position[0]);
            return Err(self.fault(Code::MisalignedAddress, 1 << lane, &message));
        }
        let last = [
            i128::from(extent[0]) / total * total - total,
            i128::from(extent[1]) - 1,
            i128::from(extent[2]) - 1,
        ];
        let clamped: [i128; 3] = std::array::from_fn(|axis| position[axis].min(last[axis]).max(0));
        let inside = last[0] >= 0 && (clamped == position || outside == OutOfRange::Clamp);
        if !inside && outside == OutOfRange::Trap {
            let message = format!(
                "the surface access at {position:?} is out of bounds: the extent is {extent:?}, with x in bytes"
            );
            return Err(self.fault(Code::IllegalAddress, 1 << lane, &message));
        }
        let start = image.offset_of(clamped.map(|x| x as u64));
        for (offset, &value) in (start..).step_by(size).zip(&access.values) {
            if matches!(access.kind, ImageAccessKind::Store(..)) {
                if inside
                    && image.memory.write(offset, &registers.get(value, lane).to_le_bytes()[..size])
                {
                    self.progress();
                }
            } else {
                let mut bytes = [0; 8];
                let found = inside && image.memory.read(offset, &mut bytes[..size]);
                registers.set(value, lane, if found { u64::from_le_bytes(bytes) } else { 0 });
            }
        }
        Ok(())
    }
}
