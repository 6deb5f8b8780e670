//! `#[derive(Data)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Error, Fields, ext::IdentExt};

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let DeriveInput {
        ident: name, vis, ..
    } = input;
    let Data::Struct(DataStruct {
        fields: Fields::Named(fields),
        ..
    }) = &input.data
    else {
        return Err(Error::new_spanned(
            name,
            "`Data` is derived for a struct with named fields",
        ));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "a `Data` struct cannot be generic",
        ));
    }
    let variable = format_ident!("{name}Var");
    let doc = format!("The variable that stands for a [`{name}`] inside a method.");
    let names: Vec<_> = fields.named.iter().flat_map(|field| &field.ident).collect();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let types: Vec<_> = fields.named.iter().map(|field| &field.ty).collect();
    let declarations = fields.named.iter().map(|field| {
        let syn::Field {
            vis,
            ident,
            ty,
            attrs,
            ..
        } = field;
        let docs = attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("doc"));
        quote!(#(#docs)* #vis #ident: ::sumac_circuits::Var<#ty>)
    });
    let (api, internal) = (quote!(::sumac_circuits), quote!(::sumac_circuits::internal));
    Ok(quote! {
        #[doc = #doc]
        #[derive(Clone, Copy)]
        #vis struct #variable {
            #(#declarations,)*
        }

        impl #api::Data for #name {
            type Var = #variable;

            fn describe() -> #internal::Type {
                #internal::Type::Struct(::std::vec![
                    #(#internal::Member::new(#texts, <#types as #api::Data>::describe()),)*
                ])
            }

            fn write(&self, leaves: &mut ::std::vec::Vec<#api::Fr>) {
                #(#api::Data::write(&self.#names, leaves);)*
            }

            fn read(leaves: &mut dyn ::std::iter::Iterator<Item = #api::Fr>) -> Self {
                Self { #(#names: #api::Data::read(leaves),)* }
            }
        }

        impl #api::Variable for #variable {
            type Data = #name;

            fn write_leaves(&self, leaves: &mut ::std::vec::Vec<#internal::BoundedWire>) {
                #(#api::Variable::write_leaves(&self.#names, leaves);)*
            }

            fn read_leaves(leaves: &mut dyn ::std::iter::Iterator<Item = #internal::BoundedWire>) -> Self {
                Self { #(#names: #api::Variable::read_leaves(leaves),)* }
            }
        }
    })
}
