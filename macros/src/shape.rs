//! `B, T, 1; f32, Cuda`: the inside of `Tensor![..]` and of a shape annotation.

use crate::depth;
use crate::emit::{MAX_RANK, Root, mistake, report, spelling};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Ident, LitInt, Result, Token, Type, token};

pub const ELEMENTS: [&str; 8] = ["f32", "f64", "f16", "bf16", "i32", "i64", "u8", "bool"];

pub struct Shape {
    pub axes: Vec<Dim>,
    pub element: Option<Type>,
    pub device: Option<Type>,
}

pub enum Dim {
    Named(Box<Type>),
    One(Span),
}

/// Expands `Tensor![..]`.
pub fn expand_type(root: &Root, input: TokenStream) -> TokenStream {
    // A bare `compile_error!` in a type's place stands for `()`, and each use would add an error. One in a constant
    // gives rustc's error type, from which nothing follows.
    let refused = |error| {
        let error = report(error);
        quote!(#root::__private::Refused<{ #error }>)
    };
    depth::check(&input).and_then(|()| syn::parse2::<Shape>(input)).map_or_else(refused, |shape| {
        let (axes, alias) =
            (shape.axes.iter().map(|axis| axis.ty(root)), format_ident!("Tensor{}", shape.axes.len()));
        let parameters = shape.element.iter().chain(&shape.device);
        quote!(#root::__private::#alias<#(#axes,)* #(#parameters),*>)
    })
}

/// Refuses a list of axes that spells one of them twice.
pub fn check_distinct(axes: impl IntoIterator<Item = (String, Span)>) -> Result<()> {
    let mut seen = Vec::new();
    for (name, span) in axes {
        if seen.contains(&name) {
            let fix = match name.as_str() {
                "1" => "declare a name for one of them, as in `axes! { Out = 1 }`".into(),
                _ => format!("name each axis once; a second axis of the same size is `Twin<{name}>`"),
            };
            return Err(mistake("axis-twice", span, format!("axis `{name}` appears twice"), fix));
        }
        seen.push(name);
    }
    Ok(())
}

impl Dim {
    pub fn name(&self) -> String {
        match self {
            Self::Named(name) => spelling(name),
            Self::One(_) => "1".into(),
        }
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Named(name) => name.span(),
            Self::One(span) => *span,
        }
    }

    /// The axis as a type. `home` is a path at which `One` is found.
    pub fn ty(&self, home: impl ToTokens) -> TokenStream {
        match self {
            Self::Named(name) => name.to_token_stream(),
            Self::One(_) => quote!(#home::One),
        }
    }
}

impl Parse for Dim {
    fn parse(input: ParseStream) -> Result<Self> {
        if input.peek(LitInt) {
            let size: LitInt = input.parse()?;
            return match size.base10_digits() {
                "1" => Ok(Self::One(size.span())),
                n if n.starts_with('-') => Err(mistake(
                    "axis-by-number",
                    size.span(),
                    "an axis needs a name",
                    "one declared with no size, as in `axes! { B }`, takes any size",
                )),
                n => Err(mistake(
                    "axis-by-number",
                    size.span(),
                    format!("an axis needs a name, not the number {n}"),
                    format!("declare it, as in `axes! {{ Width = {n} }}`; only `1` may go without a name"),
                )),
            };
        }
        if input.peek(Token![_]) || input.peek(Token![..]) {
            let fix =
                "name every axis; to serve any rank, write the function for one and call it with `lift`";
            return Err(mistake("shape-syntax", input.span(), "a shape has no wildcard", fix));
        }
        if input.peek(token::Paren) || input.peek(token::Bracket) {
            return Err(mistake(
                "shape-syntax",
                input.span(),
                "a shape is a flat list of axis names",
                "write it as `[B, T, D]`",
            ));
        }
        let start = input.span();
        let name = type_name(input, "expected an axis name")?;
        let text = spelling(&name);
        if ELEMENTS.contains(&text.as_str()) {
            let fix = format!("it goes after a semicolon, as in `[B, T; {text}]`");
            return Err(mistake(
                "shape-syntax",
                start,
                format!("`{text}` is an element type, not an axis"),
                fix,
            ));
        }
        Ok(Self::Named(Box::new(name)))
    }
}

impl Parse for Shape {
    fn parse(input: ParseStream) -> Result<Self> {
        let at_end = || input.is_empty() || input.peek(Token![;]);
        let mut axes: Vec<Dim> = Vec::new();
        while !at_end() {
            axes.push(input.parse()?);
            if input.peek(Token![*])
                || input.peek(Token![+])
                || input.peek(Token![=])
                || input.peek(Token![:])
            {
                let fix = "give the axis its size where it is declared, as in `axes! { H = 12, D = H * Dh }`";
                return Err(mistake(
                    "shape-syntax",
                    input.span(),
                    "a shape holds axis names, not sizes",
                    fix,
                ));
            }
            if !at_end() {
                input.parse::<Token![,]>()?;
            }
        }
        if let Some(extra) = axes.get(MAX_RANK) {
            let headline = format!("a tensor has at most {MAX_RANK} axes");
            return Err(mistake(
                "too-many-axes",
                extra.span(),
                headline,
                "`merge` two of them into a declared product",
            ));
        }
        check_distinct(axes.iter().map(|axis| (axis.name(), axis.span())))?;

        let mut parameters = Vec::<Type>::new();
        if input.parse::<Option<Token![;]>>()?.is_some() {
            while parameters.len() < 2 && !input.is_empty() {
                if input.peek(LitInt) || (input.peek(Ident) && parameters.is_empty() && is_device(input)) {
                    let fix = "write it as `[B, T; f32]`, or with a device as `[B, T; f32, Cuda]`";
                    return Err(mistake("shape-syntax", input.span(), "expected an element type", fix));
                }
                let what =
                    if parameters.is_empty() { "expected an element type" } else { "expected a device" };
                parameters.push(type_name(input, what)?);
                if !input.is_empty() {
                    input.parse::<Token![,]>()?;
                }
            }
        }
        let mut parameters = parameters.into_iter();
        Ok(Self { axes, element: parameters.next(), device: parameters.next() })
    }
}

/// Reads a type that could be an axis, an element or a device. To Rust, `A + B` and `&'a A` are types too.
fn type_name(input: ParseStream, expected: &str) -> Result<Type> {
    let start = input.span();
    let is_name = |ty: &Type| matches!(ty, Type::Path(_) | Type::Group(_) | Type::Macro(_) | Type::Infer(_));
    Type::without_plus(input).ok().filter(is_name).ok_or_else(|| Error::new(start, expected))
}

fn is_device(input: ParseStream) -> bool {
    input.cursor().ident().is_some_and(|(name, _)| name == "Cpu" || name == "Cuda")
}

impl Shape {
    /// The axes as a tuple type. `home` is a path at which `One` is found.
    pub fn tuple(&self, home: impl ToTokens) -> TokenStream {
        let axes = self.axes.iter().map(|axis| axis.ty(&home));
        quote!((#(#axes,)*))
    }
}
