//! The dynamic shared memory of a typed launch. It holds the tiles that are not static, and its size
//! tells a thread that panics which stream it is on.

use cust_core::expression::Expression;
use cust_core::manifest::Kernel;
use cust_core::panic_record::{SHARED_BYTES_MODULUS, SHARED_BYTES_PER_STREAM};

use super::{Result, invalid};
use crate::core::device::DeviceAttribute::{MaxSharedMemoryPerBlock, MaxSharedMemoryPerBlockOptin};
use crate::core::function::{Function, FunctionAttribute};

/// What a kernel with no use of its own for the memory may need, to name its stream.
const ROOM_FOR_STREAMS: u32 = 4096 * SHARED_BYTES_PER_STREAM;

#[derive(Default)]
pub struct DynamicShared {
    /// What each launch needs at least.
    pub least: u32,
    /// What a launch needs, if that depends on its arguments.
    pub by_arguments: Option<Expression>,
    has_tiles: bool,
    names_stream: bool,
    static_bytes: u32,
    device_limit: u32,
}

impl DynamicShared {
    /// Opts in to as much as a launch of `function` may ask for.
    pub fn new(function: &Function, kernel: &Kernel, names_stream: bool) -> Result<Self> {
        let (device, by_arguments) =
            (function.context().device(), kernel.dynamic_shared_bytes.clone());
        let [usual, most] = [MaxSharedMemoryPerBlock, MaxSharedMemoryPerBlockOptin]
            .map(|it| device.attribute_or_zero(it));
        let shared = Self {
            least: kernel.typed.map_or(0, |it| it.shared_bytes),
            by_arguments,
            has_tiles: kernel.has_dynamic_tiles(),
            names_stream,
            static_bytes: function.attribute(FunctionAttribute::SharedMemorySizeBytes)? as u32,
            device_limit: usual.max(most),
        };
        shared.check(shared.least.into(), &kernel.name)?;
        let wanted = match shared.has_tiles || shared.by_arguments.is_some() {
            true => u32::MAX,
            false if names_stream => ROOM_FOR_STREAMS,
            false => shared.least,
        };
        let wanted = wanted.min(shared.device_limit.saturating_sub(shared.static_bytes));
        if wanted > function.attribute(FunctionAttribute::MaxDynamicSharedSizeBytes)? as u32 {
            function.allow_dynamic_shared_memory(wanted)?;
        }
        Ok(shared)
    }

    pub fn check(&self, bytes: u64, kernel: &str) -> Result<u32> {
        let (all, limit) = (bytes.saturating_add(self.static_bytes.into()), self.device_limit);
        if all <= limit.into() {
            return Ok(bytes as u32);
        }
        let detail = format!(
            "it needs at least {all} bytes of shared memory, and this device allows a block {limit}; \
             use smaller tiles, or fewer stages in a pipeline"
        );
        Err(invalid(&format!("launching `{kernel}`"), detail))
    }

    /// What to ask the driver for, if the kernel itself needs `bytes`.
    pub fn on_stream(&self, bytes: u32, stream_index: usize, kernel: &str) -> Result<u32> {
        let code = SHARED_BYTES_PER_STREAM * stream_index as u32;
        match (self.names_stream, self.has_tiles) {
            (false, _) => Ok(bytes),
            (true, false) => Ok(code),
            (true, true) if code < SHARED_BYTES_MODULUS => {
                self.check((bytes + code.wrapping_sub(bytes) % SHARED_BYTES_MODULUS).into(), kernel)
            }
            (true, true) => {
                let most = SHARED_BYTES_MODULUS / SHARED_BYTES_PER_STREAM;
                let detail = format!(
                    "a kernel with tiles in dynamic shared memory runs only on the first {most} streams of a `Gpu`"
                );
                Err(invalid(&format!("launching `{kernel}`"), detail))
            }
        }
    }
}
