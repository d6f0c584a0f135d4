//! Attributes that say where an item lives. The section names are those of `cust_core::abi`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Ident, ItemFn, ItemStatic, Result, StaticMutability};

pub fn gpu_only(function: &ItemFn) -> TokenStream {
    let ItemFn { attrs, vis, sig, .. } = function;
    let message = format!("`{}` runs only on the GPU", sig.ident);
    quote! {
        #[cfg(target_os = "cuda")]
        #function

        #[cfg(not(target_os = "cuda"))]
        #[allow(unused_variables, unused_mut)]
        #(#attrs)* #vis #sig { ::core::panic!(#message) }
    }
}

pub fn externally_visible(function: &ItemFn) -> Result<TokenStream> {
    let has_plain_name =
        function.attrs.iter().filter(|attribute| !attribute.path().is_ident("doc")).any(
            |attribute| {
                let text = attribute.meta.to_token_stream().to_string();
                text.contains("no_mangle") || text.contains("export_name")
            },
        );
    if !has_plain_name {
        let message = "other modules need a name to call; add `#[unsafe(no_mangle)]`";
        return Err(Error::new_spanned(&function.sig.ident, message));
    }
    Ok(in_section(".warpsmith.visible", function))
}

pub fn address_space(space: &Ident, item: &ItemStatic) -> Result<TokenStream> {
    match &*space.to_string() {
        "constant" if matches!(item.mutability, StaticMutability::None) => {
            Ok(in_section(".warpsmith.space.constant.immutable", item))
        }
        "shared" => {
            let (placed, name) = (in_section(".warpsmith.space.shared", item), &item.ident);
            Ok(quote! {
                #placed
                #[cfg(not(target_os = "cuda"))]
                ::cuda_std::__private::submit! { ::cuda_std::__private::SharedStatic {
                    name: ::core::stringify!(#name),
                    bytes: || ::cuda_std::__private::bytes_of(&raw const #name),
                } }
            })
        }
        "global" | "constant" => Ok(in_section(&format!(".warpsmith.space.{space}"), item)),
        "local" => Err(Error::new_spanned(
            space,
            "PTX has no statics in local memory; use a `let` variable, which is private to its thread",
        )),
        _ => Err(Error::new_spanned(space, "expected `global`, `shared` or `constant`")),
    }
}

fn in_section(section: &str, item: &impl ToTokens) -> TokenStream {
    quote! {
        #[cfg_attr(target_os = "cuda", unsafe(link_section = #section))]
        #item
    }
}
