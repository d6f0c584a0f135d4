//! A safe kernel's entry point on the host, for the CPU device.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, Pat};

use super::{Kernel, Param};

/// The methods of a `Block` that involve no other thread.
const COORDINATES: [&str; 8] =
    ["global", "index", "indices", "local", "origin", "plane", "position", "thread"];

/// Whether `tokens` name `block` only to call one of those.
fn asks_only_coordinates(tokens: TokenStream, block: &Ident) -> bool {
    let tokens = Vec::from_iter(tokens);
    tokens.iter().enumerate().all(|(index, token)| match (token, &tokens[index + 1..]) {
        (TokenTree::Group(group), _) => asks_only_coordinates(group.stream(), block),
        (TokenTree::Ident(name), [TokenTree::Punct(dot), TokenTree::Ident(method), ..])
            if name == block =>
        {
            dot.as_char() == '.' && COORDINATES.iter().any(|it| method == it)
        }
        (TokenTree::Ident(name), _) => name != block,
        _ => true,
    })
}

impl Kernel {
    /// For each parameter, whether the body might use it for a collective if it is a `Block`.
    fn cooperating_uses(&self) -> impl Iterator<Item = bool> {
        self.body.sig.inputs.iter().map(|input| match input {
            FnArg::Typed(input) => match &*input.pat {
                Pat::Ident(it) => {
                    !asks_only_coordinates(self.body.block.to_token_stream(), &it.ident)
                }
                pattern => !matches!(pattern, Pat::Wild(_)),
            },
            FnArg::Receiver(_) => true,
        })
    }

    /// The type that implements `Native`. `marker` names an instance of a generic kernel.
    fn native_key(&self, marker: &TokenStream) -> TokenStream {
        if !self.generics.params.is_empty() {
            return marker.clone();
        }
        let source = self.source;
        quote! {
            ::cuda_std::__private::KernelId<{
                ::cuda_std::__private::Fingerprint(#source)
                    .text(::core::module_path!()).number(::core::line!() as u64).0
            }>
        }
    }

    /// Adds the entry point to the launcher's `arguments`.
    pub(super) fn with_native_entry(&self, marker: &TokenStream, arguments: &Ident) -> TokenStream {
        let key = self.native_key(marker);
        quote! {
            #[cfg(not(target_os = "cuda"))]
            // SAFETY: the entry point comes from the same list of parameters.
            let #arguments = unsafe { ::cuda_std::__private::WithEntry::<#key, _, _>::new(#arguments) };
        }
    }

    /// As in the shim, the views borrow locals.
    pub(super) fn native_entry(&self, marker: &TokenStream) -> TokenStream {
        let (generics, arguments, bounds) = self.generics.split_for_impl();
        let (ident, turbofish, shape) =
            (&self.body.sig.ident, arguments.as_turbofish(), self.shape());
        let (key, thread) = (self.native_key(marker), format_ident!("__thread"));
        let raws = (self.params.iter().enumerate())
            .map(|(index, param)| format_ident!("__raw_{index}", span = param.ty.span()));
        let raws = Vec::from_iter(raws);
        let reads = raws.iter().enumerate().map(|(index, raw)| {
            let arguments = format_ident!("__arguments");
            quote_spanned!(raw.span()=> ::cuda_std::__private::argument(#arguments, #index))
        });
        // With the span of its type, a bad parameter's errors merge into one.
        let [layouts, have_atomics, shapes] = ["RAW_LAYOUT", "HAS_ATOMICS", "SHAPE"].map(|name| {
            self.params.iter().map(move |Param { ty, as_parameter, .. }| {
                let name = Ident::new(name, ty.span());
                quote_spanned!(ty.span()=> #as_parameter::#name)
            })
        });
        let call = |method| {
            let thread = &thread;
            self.params.iter().zip(&raws).map(move |(Param { ty, as_parameter, .. }, raw)| {
                let method = Ident::new(method, ty.span());
                quote_spanned!(ty.span()=> #as_parameter::#method(&#raw, #thread))
            })
        };
        let uses = self.cooperating_uses();
        let (are_inside, entered) = (call("is_inside"), call("enter"));
        quote! {
            #[cfg(not(target_os = "cuda"))]
            #[allow(unused_unsafe)]
            const _: () = {
                unsafe fn __run #generics (__arguments: *const *const (), __count: usize) #bounds {
                    // SAFETY: the CPU device passes the arguments of a typed launch of this shape.
                    #(let #raws = unsafe { #reads };)*
                    let __first = unsafe { ::cuda_std::__private::this_thread(const { #shape }) };
                    ::cuda_std::__private::run_threads(
                        __first,
                        __count,
                        #[inline(always)]
                        |#thread| true #(& #are_inside)*,
                        #[inline(always)]
                        // SAFETY: each thread enters once.
                        |#thread| #ident #turbofish (#(unsafe { #entered }),*),
                    );
                }

                pub struct __Scope;

                unsafe impl #generics ::cuda_std::__private::Native<__Scope> for #key #bounds {
                    const ENTRY: ::cuda_std::__private::NativeEntry = ::cuda_std::__private::NativeEntry {
                        run: __run #turbofish,
                        parameters: &[#(#layouts),*],
                        has_atomics: false #(| #have_atomics)*,
                        may_cooperate: false #(| (#uses & #shapes.block.is_some()))*,
                    };
                }
            };
        }
    }
}
