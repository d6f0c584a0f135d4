//! Constant memory. Kernels read the statics themselves, so each launch gives them its `Gpu`'s values.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::ptr;

use cust_core::Plain;
use cust_core::typed::Constant;

/// The bytes of each constant that has been set, by its address.
#[derive(Clone, Default)]
pub struct Constants(BTreeMap<usize, Box<[MaybeUninit<u8>]>>);

impl Constants {
    pub fn set<T: Plain>(&mut self, constant: &'static Constant<T>, value: &T) {
        // SAFETY: the bytes of a value, which may be uninitialised.
        let bytes =
            unsafe { std::slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) };
        self.0.insert(constant.__value().expose_provenance(), bytes.into());
    }

    /// Replaces the values of `earlier`. A constant that has not been set is zero.
    ///
    /// # Safety
    ///
    /// No kernel may be running.
    pub(crate) unsafe fn install(&self, earlier: Option<&Self>) {
        let at = ptr::with_exposed_provenance_mut::<MaybeUninit<u8>>;
        // SAFETY: each is a static of that size, which only kernels read.
        unsafe {
            earlier
                .iter()
                .flat_map(|it| &it.0)
                .for_each(|(&to, old)| at(to).write_bytes(0, old.len()));
            self.0.iter().for_each(|(&to, new)| at(to).copy_from(new.as_ptr(), new.len()));
        }
    }
}
