//! `#[method]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, GenericArgument, Ident, ItemFn, Lit, Pat,
    PathArguments, ReturnType, Signature, Type, Visibility, ext::IdentExt,
};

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
    let params = params(signature)?;
    let args = signature
        .inputs
        .iter()
        .skip(1)
        .map(argument)
        .collect::<syn::Result<Vec<_>>>()?;
    let (names, types): (Vec<_>, Vec<_>) = args.into_iter().unzip();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let (result, propagate) = result(&signature.output);
    let name = signature.ident.clone();
    let text = name.unraw().to_string();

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

        impl #api::Method for #name {
            fn definition() -> #internal::Definition {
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
        #vis fn #name(#(#names: #types),*) -> #api::Call<#result> {
            #[allow(unused_mut)]
            let mut #leaves = ::std::vec::Vec::new();
            #(#api::Data::write(&#names, &mut #leaves);)*
            #api::Call::new(#text, #leaves)
        }
    })
}

/// The last segment of a type's path, and its first type argument.
fn split(ty: &Type) -> Option<(&Ident, Option<&Type>)> {
    let path = match ty {
        Type::Path(path) => &path.path,
        Type::Group(group) => return split(&group.elem),
        _ => return None,
    };
    let last = path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return Some((&last.ident, None));
    };
    let first = arguments.args.iter().find_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((&last.ident, first))
}

/// The plain type that a variable's type stands for.
fn plain(variable: &Type) -> TokenStream {
    match split(variable) {
        Some((name, Some(plain))) if name == "Var" => plain.to_token_stream(),
        _ => quote!(<#variable as ::sumac_circuits::Variable>::Data),
    }
}

/// `Params` in a first argument of type `&Cx<Params>`.
fn params(signature: &Signature) -> syn::Result<TokenStream> {
    if let Some(FnArg::Typed(first)) = signature.inputs.first()
        && let Type::Reference(reference) = &*first.ty
        && let Some((name, params)) = split(&reference.elem)
        && name == "Cx"
    {
        return Ok(params.map_or(quote!(()), ToTokens::to_token_stream));
    }
    Err(Error::new_spanned(
        signature,
        "a method's first argument is `cx: &Cx` or `cx: &Cx<Params>`",
    ))
}

fn argument(argument: &FnArg) -> syn::Result<(Ident, TokenStream)> {
    if let FnArg::Typed(typed) = argument
        && let Pat::Ident(pattern) = &*typed.pat
    {
        return Ok((pattern.ident.clone(), plain(&typed.ty)));
    }
    Err(Error::new_spanned(
        argument,
        "write an argument as `name: Var<T>`: clients use its name",
    ))
}

/// The plain type of the result, and `?` if it comes in a `Result`.
fn result(output: &ReturnType) -> (TokenStream, TokenStream) {
    let ReturnType::Type(_, ty) = output else {
        return (quote!(()), quote!());
    };
    match split(ty) {
        Some((name, Some(inner))) if name == "Result" => (plain(inner), quote!(?)),
        _ => (plain(ty), quote!()),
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
