//! Runs the two forms of one program.

use anyhow::{Result, ensure};
use cust::Gpu;
use cust::gpu::{Buffer, Plain};
use cust::prelude::*;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/raw.ptx"));
/// A board with less memory than this gets the small inputs.
const MEMORY_FOR_FULL_SIZE: usize = 6 << 30;

/// The milliseconds of the safe form, and of the raw one.
pub type Times = [f64; 2];

pub struct Bench {
    pub gpu: Gpu,
    /// The same PTX, for launches by name.
    pub module: Module,
    pub is_full: bool,
}

/// An element of a result.
pub trait Value: Plain {
    /// The greatest relative difference between the forms' results, in the Euclidean norm.
    const TOLERANCE: f64;
    fn numbers(self) -> impl Iterator<Item = f64>;
}

impl Value for u32 {
    const TOLERANCE: f64 = 0.0;
    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.into()].into_iter()
    }
}

impl Value for f32 {
    const TOLERANCE: f64 = 1e-5;
    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.into()].into_iter()
    }
}

impl Value for cuda_std::glam::Vec3 {
    const TOLERANCE: f64 = f32::TOLERANCE;
    fn numbers(self) -> impl Iterator<Item = f64> {
        self.as_dvec3().to_array().into_iter()
    }
}

impl Bench {
    pub fn new() -> Result<Self> {
        let gpu = Gpu::open(PTX)?;
        let is_full =
            !gpu.device().is_emulated() && gpu.device().total_memory()? >= MEMORY_FOR_FULL_SIZE;
        Ok(Self { gpu, module: Module::from_ptx(PTX, &[])?, is_full })
    }

    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.is_full { full } else { small }
    }

    /// `len` values from `make`. They repeat with a long prime period, which saves time.
    pub fn input<T: Plain>(
        &self,
        len: usize,
        make: impl FnMut(&mut test_support::Random) -> T,
    ) -> Result<Buffer<T>> {
        let period = test_support::Random::new(len as u64).vec(len.min(1_000_003), make);
        let mut buffer = self.gpu.zeros(len)?;
        for start in (0..len).step_by(period.len()) {
            let part = &period[..period.len().min(len - start)];
            self.gpu.write(part, buffer.slice_mut(start..start + part.len()))?;
        }
        Ok(buffer)
    }

    /// Checks that both forms make the same of `len` zeros, then times them on one buffer.
    pub fn compare<T: Value>(
        &self,
        len: usize,
        safe: impl Fn(&mut Buffer<T>) -> cust::gpu::Result,
        raw: impl Fn(DevicePointer<T>) -> cust::error::CudaResult<()>,
    ) -> Result<Times> {
        let mut output = self.gpu.zeros(len)?;
        let pointer = output.as_device_ptr();
        raw(pointer)?;
        let expected = output.to_vec()?;
        self.gpu.clear(&mut output)?;
        safe(&mut output)?;
        let pairs = output
            .to_vec()?
            .into_iter()
            .flat_map(T::numbers)
            .zip(expected.into_iter().flat_map(T::numbers));
        let (error, size) = pairs
            .fold((0.0, 0.0), |(error, size), (a, b)| (error + (a - b) * (a - b), size + b * b));
        let error = f64::sqrt(error / size);
        ensure!(error <= T::TOLERANCE, "the results differ by {error:e}");
        self.time([&mut || Ok(safe(&mut output)?), &mut || Ok(raw(pointer)?)])
    }

    /// The medians by the device's clock. The forms take turns, so that drift hits them alike.
    pub fn time(&self, mut forms: [&mut dyn FnMut() -> Result<()>; 2]) -> Result<Times> {
        let ((rounds, launches), mut times) = (self.size((15, 4), (1, 1)), [vec![], vec![]]);
        let (start, end) = (Event::new(EventFlags::DEFAULT)?, Event::new(EventFlags::DEFAULT)?);
        for _ in 0..rounds {
            for (form, times) in forms.iter_mut().zip(&mut times) {
                start.record(self.gpu.stream())?;
                (0..launches).try_for_each(|_| form())?;
                end.record(self.gpu.stream())?;
                self.gpu.synchronize()?;
                times.push(f64::from(end.elapsed_time_f32(&start)?) / f64::from(launches));
            }
        }
        Ok(times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        }))
    }

    /// As many blocks of 256 threads as the device runs of a kernel at once.
    pub fn resident_blocks(&self, kernel: &str) -> Result<u32> {
        Ok(self.module.get_function(kernel)?.max_cooperative_blocks(256.into(), 0)?)
    }
}
