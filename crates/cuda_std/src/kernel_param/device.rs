//! Classifies a parameter by its type and not by its syntax, so that type aliases work.

use core::marker::Freeze;

use cust_core::abi::{ParamClass, ParamDescriptor, Str};
use cust_core::typed::{Coverage, Form, Rule};

pub const fn describe_param<T>(name: &'static str, rust_type: &'static str) -> ParamDescriptor {
    let (name, rust_type) = (Str::new(name), Str::new(rust_type));
    ParamDescriptor {
        name,
        rust_type,
        size: size_of::<T>(),
        align: align_of::<T>(),
        class: T::CLASS,
        pointee_align: T::POINTEE_ALIGN,
        form: Form::OTHER,
        coverage: Coverage::new(Rule::Nothing),
    }
}

trait Aligned {
    const POINTEE_ALIGN: usize;
}

impl<T> Aligned for T {
    default const POINTEE_ALIGN: usize = 1;
}

impl<T> Aligned for &T {
    const POINTEE_ALIGN: usize = align_of::<T>();
}

impl<T> Aligned for &[T] {
    const POINTEE_ALIGN: usize = align_of::<T>();
}

trait Classify {
    const CLASS: ParamClass;
}

impl<T> Classify for T {
    default const CLASS: ParamClass = ParamClass::Bytes;
}

macro_rules! scalars {
    ($class:ident: $($type:ty),*) => {$(
        impl Classify for $type {
            const CLASS: ParamClass = ParamClass::$class;
        }
    )*};
}
scalars!(Integer: bool, char, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
scalars!(Float: f32, f64);

const fn by_width<T: ?Sized>(thin: ParamClass, wide: ParamClass) -> ParamClass {
    if size_of::<*const T>() == size_of::<usize>() { thin } else { wide }
}

impl<T: ?Sized> Classify for *const T {
    const CLASS: ParamClass = by_width::<T>(ParamClass::Pointer, ParamClass::Slice);
}

impl<T: ?Sized> Classify for *mut T {
    const CLASS: ParamClass = <*const T>::CLASS;
}

impl<T: ?Sized> Classify for &T {
    default const CLASS: ParamClass = <*const T>::CLASS;
}

impl<T: ?Sized + Freeze> Classify for &T {
    const CLASS: ParamClass = by_width::<T>(ParamClass::FrozenPointer, ParamClass::FrozenSlice);
}
