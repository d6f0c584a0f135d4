//! The implementation of every atomic operation: a relaxed operation, with fences for its ordering.

use core::sync::atomic::Ordering::{self, *};
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

#[cfg(not(target_os = "cuda"))]
use crate::native::{Pause, count_atomic};

pub trait Scope {
    const INCLUDES_HOST: bool;
    /// Tells the compiler that atomic operations on the result have this scope.
    fn mark<T>(pointer: *mut T) -> *mut T;
    fn fence(ordering: Ordering);
}

macro_rules! scopes {
    ($($name:ident $ptx:literal $membar:literal $includes_host:literal $($marker:ident)?;)*) => {$(
        pub struct $name;

        impl Scope for $name {
            const INCLUDES_HOST: bool = $includes_host;

            #[inline(always)]
            fn mark<T>(pointer: *mut T) -> *mut T {
                $(
                    #[cfg(target_os = "cuda")]
                    let pointer = {
                        unsafe extern "C" {
                            safe fn $marker(pointer: *mut u8) -> *mut u8;
                        }
                        $marker(pointer.cast()).cast()
                    };
                )?
                pointer
            }

            #[inline(always)]
            fn fence(ordering: Ordering) {
                #[cfg(not(target_os = "cuda"))]
                if ordering != Relaxed {
                    core::sync::atomic::fence(ordering);
                }
                #[cfg(target_os = "cuda")]
                // SAFETY: only orders accesses.
                unsafe {
                    match ordering {
                        Relaxed => {}
                        #[cfg(target_feature = "compute_70")]
                        Acquire | Release | AcqRel => asm!(concat!("fence.acq_rel.", $ptx, ";")),
                        _ => asm!(concat!("membar.", $membar, ";")),
                    }
                }
            }
        }
    )*};
}

scopes! {
    Block "cta" "cta" false __warpsmith_block_scope;
    Device "gpu" "gl" false __warpsmith_device_scope;
    System "sys" "sys" true;
}

#[derive(Clone, Copy)]
pub enum Op {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exch,
}

/// Relaxed operations. Each needs `at` to be valid and aligned.
pub trait Atom: Copy {
    unsafe fn load<S: Scope>(at: *mut Self) -> Self;
    unsafe fn store<S: Scope>(at: *mut Self, value: Self);
    unsafe fn update<S: Scope>(at: *mut Self, op: Op, value: Self) -> Self;
    unsafe fn compare_and_swap<S: Scope>(
        at: *mut Self,
        expected: Self,
        new: Self,
    ) -> Result<Self, Self>;
}

macro_rules! integer_atoms {
    ($($type:ty: $atomic:ty),*) => {$(
        impl Atom for $type {
            #[inline(always)]
            unsafe fn load<S: Scope>(at: *mut Self) -> Self {
                // SAFETY: the caller vouches for `at`.
                unsafe { <$atomic>::from_ptr(S::mark(at)) }.load(Relaxed)
            }

            #[inline(always)]
            unsafe fn store<S: Scope>(at: *mut Self, value: Self) {
                // SAFETY: the caller vouches for `at`.
                unsafe { <$atomic>::from_ptr(S::mark(at)) }.store(value, Relaxed);
            }

            #[inline(always)]
            unsafe fn update<S: Scope>(at: *mut Self, op: Op, value: Self) -> Self {
                // SAFETY: the caller vouches for `at`.
                let atomic = unsafe { <$atomic>::from_ptr(S::mark(at)) };
                match op {
                    Op::Add => atomic.fetch_add(value, Relaxed),
                    Op::Sub => atomic.fetch_sub(value, Relaxed),
                    Op::And => atomic.fetch_and(value, Relaxed),
                    Op::Or => atomic.fetch_or(value, Relaxed),
                    Op::Xor => atomic.fetch_xor(value, Relaxed),
                    Op::Min => atomic.fetch_min(value, Relaxed),
                    Op::Max => atomic.fetch_max(value, Relaxed),
                    Op::Exch => atomic.swap(value, Relaxed),
                }
            }

            #[inline(always)]
            unsafe fn compare_and_swap<S: Scope>(at: *mut Self, expected: Self, new: Self) -> Result<Self, Self> {
                // SAFETY: the caller vouches for `at`.
                unsafe { <$atomic>::from_ptr(S::mark(at)) }.compare_exchange(expected, new, Relaxed, Relaxed)
            }
        }
    )*};
}
integer_atoms!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64);

