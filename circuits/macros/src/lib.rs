//! The macros of Sumac's program API. Use them through `sumac-circuits`.
//!
//! Start with `method.rs`, which makes a function into a method. `data.rs` and `reason.rs` hold the
//! derives.

mod data;
mod method;
mod reason;
mod usable;

use proc_macro::TokenStream;
use syn::{DeriveInput, Ident, ItemFn, parse_macro_input};

/// Makes a struct, or an enum without fields, usable as an argument, a result, a key or a record.
///
/// For a struct `Lot` it also defines `LotVar`, which is `Var<Lot>`: the same fields, each a
/// variable. As a key, the struct is ordered by its first field, then its second, and so on. A
/// newtype such as `struct Price(u128)` has a `PriceVar` too, and clients see only the `u128`.
///
/// An enum is stored as its variant's position, and clients see the variant's name.
#[proc_macro_derive(Data)]
pub fn derive_data(input: TokenStream) -> TokenStream {
    data::expand(&parse_macro_input!(input as DeriveInput)).into()
}

/// Makes each variant of an enum without fields a reason to reject a request.
#[proc_macro_derive(Reason)]
pub fn derive_reason(input: TokenStream) -> TokenStream {
    finish(reason::expand(&parse_macro_input!(input as DeriveInput)))
}

/// Makes a function a method of a program.
///
/// The function takes `&Cx` or `&Cx<Params>`, then a `Var<T>` for each argument. It returns
/// nothing or a `Var<T>`, in a `Result<_, SynthesisError>` if it uses arkworks gadgets. Its doc
/// comment's first paragraph describes it to clients.
///
/// Outside, its name is then two things: a type for `Program::method`, and a function that takes
/// plain values and returns a `Call`. So methods cannot call each other; they share code through
/// ordinary functions that take the `&Cx`.
///
/// `#[method(query)]` also lets callers run it as a *query*: with no `seq`, no proof, and nothing in
/// the trace. Such a method may lock and write no record. The mark is no part of its circuit.
#[proc_macro_attribute]
pub fn method(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mark = parse_macro_input!(attribute as Option<Ident>);
    finish(method::expand(mark, parse_macro_input!(item as ItemFn)))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
