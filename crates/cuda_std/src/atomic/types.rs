//! One type for each numeric type and scope, with the methods of `core`'s atomics.

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering;

use super::raw::{self, Block, Device, Op, System};

macro_rules! atomic_type {
    ($name:ident, $type:ty, $scope:ident, $within:literal $(, $unsafe:tt $rule:literal)?) => {
        #[doc = concat!("An `", stringify!($type), "` whose operations are atomic within ", $within, ".")]
        $(#[doc = "\n# Safety\n"] #[doc = $rule])?
        #[derive(Debug, Default)]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$type>);

        // SAFETY: every access through a shared reference is atomic.
        unsafe impl Sync for $name {}

        #[allow(clippy::missing_safety_doc, reason = "the type's safety contract covers all")]
        impl $name {
            /// Wraps a value.
            pub const fn new(value: $type) -> Self {
                Self(UnsafeCell::new(value))
            }

            /// Views a number in memory as an atomic.
            ///
            /// # Safety
            ///
            /// `pointer` must be valid and aligned for `'a`, with no concurrent non-atomic access.
            pub const unsafe fn from_ptr<'a>(pointer: *mut $type) -> &'a Self {
                // SAFETY: the layout is the same, and the caller vouches for the rest.
                unsafe { &*pointer.cast() }
            }

            /// The value.
            pub const fn into_inner(self) -> $type {
                self.0.into_inner()
            }

            /// Reads the value. Panics on a release ordering.
            #[inline(always)]
            #[track_caller]
            pub $($unsafe)? fn load(&self, ordering: Ordering) -> $type {
                // SAFETY: the cell is valid and aligned.
                unsafe { raw::load::<$scope, _>(self.0.get(), ordering) }
            }

            /// Writes the value. Panics on an acquire ordering.
            #[inline(always)]
            #[track_caller]
            pub $($unsafe)? fn store(&self, value: $type, ordering: Ordering) {
                // SAFETY: the cell is valid and aligned.
                unsafe { raw::store::<$scope, _>(self.0.get(), ordering, value) }
            }

            /// Writes `new` if the value has the bits of `current`. Returns the previous value.
            #[inline(always)]
            pub $($unsafe)? fn compare_exchange(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                // SAFETY: the cell is valid and aligned.
                unsafe { raw::compare_and_swap::<$scope, _>(self.0.get(), raw::strongest(success, failure), current, new) }
            }

            /// The same as [`compare_exchange`](Self::compare_exchange), which never fails spuriously.
            #[inline(always)]
            pub $($unsafe)? fn compare_exchange_weak(
                &self,
                current: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                // SAFETY: both have the type's contract.
                $($unsafe)? { self.compare_exchange(current, new, success, failure) }
            }

            /// Stores what `change` makes of the value, and tries again if another thread came
            /// between. Returns the previous value, as an error if `change` gave `None`.
            #[inline(always)]
            #[track_caller]
            pub $($unsafe)? fn fetch_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut change: impl FnMut($type) -> Option<$type>,
            ) -> Result<$type, $type> {
                let ordering = raw::strongest(set_order, fetch_order);
                // SAFETY: the cell is valid and aligned.
                let mut current = unsafe { raw::load::<$scope, _>(self.0.get(), fetch_order) };
                while let Some(new) = change(current) {
                    // SAFETY: as above.
                    match unsafe { raw::compare_and_swap::<$scope, _>(self.0.get(), ordering, current, new) } {
                        Ok(previous) => return Ok(previous),
                        Err(found) => current = found,
                    }
                }
                Err(current)
            }

            updates! {
                $type, $scope, [$($unsafe)?],
                swap Exch "Replaces the value"
                fetch_add Add "Adds, wrapping for integers,"
                fetch_sub Sub "Subtracts, wrapping for integers,"
                fetch_and And "Applies a bitwise and,"
                fetch_or Or "Applies a bitwise or,"
                fetch_xor Xor "Applies a bitwise xor,"
                fetch_min Min "Stores the minimum"
                fetch_max Max "Stores the maximum"
            }
        }
    };
}

macro_rules! updates {
    ($type:ty, $scope:ident, $unsafe:tt, $($name:ident $op:ident $doc:literal)*) => {
        $(updates!(@one $type, $scope, $unsafe, $name $op $doc);)*
    };
    (@one $type:ty, $scope:ident, [$($unsafe:tt)?], $name:ident $op:ident $doc:literal) => {
        #[doc = concat!($doc, " and returns the previous value.")]
        #[inline(always)]
        pub $($unsafe)? fn $name(&self, value: $type, ordering: Ordering) -> $type {
            // SAFETY: the cell is valid and aligned.
            unsafe { raw::update::<$scope, _>(self.0.get(), ordering, Op::$op, value) }
        }
    };
}

macro_rules! atomic_types {
    ($($type:ty: $block:ident $device:ident $system:ident;)*) => {$(
        atomic_type!($block, $type, Block, "one block", unsafe "Only threads of one block may use it at a time.");
        atomic_type!($device, $type, Device, "the device");
        atomic_type!($system, $type, System, "the host and all devices");
    )*};
}

atomic_types! {
    f32: BlockAtomicF32 AtomicF32 SystemAtomicF32;
    f64: BlockAtomicF64 AtomicF64 SystemAtomicF64;
    u32: BlockAtomicU32 AtomicU32 SystemAtomicU32;
    u64: BlockAtomicU64 AtomicU64 SystemAtomicU64;
    i32: BlockAtomicI32 AtomicI32 SystemAtomicI32;
    i64: BlockAtomicI64 AtomicI64 SystemAtomicI64;
}
