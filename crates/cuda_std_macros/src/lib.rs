//! The attributes of `cuda_std` and the derives of `cust_core` and `cust`. Use them from there.

mod device_copy;
mod kernel;
mod placement;
mod typed;
mod unroll;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::Nothing;
use syn::parse_macro_input;

/// Makes a function a kernel.
///
/// # Safe kernels
///
/// A safe `fn` takes `Plain` values, slices, the views of `cuda_std::view`, and optionally a
/// `Block` or a `Grid`. The attribute replaces it with a typed launcher: a function of the same
/// name that takes the host's arguments and returns a call for `Gpu::launch`. The kernel may be
/// generic; see [`instances!`].
///
/// Three options turn it into a parallel loop or a reduction. The function's first parameter is
/// then the loop index, and the host passes the number of iterations in its place. For `for_each`
/// both can also be a `[usize; 2]` or a `[usize; 3]`.
///
/// | option | the function | the host runs it with |
/// | --- | --- | --- |
/// | `for_each` | gets element `i` of a buffer for each `&mut T` parameter | `Gpu::launch` |
/// | `sum` | returns one term; arrays and structs add part by part | `Gpu::reduce` |
/// | `reduce(identity, combine)` | returns one value; they are combined in any order | `Gpu::reduce` |
///
/// # Unsafe kernels
///
/// The host launches an `unsafe fn` by its name.
/// It returns nothing, and its parameters are `Copy`. A slice takes two launch arguments, its
/// pointer and its length; a zero-sized value takes none.
///
/// `#[kernel(launch_bounds(256))]` promises blocks of at most 256 threads, and
/// `launch_bounds(256, 4)` also limits the registers so that four blocks fit on a multiprocessor.
///
/// `#[kernel(typed)]` gives an `unsafe fn` the parameters, generics and typed launcher of a safe
/// kernel. Calling that launcher is `unsafe`, and the compiler does not check the kernel's barriers
/// for divergence. The kernel may also take a whole output buffer as `*mut [T]`. The option
/// `shared_bytes(N)` gives each block `N` bytes of dynamic shared memory.
///
/// # Any kernel
///
/// `min_blocks(4)` sets the second launch bound, the blocks per multiprocessor, for a kernel that
/// has a `Block` parameter. Loops in the body may have `#[unroll]`; see [`macro@unroll_hints`].
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = kernel::Options::default();
    let parser = syn::meta::parser(|option| options.parse(&option));
    parse_macro_input!(arguments with parser);
    or_error(kernel::expand(&options, parse_macro_input!(item)))
}

/// Instantiates generic kernels in this crate's PTX: `instances!(matmul<f32, 16>, lib::scale<u8>);`
///
/// The device's build cannot see what the host launches, so launching an instance that is not
/// listed fails to compile. The kernels may be another crate's.
#[proc_macro]
pub fn instances(list: TokenStream) -> TokenStream {
    let list = parse_macro_input!(list with syn::punctuated::Punctuated::parse_terminated);
    typed::instances(&list).into()
}

/// Implements `cuda_std::Plain` for a struct whose fields all implement it.
#[proc_macro_derive(Plain)]
pub fn derive_plain(item: TokenStream) -> TokenStream {
    or_error(typed::derive_plain(parse_macro_input!(item)))
}

/// Lets loops in this function have `#[unroll]` (fully, if the trip count is a constant) or
/// `#[unroll(4)]`. `#[unroll(1)]` forbids unrolling. Kernels need no such attribute.
#[proc_macro_attribute]
pub fn unroll_hints(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    let mut function = parse_macro_input!(item);
    or_error(unroll::rewrite(&mut function).map(|()| quote!(#function)))
}

/// Unrolls a loop in a `#[kernel]`, or in a function that has [`macro@unroll_hints`].
#[proc_macro_attribute]
pub fn unroll(_: TokenStream, item: TokenStream) -> TokenStream {
    // Those two attributes remove this one, so it is only ever expanded without them.
    let message = "`#[unroll]` outside a kernel needs `#[unroll_hints]` on its function";
    let error = syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
    let item = proc_macro2::TokenStream::from(item);
    quote!({ #error #item }).into()
}

/// Compiles a function's body only for the device. On the host, and so on the CPU device, calling the
/// function panics.
#[proc_macro_attribute]
pub fn gpu_only(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    placement::gpu_only(&parse_macro_input!(item)).into()
}

/// For `cuda_std`'s collectives. On the CPU device, threads must meet at the same call by the user.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn collective(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    quote!(#[cfg_attr(not(target_os = "cuda"), track_caller)] #item).into()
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

/// Implements `cust_core::DeviceCopy` for a type whose fields all implement it.
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    device_copy::derive(parse_macro_input!(item), &quote!(::cust_core::DeviceCopy)).into()
}

/// Implements `cust::memory::DeviceCopy` for a type whose fields all implement it.
#[proc_macro_derive(HostDeviceCopy)]
pub fn derive_host_device_copy(item: TokenStream) -> TokenStream {
    device_copy::derive(parse_macro_input!(item), &quote!(::cust::memory::DeviceCopy)).into()
}
