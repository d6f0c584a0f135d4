//! Setting constant memory.

use std::ffi::CString;
use std::{ptr, slice};

use cust_core::abi::PATH_SEPARATOR;
use cust_core::embedded::ConstantInfo;

use super::modules::Content;
use super::{Constant, Gpu, Plain, Result, invalid};

impl Gpu {
    /// Sets a value in constant memory, for all later launches on all of this `Gpu`'s streams.
    ///
    /// It first waits for those streams. Pass a value that changes often as an argument instead.
    /// If a kernel of this stream has panicked, this sets the value and returns the report.
    pub fn set<T: Plain>(&self, constant: &'static Constant<T>, value: &T) -> Result {
        let stream_index = self.stream_index_for("setting a constant")?;
        let ((symbol, layout), mut state) = (constant.__identity(), self.shared.lock());
        let in_ptx = CString::new(symbol.replace("::", PATH_SEPARATOR)).expect("a path has no NUL");
        state.wait_for_all()?;
        let (context, stream) = (&self.shared.context, self.stream.as_inner());
        let mut is_set = false;
        #[cfg(feature = "cpu")]
        if let Some(cpu) = &self.shared.cpu {
            cpu.set(constant, value);
            is_set = true;
        }
        let needed = Constant::<T>::VALUE_OFFSET + size_of::<T>();
        for slot in &mut state.modules.all {
            let module = match &mut slot.content {
                Content::Loaded(module) => module,
                Content::Waiting(part, values) => {
                    let is_this = |it: &ConstantInfo| {
                        it.symbol.as_bytes() == in_ptx.as_bytes()
                            && it.layout == layout.0
                            && it.bytes >= needed as u64
                    };
                    if part.header.constants.iter().any(is_this) {
                        // SAFETY: the bytes of a value, which may be uninitialised.
                        let bytes = unsafe {
                            slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>())
                        };
                        values
                            .insert(in_ptx.clone(), (Constant::<T>::VALUE_OFFSET, bytes.to_vec()));
                        is_set = true;
                    }
                    continue;
                }
            };
            let found = module.find_static(&in_ptx).ok();
            let Some((start, _)) = found.filter(|(_, bytes)| *bytes >= needed) else { continue };
            let mut theirs = 0u64;
            // SAFETY: the static starts with its fingerprint, and the copy is waited for.
            context.call(|it| unsafe {
                it.cuMemcpyDtoHAsync_v2((&raw mut theirs).cast(), start, 8, stream)
            })?;
            self.stream.wait()?;
            if theirs == layout.0 {
                let (to, from) = (start + Constant::<T>::VALUE_OFFSET as u64, ptr::from_ref(value));
                // SAFETY: the static holds a `T` there, no kernel runs, and the copy is waited for.
                context.call(|it| unsafe {
                    it.cuMemcpyHtoDAsync_v2(to, from.cast(), size_of::<T>(), stream)
                })?;
                self.stream.wait()?;
                is_set = true;
            }
        }
        if is_set {
            let queued = state.streams[stream_index].queued;
            state.check(stream_index, queued)?;
            return state.streams[stream_index].panics.report();
        }
        let name = symbol.split_once("::").map_or(symbol, |(_, path)| path);
        let detail = "no kernel in the PTX reads it, or the PTX was built with another type for it";
        Err(invalid(&format!("setting the constant `{name}`"), detail))
    }
}
