//! `#[derive(Module)]`.

use crate::emit::{blamed, last_span, local, mistake, report, spelling};
use crate::manifest;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Data, DeriveInput, Field, Fields, Generics, Ident, LitStr, Member, Path, Result, Type, parse_quote,
};

/// A field that is not skipped.
struct Part<'a> {
    member: Member,
    ty: &'a Type,
    /// Its segment of the tensors' names; empty if it adds none.
    key: String,
    buffer: bool,
}

/// A struct, or one variant of an enum.
struct Case<'a> {
    path: TokenStream,
    parts: Vec<Part<'a>>,
}

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut root = match syn::parse_str(&format!("::{}", manifest::crate_name())) {
        Ok(root) => root,
        Err(error) => return report(error),
    };
    match read_root(input, &mut root).and_then(|()| cases(input)) {
        Ok(cases) => implement(input, &root, &cases),
        // The stand-in keeps every use of the module from adding an error of its own.
        Err(error) => {
            let stand_in = Case { path: TokenStream::new(), parts: Vec::new() };
            [report(error), implement(input, &root, &[stand_in])].into_iter().collect()
        }
    }
}

/// Takes the library's path from `#[module(crate = ..)]`, if the type has that.
fn read_root(input: &DeriveInput, root: &mut Path) -> Result<()> {
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("module")) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                let fix =
                    "a type takes only `crate = path`; `skip`, `buffer`, `flatten` and `rename` go on fields";
                return Err(mistake(
                    "module-attribute",
                    option.path.span(),
                    "unknown option of `#[module]`",
                    fix,
                ));
            }
            let value = option.value()?;
            *root = if value.peek(LitStr) { value.parse::<LitStr>()?.parse()? } else { value.parse()? };
            Ok(())
        })?;
    }
    Ok(())
}

fn cases(input: &DeriveInput) -> Result<Vec<Case<'_>>> {
    match &input.data {
        Data::Struct(data) => Ok(vec![Case { path: quote!(Self), parts: parts(&data.fields)? }]),
        Data::Enum(data) => (data.variants.iter())
            .map(|variant| {
                let name = &variant.ident;
                Ok(Case { path: quote!(Self::#name), parts: parts(&variant.fields)? })
            })
            .collect(),
        Data::Union(data) => Err(mistake(
            "module-attribute",
            data.union_token.span,
            "a union cannot be a module",
            "use a struct or an enum",
        )),
    }
}

fn parts(fields: &Fields) -> Result<Vec<Part<'_>>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let key = match &member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) if fields.len() == 1 => String::new(),
            Member::Unnamed(at) => at.index.to_string(),
        };
        let Some(part) = with_options(Part { member, ty: &field.ty, key, buffer: false }, field)? else {
            continue;
        };
        if !part.key.is_empty() && parts.iter().any(|earlier| earlier.key == part.key) {
            let headline = format!("two fields would be saved as `{}`", part.key);
            return Err(mistake(
                "module-attribute",
                part.member.span(),
                headline,
                "`rename` one of them to something else",
            ));
        }
        parts.push(part);
    }
    Ok(parts)
}

/// Applies a field's attributes. A skipped field gives `None`.
fn with_options<'a>(mut part: Part<'a>, field: &Field) -> Result<Option<Part<'a>>> {
    let mut skip = false;
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("module")) {
        attribute.parse_nested_meta(|option| {
            match option.path.get_ident().map(Ident::to_string).as_deref() {
                Some("skip") => skip = true,
                Some("buffer") => part.buffer = true,
                Some("flatten") => part.key.clear(),
                Some("rename") => part.key = option.value()?.parse::<LitStr>()?.value(),
                _ => {
                    let fix = "a field takes `skip`, `buffer`, `flatten` and `rename = \"key\"`";
                    return Err(mistake(
                        "module-attribute",
                        option.path.span(),
                        "unknown option of `#[module]`",
                        fix,
                    ));
                }
            }
            Ok(())
        })?;
    }
    Ok((!skip).then_some(part))
}

fn mentions(tokens: TokenStream, wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => wanted(&name),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// Hides type parameters from the compiler's check that a type meets its bounds.
struct Unchecked<'a> {
    parameters: Vec<&'a Ident>,
    root: &'a Path,
    found: bool,
}

