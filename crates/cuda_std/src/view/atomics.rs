//! Atomics as parameters, which is how a safe kernel scatters.

use cust_core::Plain;
use cust_core::abi::ParamClass;
use cust_core::typed::{Coverage, Element, Fingerprint, Parameter, RawSlice, Rule, Thread, kind};

use crate::atomic::{AtomicF32, AtomicF64, AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// The atomics of device scope, such as [`AtomicU32`].
pub trait Atomic: Element + Sync + Default + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! atomics {
    ($($atomic:ty: $number:ty),*) => {$(
        impl sealed::Sealed for $atomic {}
        impl Atomic for $atomic {}

        // SAFETY: a transparent wrapper, in a buffer that the launch has to itself.
        unsafe impl Element for $atomic {
            type Kind = kind::Output<$number>;
            type RowsKind = kind::OutputRows<$number>;
            type ViewKind<const N: usize> = kind::OutputView<$number, N>;
            type Stored = $number;
            const SLICE_CLASS: ParamClass = ParamClass::Slice;
            const IS_ATOMIC: bool = true;
        }

        // SAFETY: every access is atomic.
        unsafe impl Parameter for &$atomic {
            type Kind = kind::Output<$number>;
            type Raw = RawSlice<$number>;
            type During<'k> = &'k $atomic;
            const CLASS: ParamClass = ParamClass::Slice;
            const LAYOUT: Fingerprint = <$number as Plain>::LAYOUT.text("one atomic");
            const COVERAGE: Coverage = Coverage::new(Rule::One);
            const HAS_ATOMICS: bool = true;

            #[inline(always)]
            unsafe fn enter(raw: &Self::Raw, _: Thread) -> &$atomic {
                // SAFETY: `COVERAGE` has checked that there is an element.
                unsafe { <$atomic>::from_ptr(raw.start) }
            }
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicU64: u64, AtomicI32: i32, AtomicI64: i64, AtomicF32: f32, AtomicF64: f64);
