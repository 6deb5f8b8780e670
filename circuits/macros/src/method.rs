//! `#[method]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, GenericArgument, Ident, ItemFn, Lit, Pat,
    PathArguments, ReturnType, Signature, Type, Visibility, ext::IdentExt,
};

use crate::usable::Usable;

pub(crate) fn expand(mark: Option<Ident>, mut function: ItemFn) -> syn::Result<TokenStream> {
    if let Some(unknown) = mark.as_ref().filter(|mark| *mark != "query") {
        let message = "write `#[method]` or `#[method(query)]`";
        return Err(Error::new_spanned(unknown, message));
    }
    let mark = mark.map(|_| quote!(.query()));
    let signature = &function.sig;
    if !signature.generics.params.is_empty() || signature.asyncness.is_some() {
        return Err(Error::new_spanned(
            signature,
            "a method is neither generic nor async",
        ));
    }
    let name = signature.ident.clone();
    let (text, mut usable) = (name.unraw().to_string(), Usable::of(&name));
    let params = params(&mut function.sig, &mut usable)?;
    let args = (function.sig.inputs.iter_mut().skip(1))
        .map(|input| argument(input, &mut usable))
        .collect::<syn::Result<Vec<_>>>()?;
    let (names, types): (Vec<_>, Vec<_>) = args.into_iter().unzip();
    let (shown, types): (Vec<_>, Vec<_>) =
        types.into_iter().map(|it| (it.shown, it.checked)).unzip();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let (
        Plain {
            shown: shown_result,
            checked: result,
        },
        propagate,
    ) = result(&mut function.sig.output, &mut usable);

    // The body keeps its lints, and the function that callers see takes its docs and visibility.
    let (docs, others) = function
        .attrs
        .drain(..)
        .partition::<Vec<_>, _>(|a| a.path().is_ident("doc"));
    function.attrs = others;
    let vis = std::mem::replace(&mut function.vis, Visibility::Inherited);
    let summary = summary(&docs);
    let type_doc = format!("The method [`{text}()`], for `Program::method`.");

    let (api, internal) = (quote!(::sumac_circuits), quote!(::sumac_circuits::internal));
    let [entry, leaves] = ["entry", "leaves"].map(|local| Ident::new(local, Span::mixed_site()));
    let next_args = names.iter().map(|_| quote!(#entry.arg()));
    let define = quote_spanned!(name.span()=> new);
    Ok(quote! {
        #[doc = #type_doc]
        #[allow(non_camel_case_types)]
        #vis enum #name {}

        #usable

        impl #api::Method for #name {
            fn definition() -> #internal::Definition {
                // Its types are longer here than their author wrote them.
                #[allow(clippy::type_complexity)]
                #function

                #internal::Definition::#define::<#params, #result>(
                    #text,
                    #summary,
                    ::std::vec![#(#internal::Member::new(#texts, <#types as #api::Data>::describe())),*],
                    |#entry| {
                        let #leaves = #name(&#entry.cx(), #(#next_args),*) #propagate;
                        #entry.finish(#leaves);
                        ::std::result::Result::Ok(())
                    },
                )
                #mark
            }
        }

        #(#docs)*
        #[allow(dead_code, clippy::too_many_arguments)]
        #vis fn #name(#(#names: #shown),*) -> #api::Call<#shown_result> {
            #[allow(unused_mut)]
            let mut #leaves = ::std::vec::Vec::new();
            #(<#types as #api::Data>::write(&#names, &mut #leaves);)*
            #api::Call::<#result>::new(#text, #leaves)
        }
    })
}

/// The type of the values that a variable stands for.
struct Plain {
    /// As the author wrote it, where that is possible.
    shown: TokenStream,
    /// As [`Usable`] names it.
    checked: TokenStream,
}

impl Plain {
    /// Also makes `variable` name its type as `usable` does.
    fn of(variable: &mut Type, usable: &mut Usable<'_>) -> Self {
        if let Some(Some(plain)) = argument_of("Var", variable) {
            let shown = plain.to_token_stream();
            *plain = usable.data(plain);
            let checked = plain.to_token_stream();
            return Self { shown, checked };
        }
        *variable = usable.variable(variable);
        let checked = quote!(<#variable as ::sumac_circuits::Variable>::Data);
        let shown = checked.clone();
        Self { shown, checked }
    }
}

/// The first type argument, if any, of a type whose path ends in `name`.
fn argument_of<'a>(name: &str, ty: &'a mut Type) -> Option<Option<&'a mut Type>> {
    let path = match ty {
        Type::Path(path) => &mut path.path,
        Type::Group(group) => return argument_of(name, &mut group.elem),
        _ => return None,
    };
    let last = path.segments.last_mut().filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &mut last.arguments else {
        return Some(None);
    };
    Some(
        arguments
            .args
            .iter_mut()
            .find_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            }),
    )
}

/// `Params` in a first argument of type `&Cx<Params>`.
fn params(signature: &mut Signature, usable: &mut Usable<'_>) -> syn::Result<TokenStream> {
    if let Some(FnArg::Typed(first)) = signature.inputs.first_mut()
        && let Type::Reference(reference) = &mut *first.ty
        && let Some(params) = argument_of("Cx", &mut reference.elem)
    {
        return Ok(params.map_or(quote!(()), |params| {
            *params = usable.data(params);
            params.to_token_stream()
        }));
    }
    Err(Error::new_spanned(
        signature,
        "a method's first argument is `cx: &Cx` or `cx: &Cx<Params>`",
    ))
}

fn argument(argument: &mut FnArg, usable: &mut Usable<'_>) -> syn::Result<(Ident, Plain)> {
    if let FnArg::Typed(typed) = argument
        && let Pat::Ident(pattern) = &*typed.pat
    {
        return Ok((pattern.ident.clone(), Plain::of(&mut typed.ty, usable)));
    }
    Err(Error::new_spanned(
        argument,
        "write an argument as `name: Var<T>`: clients use its name",
    ))
}

/// The type of the result, and `?` if it comes in a `Result`.
fn result(output: &mut ReturnType, usable: &mut Usable<'_>) -> (Plain, TokenStream) {
    let ReturnType::Type(_, ty) = output else {
        let (shown, checked) = (quote!(()), quote!(()));
        return (Plain { shown, checked }, quote!());
    };
    match argument_of("Result", ty) {
        Some(Some(inner)) => (Plain::of(inner, usable), quote!(?)),
        _ => (Plain::of(ty, usable), quote!()),
    }
}

/// The first paragraph of a doc comment, on one line.
fn summary(docs: &[Attribute]) -> String {
    let lines = docs
        .iter()
        .filter_map(|doc| match &doc.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit {
                lit: Lit::Str(line),
                ..
            }) => Some(line.value().trim().to_owned()),
            _ => None,
        });
    lines
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