impl VisitMut for Unchecked<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let root = self.root;
        match ty {
            Type::Path(name) if self.parameters.iter().any(|parameter| name.path.is_ident(*parameter)) => {
                *ty = parse_quote!(<#name as #root::__private::Unchecked<'__any>>::Same);
                self.found = true;
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// A field's type, under `for<'__any>`, if it is made from a parameter that has no bound. If that stands for an axis,
/// the definition of the type gets an error, which the impls must not repeat.
fn unchecked(ty: &Type, generics: &Generics, root: &Path) -> Option<Type> {
    // Such a field is visited as a trait object, for which it must have a size.
    let declared = generics.to_token_stream().into_iter().chain(generics.where_clause.to_token_stream());
    if !matches!(ty, Type::Path(_) | Type::Tuple(_) | Type::Array(_))
        || mentions(declared.collect(), &|word| word == "Sized")
    {
        return None;
    }
    let bare = generics.type_params().filter(|parameter| parameter.bounds.is_empty());
    let parameters = (bare.map(|parameter| &parameter.ident))
        .filter(|name| !mentions(generics.where_clause.to_token_stream(), &|word| word == *name));
    let (mut hider, mut ty) =
        (Unchecked { parameters: parameters.collect(), root, found: false }, ty.clone());
    visit_mut::visit_type_mut(&mut hider, &mut ty);
    hider.found.then_some(ty)
}

/// The impls' generics. The bounds go on the fields' types, since a parameter is usually an axis and not a module.
fn bounded(input: &DeriveInput, root: &Path, cases: &[Case<'_>]) -> Generics {
    let mut generics = input.generics.clone();
    let generic = |word: &Ident| input.generics.type_params().any(|parameter| parameter.ident == *word);
    // A type that contains this one would make the bound circular.
    let circular = |word: &Ident| *word == input.ident || word == "Self";
    for Part { ty, .. } in cases.iter().flat_map(|case| &case.parts) {
        if mentions(ty.to_token_stream(), &generic) && !mentions(ty.to_token_stream(), &circular) {
            let ty = unchecked(ty, &input.generics, root).map_or(quote!(#ty), |ty| quote!(for<'__any> #ty));
            generics.make_where_clause().predicates.push(parse_quote!(#ty: #root::__private::Field));
        }
    }
    generics
}

/// The closure that visits each field with `method`. `mutable` is `mut`, or nothing.
fn visit(
    input: &DeriveInput,
    root: &Path,
    cases: &[Case<'_>],
    method: &str,
    mutable: &TokenStream,
) -> TokenStream {
    let [this, walk, outer] = ["this", "walk", "outer"].map(|name| local(name, Span::call_site()));
    let method = format_ident!("{method}");
    let arms = cases.iter().map(|Case { path, parts }| {
        if path.is_empty() {
            return quote!(_ => {});
        }
        let (patterns, visits): (Vec<_>, Vec<_>) = (parts.iter().enumerate())
            .map(|(at, Part { member, ty, key, buffer })| {
                // The argument reaches from the type's first token to its last, so that an error marks the type. Fields
                // of one type share that place, and so their error.
                let first = parts.iter().map(|part| part.ty).find(|other| spelling(other) == spelling(ty));
                let shown = first.unwrap_or(ty);
                let name = blamed(&format!("field{at}"), last_span(shown));
                let mut field = quote_spanned!(shown.span()=> &#mutable *#name);
                if unchecked(ty, &input.generics, root).is_some() {
                    field = quote!(#field as &#mutable dyn #root::__private::Field);
                }
                let visit = quote! {
                    let #outer = #walk.enter(#key, #buffer);
                    #root::__private::Field::#method(#field, #walk);
                    #walk.leave(#outer);
                };
                (quote!(#member: #name), visit)
            })
            .unzip();
        quote!(#path { #(#patterns,)* .. } => { #(#visits)* })
    });
    let subject = if cases.is_empty() { quote!(*#this) } else { quote!(#this) };
    quote!(|#this, #walk| match #subject { #(#arms)* })
}

fn implement(input: &DeriveInput, root: &Path, cases: &[Case<'_>]) -> TokenStream {
    let (name, walk) = (&input.ident, local("walk", Span::call_site()));
    let shared = visit(input, root, cases, "__visit", &quote!());
    let unique = visit(input, root, cases, "__visit_mut", &quote!(mut));
    let generics = bounded(input, root, cases);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[allow(unused_variables, clippy::borrow_deref_ref)]
        impl #parameters #name #arguments #bounds {
            const __VISITS: #root::__private::Visits<Self> = #root::__private::Visits { shared: #shared, unique: #unique };
        }

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #parameters #root::__private::Field for #name #arguments #bounds {
            fn __visit(&self, #walk: &mut #root::__private::Shared) {
                (Self::__VISITS.shared)(self, #walk)
            }

            fn __visit_mut<'__walk>(&'__walk mut self, #walk: &mut #root::__private::Unique<'__walk>) {
                (Self::__VISITS.unique)(self, #walk)
            }
        }

        #[automatically_derived]
        impl #parameters #root::nn::Module for #name #arguments #bounds {}
    }
}
