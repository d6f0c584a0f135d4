//! Texture and surface instructions, on objects.

use super::builder::Builder;
use crate::ir::{ImageAccess, ImageAccessKind, Op, Operand, OutOfRange};
use crate::ptx::Type::{self, *};
use crate::ptx::{self, Result, reject};

/// Each geometry's number of coordinates, and whether a layer comes before them.
const GEOMETRIES: [(&str, (usize, bool)); 5] = [
    ("1d", (1, false)),
    ("2d", (2, false)),
    ("3d", (3, false)),
    ("a1d", (1, true)),
    ("a2d", (2, true)),
];

/// Reads `[handle, {layer, x, y, z}]` at operand `index`.
fn place(b: &mut Builder, index: usize, ty: Type, kind: ImageAccessKind) -> Result<ImageAccess> {
    let (count, layered) = b.need_one_of(&GEOMETRIES)?;
    let ptx::Operand::Brackets(inside) = b.operand(index)? else {
        reject!(b.line(), "expected an object and its coordinates in brackets")
    };
    let [handle, position] = &inside[..] else {
        reject!(b.line(), "expected an object and its coordinates; samplers are not supported")
    };
    let skipped = usize::from(layered);
    let elements = b.elements(position, (count + skipped).next_power_of_two())?;
    let layer = layered.then(|| b.value(&elements[0], U32)).transpose()?;
    let coordinates =
        elements[skipped..][..count].iter().map(|x| b.value(x, ty)).collect::<Result<_>>()?;
    Ok(ImageAccess { kind, handle: b.value(handle, B64)?, layer, coordinates, values: Vec::new() })
}

fn destinations(b: &mut Builder, ty: Type, count: usize) -> Result<Vec<Operand>> {
    let targets = b.operand(0)?;
    let elements = b.elements(targets, count)?;
    let register = |target| {
        let container = b.container(target, ty);
        b.register(target, container)
    };
    elements.iter().map(register).collect()
}

pub fn texture(b: &mut Builder) -> Result<()> {
    b.need_one_of(&[("v4", ())])?;
    let (out, ty) = (b.take_type(&[U32, S32, F32])?, b.take_type(&[S32, F32])?);
    let kind = if ty == F32 { ImageAccessKind::Sample } else { ImageAccessKind::Fetch };
    let access = place(b, 1, ty, kind)?;
    // Every texture here has one level, so the level of detail changes nothing.
    if b.take_any(&["base", "level"]) == Some("level") {
        b.source(2, ty)?;
    }
    let values = destinations(b, out, 4)?;
    b.emit(Op::Image(Box::new(ImageAccess { values, ..access })));
    Ok(())
}

pub fn surface(b: &mut Builder, name: &str) -> Result<()> {
    b.need_one_of(&[("b", ())])?;
    b.take_any(&["ca", "cg", "cs", "cv", "wb", "wt"]);
    let count = b.vector_length();
    let ty = b.take_type(&[B8, B16, B32, B64])?;
    let size = ty.size() as u8;
    let outside = b.need_one_of(&[
        ("trap", OutOfRange::Trap),
        ("clamp", OutOfRange::Clamp),
        ("zero", OutOfRange::Zero),
    ])?;
    let access = if name == "suld" {
        ImageAccess {
            values: destinations(b, ty, count)?,
            ..place(b, 1, S32, ImageAccessKind::Load(size, outside))?
        }
    } else {
        let sources = b.operand(1)?;
        let values =
            b.elements(sources, count)?.iter().map(|x| b.low_bits(x, ty)).collect::<Result<_>>()?;
        ImageAccess { values, ..place(b, 0, S32, ImageAccessKind::Store(size, outside))? }
    };
    b.emit(Op::Image(Box::new(access)));
    Ok(())
}

pub fn query(b: &mut Builder) -> Result<()> {
    let kind =
        ImageAccessKind::Extent(b.need_one_of(&[("width", 0), ("height", 1), ("depth", 2)])?);
    let ty = b.take_type(&[B32])?;
    let handle = match b.operand(1)? {
        ptx::Operand::Brackets(inside) if inside.len() == 1 => b.value(&inside[0], B64)?,
        _ => reject!(b.line(), "expected an object in brackets"),
    };
    let values = destinations(b, ty, 1)?;
    b.emit(Op::Image(Box::new(ImageAccess {
        kind,
        handle,
        layer: None,
        coordinates: Vec::new(),
        values,
    })));
    Ok(())
}
