//! Typed kernels: one definition becomes an entry point for the device and a launcher for the host.

mod index_forms;
mod instances;
mod native;
mod plain;
mod types;

pub use index_forms::Form;
use index_forms::Tokens;
pub use instances::instances;
pub use plain::derive_plain;
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, GenericParam, Generics, ItemFn, Pat, Result, Type, TypeParam,
    TypeReference, Visibility,
};

use crate::kernel::{Options, as_written, params};

struct Kernel {
    /// Takes every parameter, and runs once in each thread.
    body: ItemFn,
    /// Without lifetimes.
    generics: Generics,
    params: Vec<Param>,
    source: u64,
}

struct Param {
    name: String,
    /// Its name in the launcher; `None` if the host passes no argument for it.
    binding: Option<Ident>,
    written: String,
    /// With `'static` for each lifetime.
    ty: syn::Type,
    /// `<Type as Parameter>`.
    as_parameter: TokenStream,
}

pub fn expand(options: &Options, mut function: ItemFn) -> Result<TokenStream> {
    let form = &options.form;
    let visibility = std::mem::replace(&mut function.vis, Visibility::Inherited);
    let is_for_callers = |attribute: &Attribute| {
        ["doc", "deprecated"].iter().any(|name| attribute.path().is_ident(name))
    };
    let (docs, attributes) = function.attrs.drain(..).partition::<Vec<_>, _>(is_for_callers);
    function.attrs = attributes;
    let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let conditions: TokenStream = conditions.map(ToTokens::to_token_stream).collect();

    // A function cannot have defaults for its generic parameters, but an instance's name can.
    let written_generics = function.sig.generics.clone();
    let generics = &mut function.sig.generics;
    generics.type_params_mut().for_each(|it| (it.eq_token, it.default) = (None, None));
    generics.const_params_mut().for_each(|it| (it.eq_token, it.default) = (None, None));

    let source = hash(0, form.rewrite(&function, Tokens::ToHash)?.to_token_stream());
    let kernel = Kernel::new(form.rewrite(&function, Tokens::ToCompile)?, source)?;
    let (ident, body) = (&function.sig.ident, &kernel.body);
    let (shim, descriptor) = (kernel.shim(), kernel.descriptor(options));
    let (generics, arguments, bounds) = kernel.generics.split_for_impl();
    let name = ident.unraw().to_string();

    let (marker, marker_type, registration) = if kernel.generics.params.is_empty() {
        let registration = quote! {
            #[cfg_attr(target_os = "cuda", unsafe(link_section = ".warpsmith.kernel"))]
            #[cfg_attr(target_os = "cuda", unsafe(export_name = ::core::concat!("kernel ", ::core::module_path!(), "::", #name)))]
            #[cfg_attr(not(target_os = "cuda"), allow(dead_code))]
            static __DESCRIPTOR: ::cuda_std::__private::KernelDescriptor =
                #descriptor.instance(#name, ::cuda_std::__private::Fingerprint::EMPTY);
        };
        (quote!(), quote!(::cuda_std::__private::NotGeneric), registration)
    } else {
        let registration = quote! {
            unsafe impl #generics ::cuda_std::__private::Generic for #ident #arguments #bounds {
                const DESCRIPTOR: ::cuda_std::__private::KernelDescriptor = #descriptor;
            }
        };
        let marker = kernel.marker(&visibility, &written_generics);
        (quote!(#conditions #marker), quote!(#ident #arguments), registration)
    };
    let launcher = kernel.launcher(form, &function, &marker_type);
    let is_safe = function.sig.unsafety.is_none();
    let native_entry = is_safe.then(|| kernel.native_entry(&marker_type));
    // The loop over threads must see the body, but a debugger does better with a frame for it.
    let inline = (is_safe && !body.attrs.iter().any(|it| it.path().is_ident("inline"))).then(
        || quote!(#[cfg_attr(not(any(target_os = "cuda", debug_assertions)), inline(always))]),
    );
    Ok(quote! {
        #(#docs)*
        #conditions
        #[allow(dead_code, mismatched_lifetime_syntaxes, clippy::too_many_arguments, clippy::type_complexity)]
        #[inline]
        #visibility #launcher

        #marker

        #conditions
        #[allow(clippy::too_many_arguments, clippy::type_complexity)]
        const _: () = {
            #inline
            #body
            #shim
            #native_entry
            #registration
        };
    })
}

impl Kernel {
    fn new(body: ItemFn, source: u64) -> Result<Self> {
        let mut generics = body.sig.generics.clone();
        let kept = generics.params.into_iter();
        generics.params = kept.filter(|it| !matches!(it, GenericParam::Lifetime(_))).collect();
        let described = params(&body.sig, "'static")?.into_iter().zip(&body.sig.inputs);
        let params = described.enumerate().map(|(index, (param, input))| {
            let FnArg::Typed(input) = input else { unreachable!("`params` refuses `self`") };
            let binding = match &*input.pat {
                Pat::Ident(binding) => binding.ident.clone(),
                _ => format_ident!("argument_{index}"),
            };
            if let Type::Reference(TypeReference { lifetime: Some(lifetime), .. }) = &*input.ty
                && lifetime.ident == "static"
            {
                let message =
                    "a kernel borrows its arguments only for the launch; remove `'static`";
                return Err(Error::new_spanned(lifetime, message));
            }
            let has_argument = !types::takes_no_argument(&param.ty);
            let ty = types::with_static_lifetimes(param.ty)?;
            Ok(Param {
                name: param.name,
                binding: has_argument.then_some(binding),
                written: as_written(&input.ty),
                as_parameter: quote_spanned!(ty.span()=> <#ty as ::cuda_std::__private::Parameter>),
                ty,
            })
        });
        let params = params.collect::<Result<_>>()?;
        Ok(Self { source, generics, params, body })
    }

    /// The marker type that names an instance. It shares the kernel's name, so errors show that
    /// name.
    fn marker(&self, visibility: &Visibility, written: &Generics) -> TokenStream {
        let ident = &self.body.sig.ident;
        let types = self.generics.type_params().map(|param| &param.ident);
        let params = written.params.iter().filter_map(|param| match param {
            GenericParam::Type(TypeParam { ident, eq_token, default, .. }) => {
                Some(quote!(#ident #eq_token #default))
            }
            GenericParam::Const(param) => Some(param.to_token_stream()),
            GenericParam::Lifetime(_) => None,
        });
        let doc = format!("Names an instance of the kernel `{ident}`.");
        quote! {
            #[doc = #doc]
            #[allow(non_camel_case_types, dead_code)]
            #visibility struct #ident<#(#params),*> {
                types: ::core::marker::PhantomData<fn(#(#types),*)>,
            }
        }
    }

    fn shape(&self) -> TokenStream {
        let params = self.params.iter().map(|param| &param.as_parameter);
        quote!(::cuda_std::__private::Shape::ANY #(.and(#params::SHAPE))*)
    }

    fn signature(&self) -> TokenStream {
        let (name, source, shape) = (self.name(), self.source, self.shape());
        let params = self.params.iter().map(|param| &param.as_parameter);
        let constants = self.generics.const_params().map(|param| &param.ident);
        quote! {
            ::cuda_std::__private::Signature {
                name: #name,
                source: ::cuda_std::__private::Fingerprint(#source).text(::core::module_path!()),
                layout: ::cuda_std::__private::Fingerprint::EMPTY
                    #(.and(#params::LAYOUT))* #(.number(#constants as u64))*,
                shape: #shape,
            }
        }
    }

    fn name(&self) -> String {
        self.body.sig.ident.unraw().to_string()
    }

    /// The views borrow the shim's locals, so a kernel that asks for `'static` does not compile.
    fn shim(&self) -> TokenStream {
        let (generics, arguments, bounds) = self.generics.split_for_impl();
        let (ident, turbofish, shape) =
            (&self.body.sig.ident, arguments.as_turbofish(), self.shape());
        let raws: Vec<_> = (self.params.iter().enumerate())
            .map(|(index, param)| format_ident!("__{}_{index}", param.name))
            .collect();
        let mut call = quote!(#ident #turbofish (#(#raws),*));
        if self.body.sig.unsafety.is_some() {
            // SAFETY: the launcher's caller has promised the kernel's preconditions.
            call = quote!(unsafe { #call });
        }
        // With each type only in the body, and at its own span, rustc reports a wrong one once.
        let thread = format_ident!("__thread");
        let entered = self.params.iter().zip(&raws).map(|(Param { ty, as_parameter, .. }, raw)| {
            quote_spanned!(ty.span()=> #as_parameter::enter(::cuda_std::__private::borrow(&#raw), #thread))
        });
        quote! {
            #[allow(non_snake_case, clippy::missing_safety_doc, clippy::not_unsafe_ptr_arg_deref)]
            unsafe extern "C" fn __warpsmith_shim #generics (#(#raws: *const ()),*) #bounds {
                #(let #raws = #raws.cast();)*
                // SAFETY: the descriptor declares the same shape.
                let __thread = unsafe { ::cuda_std::__private::this_thread(const { #shape }) };
                // SAFETY: the entry point passes the arguments of a typed launch, once per thread.
                #(let #raws = unsafe { #entered };)*
                #call
            }
        }
    }

    fn descriptor(&self, options: &Options) -> TokenStream {
        let (ident, name, signature) = (&self.body.sig.ident, self.name(), self.signature());
        let (_, arguments, _) = self.generics.split_for_impl();
        let (turbofish, count) = (arguments.as_turbofish(), self.params.len());
        let params = self.params.iter().map(|Param { name, written, as_parameter, .. }| {
            quote!(#as_parameter::DESCRIPTOR.named(#name, #written))
        });
        let location =
            quote_spanned!(ident.span()=> line: ::core::line!(), column: ::core::column!(),);
        let [min_blocks, shared_bytes] = [&options.min_blocks, &options.shared_bytes]
            .map(|count| count.as_ref().map_or(quote!(0), ToTokens::to_token_stream));
        let is_unsafe = self.body.sig.unsafety.is_some();
        quote! {
            ::cuda_std::__private::KernelDescriptor {
                name: ::cuda_std::__private::Str::new(#name),
                shim: __warpsmith_shim #turbofish as *const (),
                function: #ident #turbofish as *const (),
                params: const { &[#(#params),*] as &[::cuda_std::__private::ParamDescriptor; #count] }.as_ptr(),
                param_count: #count,
                file: ::cuda_std::__private::Str::new(::core::file!()),
                #location
                max_threads: 0,
                min_blocks: (#min_blocks) as u32,
                typed: ::cuda_std::__private::TypedDescriptor::new(#signature, #is_unsafe, #shared_bytes),
            }
        }
    }

    fn launcher(&self, form: &Form, written: &ItemFn, marker: &TokenStream) -> TokenStream {
        let (ident, signature) = (&written.sig.ident, self.signature());
        let (generics, _, bounds) = self.generics.split_for_impl();
        let params = &self.params[..written.sig.inputs.len()];
        let inputs = params.iter().enumerate().filter_map(|(index, Param { binding, ty, .. })| {
            let binding = binding.as_ref()?;
            if index == 0 && !matches!(form, Form::Threads) {
                let index = index_forms::index_type(&written.sig);
                return Some(quote!(#binding: #index));
            }
            Some(quote!(#binding: impl ::cuda_std::__private::ArgumentFor<#ty>))
        });
        let arguments = params.iter().rfold(quote!(()), |rest, Param { name, binding, ty, .. }| {
            let argument = binding.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
            quote!(::cuda_std::__private::Bind(::core::marker::PhantomData::<fn(#ty)>, #name, #argument, #rest))
        });
        let call = Ident::new("call", Span::mixed_site());
        let count = params.first().and_then(|param| param.binding.as_ref());
        let (result, finish) = form.result(&written.sig, marker, &call, count);
        let unsafety = written.sig.unsafety;
        let with_entry = unsafety.is_none().then(|| self.with_native_entry(marker, &call));
        quote! {
            #unsafety fn #ident #generics (#(#inputs),*) -> #result #bounds {
                let #call = #arguments;
                #with_entry
                // SAFETY: signature and arguments come from one list of parameters.
                let #call = unsafe { ::cuda_std::__private::Call::__new(const { #signature }, #call) };
                #finish
            }
        }
    }
}

/// Hashes token by token, since two compilers may print a stream with different spacing.
fn hash(mut state: u64, tokens: TokenStream) -> u64 {
    let mix = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    for token in tokens {
        state = match token {
            TokenTree::Group(group) => hash(mix(state, group.delimiter() as u8), group.stream()),
            leaf => leaf.to_string().bytes().fold(state, mix),
        };
        state = mix(state, 0xff);
    }
    state
}
