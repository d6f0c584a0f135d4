//! Launches the kernels of `kernels-gpu`.

use cust::error::CudaResult;
use cust::prelude::*;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
const BLOCK: u32 = 256;

/// The first device, with the kernels loaded.
pub struct Gpu {
    context: Context,
    module: Module,
    stream: Stream,
}

impl Gpu {
    pub fn open() -> CudaResult<Self> {
        Ok(Self {
            context: cust::quick_init()?,
            module: Module::from_ptx(PTX, &[])?,
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
        })
    }

    pub fn name(&self) -> CudaResult<String> {
        self.context.device().name()
    }

    /// The sums of the elements of `a` and `b`, which must be as long as each other.
    pub fn add(&self, a: &[f32], b: &[f32]) -> CudaResult<Vec<f32>> {
        assert_eq!(a.len(), b.len());
        let Self { module, stream, .. } = self;
        let count = u32::try_from(a.len()).expect("fewer than 2^32 elements");
        let (a, b) = (a.as_dbuf()?, b.as_dbuf()?);
        let sum = DeviceBuffer::<f32>::zeroed(a.len())?;
        // SAFETY: `sum` is as long as `a`. A slice is two arguments: a pointer and a length.
        unsafe {
            launch!(module.add<<<count.div_ceil(BLOCK).max(1), BLOCK, 0, stream>>>(
                a.as_device_ptr(), a.len(), b.as_device_ptr(), b.len(), sum.as_device_ptr()
            ))?;
        }
        sum.as_host_vec()
    }
}
