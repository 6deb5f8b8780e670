//! Tests each of an item's types in one place, so that a wrong one gives one error.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, Type, parse_quote};

/// The tests so far. Its tokens are the hidden constant that holds them.
pub(crate) struct Usable<'a> {
    /// The type that the constant belongs to.
    owner: &'a Ident,
    tests: Vec<TokenStream>,
}

impl<'a> Usable<'a> {
    pub(crate) fn of(owner: &'a Ident) -> Self {
        let tests = Vec::new();
        Self { owner, tests }
    }

    /// Tests that `ty` is `Data`, and gives the name to use it by.
    pub(crate) fn data(&mut self, ty: &Type) -> Type {
        self.test(quote!(is_data), ty)
    }

    /// The same for a `Variable`.
    pub(crate) fn variable(&mut self, ty: &Type) -> Type {
        self.test(quote!(is_variable), ty)
    }

    fn test(&mut self, test: TokenStream, ty: &Type) -> Type {
        let (owner, internal) = (self.owner, quote!(::sumac_circuits::internal));
        self.tests.push(quote!(#internal::#test::<#ty>()));
        parse_quote!(#internal::Checked<{ #owner::SUMAC_TYPES_ARE_USABLE }, #ty>)
    }
}

impl ToTokens for Usable<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { owner, tests } = self;
        if !tests.is_empty() {
            tokens.extend(quote! {
                impl #owner {
                    const SUMAC_TYPES_ARE_USABLE: bool = #(#tests)&&*;
                }
            });
        }
    }
}