macro_rules! float_atoms {
    ($($type:ty: $bits:ty, $add:ident);*) => {$(
        impl Atom for $type {
            #[inline(always)]
            unsafe fn load<S: Scope>(at: *mut Self) -> Self {
                // SAFETY: the caller vouches for `at`.
                Self::from_bits(unsafe { <$bits>::load::<S>(at.cast()) })
            }

            #[inline(always)]
            unsafe fn store<S: Scope>(at: *mut Self, value: Self) {
                // SAFETY: the caller vouches for `at`.
                unsafe { <$bits>::store::<S>(at.cast(), value.to_bits()) }
            }

            #[inline(always)]
            unsafe fn update<S: Scope>(at: *mut Self, op: Op, value: Self) -> Self {
                #[cfg(target_os = "cuda")]
                unsafe extern "C" {
                    fn $add(at: *mut $type, value: $type) -> $type;
                }
                // SAFETY: the caller vouches for `at`.
                unsafe {
                    match op {
                        #[cfg(target_os = "cuda")]
                        Op::Add | Op::Sub => $add(S::mark(at), if let Op::Add = op { value } else { -value }),
                        #[cfg(not(target_os = "cuda"))]
                        Op::Add | Op::Sub => retry::<S, _>(at, |old| if let Op::Add = op { old + value } else { old - value }),
                        Op::Min => retry::<S, _>(at, |old| old.min(value)),
                        Op::Max => retry::<S, _>(at, |old| old.max(value)),
                        _ => Self::from_bits(<$bits>::update::<S>(at.cast(), op, value.to_bits())),
                    }
                }
            }

            #[inline(always)]
            unsafe fn compare_and_swap<S: Scope>(at: *mut Self, expected: Self, new: Self) -> Result<Self, Self> {
                // SAFETY: the caller vouches for `at`.
                let result = unsafe { <$bits>::compare_and_swap::<S>(at.cast(), expected.to_bits(), new.to_bits()) };
                result.map(Self::from_bits).map_err(Self::from_bits)
            }
        }
    )*};
}
float_atoms!(f32: u32, __warpsmith_atomic_add_f32; f64: u64, __warpsmith_atomic_add_f64);

/// Applies `change` in a compare-and-swap loop.
#[inline(always)]
unsafe fn retry<S: Scope, T: Atom>(at: *mut T, change: impl Fn(T) -> T) -> T {
    // SAFETY: the caller vouches for `at`.
    unsafe {
        let mut old = T::load::<S>(at);
        while let Err(newer) = T::compare_and_swap::<S>(at, old, change(old)) {
            old = newer;
        }
        old
    }
}

#[inline(always)]
fn ordered<S: Scope, R>(ordering: Ordering, operation: impl FnOnce() -> R) -> R {
    if matches!(ordering, Release | AcqRel | SeqCst) {
        S::fence(ordering);
    }
    let result = operation();
    if matches!(ordering, Acquire | AcqRel | SeqCst) {
        S::fence(Acquire);
    }
    result
}

#[inline(always)]
#[track_caller]
pub unsafe fn load<S: Scope, T: Atom>(at: *const T, ordering: Ordering) -> T {
    assert!(!matches!(ordering, Release | AcqRel), "a load cannot have release ordering");
    #[cfg(not(target_os = "cuda"))]
    count_atomic(Pause::Poll);
    // SAFETY: the caller vouches for `at`.
    ordered::<S, _>(ordering, || unsafe { T::load::<S>(at.cast_mut()) })
}

#[inline(always)]
#[track_caller]
pub unsafe fn store<S: Scope, T: Atom>(at: *mut T, ordering: Ordering, value: T) {
    assert!(!matches!(ordering, Acquire | AcqRel), "a store cannot have acquire ordering");
    S::fence(ordering);
    // SAFETY: the caller vouches for `at`.
    unsafe { T::store::<S>(at, value) }
}

/// Marks a read-modify-write of system scope, which the compiler rejects on targets that lack it.
#[inline(always)]
fn announce_update<S: Scope>() {
    if const { S::INCLUDES_HOST } {
        #[cfg(target_os = "cuda")]
        {
            unsafe extern "C" {
                safe fn __warpsmith_system_update();
            }
            __warpsmith_system_update();
        }
    }
}

#[inline(always)]
pub unsafe fn update<S: Scope, T: Atom>(at: *mut T, ordering: Ordering, op: Op, value: T) -> T {
    announce_update::<S>();
    #[cfg(not(target_os = "cuda"))]
    count_atomic(if matches!(op, Op::Exch) { Pause::Poll } else { Pause::Update });
    // SAFETY: the caller vouches for `at`.
    ordered::<S, _>(ordering, || unsafe { T::update::<S>(at, op, value) })
}

#[inline(always)]
pub unsafe fn compare_and_swap<S: Scope, T: Atom>(
    at: *mut T,
    ordering: Ordering,
    expected: T,
    new: T,
) -> Result<T, T> {
    announce_update::<S>();
    #[cfg(not(target_os = "cuda"))]
    count_atomic(Pause::Poll);
    // SAFETY: the caller vouches for `at`.
    ordered::<S, _>(ordering, || unsafe { T::compare_and_swap::<S>(at, expected, new) })
}

/// The weakest ordering that includes both.
#[inline(always)]
pub fn strongest(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, SeqCst) => SeqCst,
        (Relaxed, _) => failure,
        (Release, Acquire) => AcqRel,
        _ => success,
    }
}
