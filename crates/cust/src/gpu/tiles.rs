//! Tensor maps, for a kernel's `Tiled`, `InTiles` and `OutTiles`.

use cust_core::typed::{RawTiled, Sink, Size, TensorMap, kind, size_of_axes};

use super::{Argument, Plain, Rows, RowsMut, Slice, View};
use crate::core::context::Context;

const FETCH_128_BYTES: u32 = 2;

/// Elements along up to four axes, the outermost first.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Tensor {
    pub start: u64,
    pub element_bytes: usize,
    pub size: Size,
    /// In elements. The last is not used.
    pub strides: Size,
}

impl Tensor {
    /// A map of the last `rank` axes, or `None` if the driver or TMA cannot take them. Rows of a
    /// tile that have 32, 64 or 128 bytes can be swizzled.
    fn map(
        &self,
        context: &Context,
        rank: u32,
        [height, width]: [usize; 2],
        is_swizzled: bool,
    ) -> Option<TensorMap> {
        let data_type = [0, 1, 2, 4][self.element_bytes.ilog2() as usize];
        let swizzle = if is_swizzled { (width * self.element_bytes / 16).ilog2() } else { 0 };
        let (sizes, tile) =
            ([3, 2, 1, 0].map(|axis| self.size[axis] as u64), [width as u32, height as u32, 1, 1]);
        let strides = [2, 1, 0].map(|axis| (self.strides[axis] * self.element_bytes) as u64);
        let (mut map, steps) = (TensorMap([0; 16]), [1; 4]);
        let is_aligned = strides.iter().fold(self.start, |all, it| all | it).is_multiple_of(16);
        // SAFETY: each array has an entry for each dimension, less one for the strides.
        let encode = |driver: &crate::driver::Driver| unsafe {
            driver.cuTensorMapEncodeTiled(
                &mut map,
                data_type,
                rank,
                self.start,
                sizes.as_ptr(),
                strides.as_ptr(),
                tile.as_ptr(),
                steps.as_ptr(),
                0,
                swizzle,
                FETCH_128_BYTES,
                0,
            )
        };
        (is_aligned && context.try_call(encode)).then_some(map)
    }

    /// Passes it for a `Tiled` parameter. Without a map, the kernel copies the tiles itself.
    pub(super) fn pass_tiled(
        &self,
        context: &Context,
        [height, width]: [usize; 2],
        sink: &mut dyn Sink,
    ) {
        let Self { start, element_bytes, size, strides: [volumes, planes, rows, _] } = *self;
        let panel = RawTiled::panel_bytes(width * element_bytes) / element_bytes;
        let fits = size.iter().all(|len| (1..=RawTiled::MAX_LEN).contains(len));
        let map = fits.then(|| self.map(context, 4, [height, panel], true)).flatten();
        let (has_map, map) = (map.is_some().into(), map.unwrap_or(TensorMap([0; 16])));
        sink.value(&RawTiled { map, start, size, strides: [volumes, planes, rows], has_map });
    }
}

impl<T: Plain, Access> Slice<'_, T, Access> {
    fn tensor<const N: usize>(&self, size: [usize; N], strides: [usize; N]) -> Tensor {
        let mut all = [0; 4];
        all[4 - N..].copy_from_slice(&strides);
        Tensor {
            start: self.start,
            element_bytes: size_of::<T>(),
            size: size_of_axes(size),
            strides: all,
        }
    }

    fn pass_tiled(&self, tensor: Tensor, tile: [usize; 2], sink: &mut dyn Sink) -> Size {
        sink.uses(self.storage, self.writes);
        tensor.pass_tiled(&self.storage.shared.context, tile, sink);
        tensor.size
    }
}

impl<T: Plain, Access> Rows<'_, T, Access> {
    fn supports_tma(&self) -> bool {
        // A kernel's coordinates are signed, and may lie a tile past the end.
        let fits_coordinate = |count| (1..i32::MAX as usize - 256).contains(&count);
        // A store writes whole pieces of 16 bytes, even past the end of a row.
        let stored = if self.first.usage().writes { self.size()[1] } else { 0 };
        (self.first.start | ((self.pitch | stored) * size_of::<T>()) as u64).is_multiple_of(16)
            && self.size().into_iter().all(fits_coordinate)
    }

    fn tensor(&self) -> Tensor {
        self.first.tensor(self.size(), [self.pitch, 1])
    }

    /// A size of zero tells the parameter that TMA cannot use these rows.
    fn pass_map(&self, tile: [usize; 2], sink: &mut dyn Sink) -> Size {
        let (storage, is_swizzled) =
            (self.first.storage, tile[1] * size_of::<T>() == TensorMap::SWIZZLED_ROW);
        let encode = || self.tensor().map(&storage.shared.context, 2, tile, is_swizzled);
        let map = self.supports_tma().then(encode).flatten();
        sink.uses(storage, self.first.writes);
        sink.value(&map.unwrap_or(TensorMap([0; 16])));
        size_of_axes(if map.is_some() { self.size() } else { [0, 0] })
    }
}

// SAFETY: these rows, and a map of them if there is one.
unsafe impl<T: Plain, const H: usize, const W: usize> Argument<kind::InputTiled<T, H, W, 2>>
    for Rows<'_, T>
{
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        self.first.pass_tiled(self.tensor(), [H, W], sink)
    }
}

// SAFETY: as above.
unsafe impl<T: Plain, const H: usize, const W: usize, const N: usize>
    Argument<kind::InputTiled<T, H, W, N>> for View<'_, T, N>
{
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        self.span.pass_tiled(self.span.tensor(self.size(), self.strides), [H, W], sink)
    }
}

// SAFETY: a map of these rows in such tiles, or else a size for which the launch is refused.
unsafe impl<T: Plain, const H: usize, const W: usize> Argument<kind::InputTiles<T, H, W>>
    for Rows<'_, T>
{
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        self.pass_map([H, W], sink)
    }
}

// SAFETY: as above, and the rows are borrowed exclusively.
unsafe impl<T: Plain, const H: usize, const W: usize> Argument<kind::OutputTiles<T, H, W>>
    for RowsMut<'_, T>
{
    fn pass(&self, sink: &mut dyn Sink) -> Size {
        self.pass_map([H, W], sink)
    }
}
