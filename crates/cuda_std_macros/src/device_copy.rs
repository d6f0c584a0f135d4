//! `#[derive(DeviceCopy)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, parse_quote};

pub fn derive(mut item: DeriveInput, device_copy: &TokenStream) -> TokenStream {
    for parameter in item.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#device_copy));
    }
    let fields: Vec<&Field> = match &item.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(data) => data.fields.named.iter().collect(),
    };
    let checks = fields
        .iter()
        .map(|Field { ty, .. }| quote_spanned!(ty.span()=> field_is_device_copy::<#ty>();));
    let name = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics #device_copy for #name #type_generics #where_clause {}

        const _: () = {
            fn field_is_device_copy<Field: #device_copy>() {}
            // A trait, so that a field's type may say `Self`.
            #[allow(dead_code)]
            trait CheckFields {
                fn check();
            }
            impl #impl_generics CheckFields for #name #type_generics #where_clause {
                fn check() { #(#checks)* }
            }
        };
    }
}
