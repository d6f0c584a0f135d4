//! One side of a twin, ready to launch: its arguments, its result and its time.

use anyhow::{Result, ensure};
use cust::function::{Argument, FunctionAttribute};
use cust::prelude::*;
use cust_core::manifest::{Manifest, ParamKind};

use crate::cases::{Case, Input, Output};

/// As a float, a NaN.
const POISON: u32 = 0xffdb_dbdb;

/// A module of kernels. Rust's has a manifest, which says which parameters are slices.
pub struct Kernels {
    pub module: Module,
    pub manifest: Option<Manifest>,
}

pub struct Side<'a> {
    function: Function<'a>,
    case: &'a Case,
    arguments: Vec<Vec<u8>>,
    output: DeviceBuffer<u32>,
    kind: Output,
}

impl<'a> Side<'a> {
    pub fn new(kernels: &'a Kernels, name: &str, case: &'a Case) -> Result<Self> {
        let described = kernels.manifest.as_ref().and_then(|manifest| manifest.kernel(name));
        let (mut arguments, mut output) = (Vec::new(), None);
        for input in &case.inputs {
            let (address, counts) = match input {
                Input::Size(_) if described.is_some_and(|kernel| kernel.safe.is_some()) => continue,
                Input::Size(size) | Input::Number(size) => {
                    let width =
                        if described.is_some() { size_of::<usize>() } else { size_of::<i32>() };
                    arguments.push(size.to_le_bytes()[..width].to_vec());
                    continue;
                }
                Input::Buffer(buffer, len) => (buffer.as_device_ptr(), vec![*len]),
                Input::Output(len, kind) => {
                    let mut buffer = DeviceBuffer::zeroed(*len)?;
                    buffer.set_32(if *kind == Output::Counters { 0 } else { POISON })?;
                    let [rows, cols] = case.covered;
                    let counts = if rows == 1 { vec![cols] } else { vec![rows, cols, cols] };
                    (
                        output.insert((buffer, *kind)).0.as_device_ptr(),
                        if *kind == Output::Counters { vec![*len] } else { counts },
                    )
                }
            };
            arguments.push(address.as_raw().to_le_bytes().to_vec());
            let next = described.and_then(|kernel| kernel.params.get(arguments.len()));
            if next.is_some_and(|param| param.kind == ParamKind::Length) {
                arguments.extend(counts.iter().map(|count| count.to_le_bytes().to_vec()));
            }
        }
        let (output, kind) = output.expect("every case has an output");
        Ok(Self { function: kernels.module.get_function(name)?, case, arguments, output, kind })
    }

    pub fn registers(&self) -> Result<i32> {
        Ok(self.function.get_attribute(FunctionAttribute::NumRegisters)?)
    }

    /// The mean milliseconds of `launches` in a row, by the device's clock.
    pub fn time(&self, stream: &Stream, launches: u32) -> Result<f64> {
        let arguments: Vec<Argument> =
            self.arguments.iter().map(|bytes| Argument::from_bytes(bytes)).collect();
        let (start, end) = (Event::new(EventFlags::DEFAULT)?, Event::new(EventFlags::DEFAULT)?);
        start.record(stream)?;
        for _ in 0..launches {
            // SAFETY: the case has the shape and the buffers that this kernel needs.
            unsafe {
                self.function.launch(stream, self.case.grid, self.case.block, 0, &arguments)
            }?;
        }
        end.record(stream)?;
        stream.synchronize()?;
        Ok(f64::from(end.elapsed_time_f32(&start)?) / f64::from(launches))
    }

    /// Runs the kernel for the first time, and returns what it wrote.
    pub fn first_result(&self, stream: &Stream) -> Result<Vec<u32>> {
        self.time(stream, 1)?;
        let result = self.output.as_host_vec()?;
        ensure!(
            self.kind == Output::Integers || !result.contains(&POISON),
            "part of the output was not written"
        );
        Ok(result)
    }

    pub fn check_against(&self, result: &[u32], reference: &[u32]) -> Result<()> {
        let Output::Floats(tolerance) = self.kind else {
            ensure!(result == reference, "the twins' results differ");
            return Ok(());
        };
        let pairs = || {
            result
                .iter()
                .zip(reference)
                .map(|(&a, &b)| [a, b].map(|bits| f64::from(f32::from_bits(bits))))
        };
        let error = (pairs().map(|[a, b]| (a - b).powi(2)).sum::<f64>()
            / pairs().map(|[_, b]| b * b).sum::<f64>())
        .sqrt();
        ensure!(
            error <= tolerance,
            "the twins' results differ by {error:e}; the bound is {tolerance:e}"
        );
        Ok(())
    }
}
