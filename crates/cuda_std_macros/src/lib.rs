//! The attributes of `cuda_std` and the derives of `cust_core` and `cust`. Use them from there.

mod device_copy;
mod kernel;
mod placement;
mod unroll;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::Nothing;
use syn::parse_macro_input;

/// Makes an `unsafe fn` a kernel, which the host launches by its name.
///
/// It returns nothing, and its parameters are `Copy`. A slice takes two launch arguments, its
/// pointer and its length; a zero-sized value takes none.
///
/// `#[kernel(launch_bounds(256))]` promises blocks of at most 256 threads, and
/// `launch_bounds(256, 4)` also asks for few enough registers to fit four on a multiprocessor.
/// Loops in the body may have `#[unroll]`; see [`macro@unroll_hints`].
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = kernel::Options::default();
    let parser = syn::meta::parser(|option| options.parse(&option));
    parse_macro_input!(arguments with parser);
    or_error(kernel::expand(&options, parse_macro_input!(item)))
}

/// Lets loops in this function have `#[unroll]` (fully, if the trip count is a constant) or
/// `#[unroll(4)]`. `#[unroll(1)]` forbids unrolling. Kernels need no such attribute.
#[proc_macro_attribute]
pub fn unroll_hints(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let mut function = parse_macro_input!(item);
    or_error(unroll::rewrite(&mut function).map(|()| quote!(#function)))
}

/// Keeps a function's body for the device. On the host, calling it panics.
#[proc_macro_attribute]
pub fn gpu_only(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    placement::gpu_only(&parse_macro_input!(item)).into()
}

/// Keeps a `no_mangle` function in the PTX although no kernel calls it, for other modules to link.
#[proc_macro_attribute]
pub fn externally_visible(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    or_error(placement::externally_visible(&parse_macro_input!(item)))
}

/// Puts a static in `global`, `shared` or `constant` memory.
///
/// A shared static has one copy in each block and no initial value, so declare it as
/// `static mut NAME: [MaybeUninit<T>; N]`. The host can write a constant or global static that
/// has `no_mangle`.
#[proc_macro_attribute]
pub fn address_space(arguments: TokenStream, item: TokenStream) -> TokenStream {
    or_error(placement::address_space(&parse_macro_input!(arguments), &parse_macro_input!(item)))
}

fn or_error(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `cust_core::DeviceCopy` for a type whose fields all have it.
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    device_copy::derive(parse_macro_input!(item), &quote!(::cust_core::DeviceCopy)).into()
}

/// Implements `cust::memory::DeviceCopy` for a type whose fields all have it.
#[proc_macro_derive(HostDeviceCopy)]
pub fn derive_host_device_copy(item: TokenStream) -> TokenStream {
    device_copy::derive(parse_macro_input!(item), &quote!(::cust::memory::DeviceCopy)).into()
}
