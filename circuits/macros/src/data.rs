//! `#[derive(Data)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Member, ext::IdentExt};

use crate::usable::Usable;

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let name = &input.ident;
    let expansion = match &input.data {
        _ if !input.generics.params.is_empty() => Err(Error::new_spanned(
            &input.generics,
            "a `Data` type cannot be generic",
        )),
        Data::Struct(data) => Ok(of_struct(input, &data.fields)),
        Data::Enum(data) => of_enum(input, data),
        Data::Union(_) => Err(Error::new_spanned(name, "a union cannot be `Data`")),
    };
    expansion.unwrap_or_else(|error| refuse(input, error))
}

/// The type becomes `Data` all the same, so that its uses add no more errors.
fn refuse(input: &DeriveInput, error: Error) -> TokenStream {
    let (name, error) = (&input.ident, error.into_compile_error());
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let never = quote!(::std::unreachable!());
    let methods = methods(&never, &never, &never);
    quote! {
        #error

        #[allow(unused_variables)]
        impl #generics ::sumac_circuits::Data for #name #arguments #bounds {
            type Var = ::sumac_circuits::Scalar<Self>;
            #methods
        }
    }
}

/// The methods of `Data`, with these bodies.
fn methods(describe: &TokenStream, write: &TokenStream, read: &TokenStream) -> TokenStream {
    quote! {
        fn describe() -> ::sumac_circuits::internal::Type {
            #describe
        }

        fn write(&self, leaves: &mut ::std::vec::Vec<::sumac_circuits::Fr>) {
            #write
        }

        fn read(leaves: &mut dyn ::std::iter::Iterator<Item = ::sumac_circuits::Fr>) -> Self {
            #read
        }
    }
}

fn of_enum(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    for variant in &data.variants {
        let message = match (&variant.fields, &variant.discriminant) {
            (Fields::Unit, None) => continue,
            (Fields::Unit, _) => {
                "a `Data` enum's variants are numbered by their order: remove the `=`"
            }
            _ => {
                "a `Data` enum's variants have no fields: put the enum in a struct, beside an \
                 `Option` for each field"
            }
        };
        return Err(Error::new_spanned(variant, message));
    }
    let (name, variants) = (&input.ident, data.variants.iter().map(|it| &it.ident));
    let (variants, tags) = (
        Vec::from_iter(variants),
        Vec::from_iter(0..data.variants.len() as u32),
    );
    let first = variants.first();
    let first = first.ok_or_else(|| Error::new_spanned(name, "a `Data` enum needs a variant"))?;
    let texts = variants.iter().map(|variant| variant.unraw().to_string());
    let methods = methods(
        &quote!(::sumac_circuits::internal::Type::Enum(
            ::std::vec![#(#texts.into()),*]
        )),
        &quote!(::sumac_circuits::Data::write(&match self { #(Self::#variants => #tags,)* }, leaves);),
        &quote! {
            match <u32 as ::sumac_circuits::Data>::read(leaves) {
                #(#tags => Self::#variants,)*
                _ => Self::#first,
            }
        },
    );
    Ok(quote! {
        impl ::sumac_circuits::Data for #name {
            type Var = ::sumac_circuits::Scalar<Self>;
            #methods
        }
    })
}

fn of_struct(input: &DeriveInput, fields: &Fields) -> TokenStream {
    let (name, api) = (&input.ident, quote!(::sumac_circuits));
    let internal = quote!(#api::internal);
    let (variable, mut usable) = (format_ident!("{name}Var"), Usable::of(name));
    let members = Vec::from_iter(fields.members());
    let types = Vec::from_iter(fields.iter().map(|field| usable.data(&field.ty)));
    let texts = members.iter().map(|member| match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    });
    let is_tuple = matches!(fields, Fields::Unnamed(_));
    let describe = match &types[..] {
        // A newtype is only Rust's: to clients it is what it wraps.
        [inner] if is_tuple => quote!(<#inner as #api::Data>::describe()),
        _ => quote! {
            #internal::Type::Struct(::std::vec![
                #(#internal::Member::new(#texts, <#types as #api::Data>::describe()),)*
            ])
        },
    };
    let methods = methods(
        &describe,
        &quote!(#(<#types as #api::Data>::write(&self.#members, leaves);)*),
        &quote!(Self { #(#members: <#types as #api::Data>::read(leaves),)* }),
    );
    // Programs may have written this by hand for structs with named fields.
    let constant = is_tuple.then(|| {
        quote! {
            impl ::std::convert::From<#name> for #variable {
                fn from(value: #name) -> Self {
                    #api::Variable::constant(value)
                }
            }
        }
    });
    let plain = Vec::from_iter(fields.iter().map(|field| field.ty.clone()));
    let [documented, declared] = [&plain, &types].map(|types| declare(input, fields, types));
    quote! {
        #usable
        #[cfg(doc)]
        #documented
        #[cfg(not(doc))]
        #declared
        #constant

        #[allow(unused_variables, clippy::init_numbered_fields)]
        impl #api::Data for #name {
            type Var = #variable;
            #methods
        }

        #[allow(unused_variables, clippy::init_numbered_fields)]
        impl #api::Variable for #variable {
            type Data = #name;

            fn write_leaves(&self, leaves: &mut ::std::vec::Vec<#internal::BoundedWire>) {
                #(#api::Variable::write_leaves(&self.#members, leaves);)*
            }

            fn read_leaves(leaves: &mut dyn ::std::iter::Iterator<Item = #internal::BoundedWire>) -> Self {
                Self { #(#members: #api::Variable::read_leaves(leaves),)* }
            }
        }
    }
}

/// The variable's struct: the same fields, each the variable of one of `types`.
fn declare(input: &DeriveInput, fields: &Fields, types: &[syn::Type]) -> TokenStream {
    let (name, vis) = (&input.ident, &input.vis);
    let variable = format_ident!("{name}Var");
    let doc = format!("The variable that stands for a [`{name}`] inside a method.");
    let declarations = fields.iter().zip(types).map(|(field, ty)| {
        let (vis, ident, colon) = (&field.vis, &field.ident, &field.colon_token);
        let docs = field.attrs.iter().filter(|it| it.path().is_ident("doc"));
        quote!(#(#docs)* #vis #ident #colon ::sumac_circuits::Var<#ty>)
    });
    let body = match fields {
        Fields::Unnamed(_) => quote!((#(#declarations,)*);),
        _ => quote!({ #(#declarations,)* }),
    };
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy)]
        #vis struct #variable #body
    }
}
