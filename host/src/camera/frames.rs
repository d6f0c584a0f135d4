//! Two frames in flight, each replayed as a graph on a stream of its own.

use cuda_algorithms::f16;
use cust::Gpu;
use cust::device::DeviceAttribute;
use cust::gpu::{Buffer, Graph, HostBuffer, ManagedBuffer, Result, Slice};
use kernels_gpu::camera::{Colors, Lens, prepare};

pub const IN_FLIGHT: usize = 2;

#[derive(Clone, Copy)]
pub struct Settings {
    /// The width and the height.
    pub frame: [usize; 2],
    /// The bytes from one row of a frame to the next, if rows are padded.
    pub stride: Option<usize>,
    pub tensor: [usize; 2],
    pub lens: Lens,
    pub colors: Colors,
}

impl Settings {
    /// Those of the luma plane and of the chroma plane.
    fn strides(&self) -> [usize; 2] {
        [self.frame[0], self.frame[0].next_multiple_of(2)].map(|least| self.stride.unwrap_or(least))
    }

    pub fn frame_bytes(&self) -> usize {
        let ([luma, chroma], height) = (self.strides(), self.frame[1]);
        luma * height + chroma * height.div_ceil(2)
    }
}

enum Frame {
    /// On a Jetson before Thor the kernel reads the CPU's buffer directly, with no copy.
    Shared(ManagedBuffer<u8>),
    /// On any other GPU the frame is first copied to device memory.
    Staged(HostBuffer<u8>),
}

/// The buffers for one frame and its tensor.
pub struct Slot {
    pub gpu: Gpu,
    /// Planes of red, green and blue, each in rows.
    pub tensor: Buffer<f16>,
    frame: Frame,
    graph: Graph,
}

impl Slot {
    pub fn new(gpu: &Gpu, settings: &Settings) -> Result<Self> {
        let (gpu, bytes) = (gpu.new_stream()?, settings.frame_bytes());
        let mut tensor = gpu.zeros(3 * settings.tensor[0] * settings.tensor[1])?;
        // Thor's GPU does not cache managed memory, and the kernel reads each byte several times.
        let is_cached = !gpu.device().supports(DeviceAttribute::ConcurrentManagedAccess);
        let (frame, graph) = if gpu.device().supports(DeviceAttribute::Integrated) && is_cached {
            let shared = gpu.managed_zeros(bytes)?;
            let graph = gpu.record(|gpu| launch(gpu, settings, shared.slice(..), &mut tensor))?;
            (Frame::Shared(shared), graph)
        } else {
            let (staged, mut on_device) = (gpu.host_zeros(bytes)?, gpu.zeros(bytes)?);
            let graph = gpu.record(|gpu| {
                gpu.copy(&staged, &mut on_device)?;
                launch(gpu, settings, on_device.slice(..), &mut tensor)
            })?;
            (Frame::Staged(staged), graph)
        };
        Ok(Self { gpu, tensor, frame, graph })
    }

    /// Waits until this slot's last frame is done, and then lets `fill` overwrite its bytes.
    pub fn fill<R>(&mut self, fill: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        Ok(match &mut self.frame {
            Frame::Shared(bytes) => fill(&mut bytes.write()?),
            Frame::Staged(bytes) => fill(&mut bytes.write()?),
        })
    }

    /// Queues the work on the frame, and returns at once.
    pub fn submit(&self) -> Result {
        self.gpu.replay(&self.graph)
    }
}

pub fn launch(
    gpu: &Gpu,
    settings: &Settings,
    frame: Slice<u8>,
    tensor: &mut Buffer<f16>,
) -> Result {
    let ([width, height], strides) = (settings.frame, settings.strides());
    let (luma, chroma) = frame.split_at(strides[0] * height);
    let luma = luma.rows(strides[0]).window(.., ..width);
    let chroma = chroma.rows(strides[1]).window(.., ..width.next_multiple_of(2));
    gpu.launch(prepare(
        luma,
        chroma,
        settings.lens,
        settings.colors,
        tensor.rows_mut(settings.tensor[0]),
    ))
}
