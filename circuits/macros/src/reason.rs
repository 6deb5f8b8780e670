//! `#[derive(Reason)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, ext::IdentExt};

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let Data::Enum(data) = &input.data else {
        return Err(Error::new_spanned(name, "`Reason` is derived for an enum"));
    };
    if let Some(variant) = data
        .variants
        .iter()
        .find(|v| !matches!(v.fields, Fields::Unit))
    {
        return Err(Error::new_spanned(
            variant,
            "a reason is only a name, and has no fields",
        ));
    }
    let variants = data.variants.iter().map(|variant| &variant.ident);
    let texts = variants.clone().map(|variant| variant.unraw().to_string());
    Ok(quote! {
        impl ::sumac_circuits::Reason for #name {
            fn name(&self) -> &'static str {
                match *self {
                    #(Self::#variants => #texts,)*
                }
            }
        }
    })
}
