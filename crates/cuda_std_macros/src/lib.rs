//! The attributes of `cuda_std` and the derives of `cust_core` and `cust`. Use them from there.

mod device_copy;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse_macro_input;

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
