//! The right-hand side of a declaration: `12`, `H * Dh`, `4 * D + 1`, `{ WIDTH }`.

use crate::editor::Host;
use crate::emit::{mistake, support, unsigned};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Block, Lit, Result, Token, Type, TypePath, parenthesized, token};

pub enum Size {
    Literal(usize),
    Constant(Block),
    Axis(TypePath),
    Arithmetic(Box<Size>, Operator, Span, Box<Size>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Times,
    Over,
    Plus,
    Minus,
}

impl Parse for Size {
    fn parse(input: ParseStream) -> Result<Self> {
        let product =
            |input: ParseStream| chain(input, [('*', Operator::Times), ('/', Operator::Over)], term);
        chain(input, [('+', Operator::Plus), ('-', Operator::Minus)], product)
    }
}

fn chain(
    input: ParseStream,
    operators: [(char, Operator); 2],
    operand: fn(ParseStream) -> Result<Size>,
) -> Result<Size> {
    let mut size = operand(input)?;
    while let Some((sign, _)) = input.cursor().punct()
        && let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| *symbol == sign.as_char())
    {
        input.parse::<proc_macro2::Punct>()?;
        size = Size::Arithmetic(Box::new(size), operator, sign.span(), Box::new(operand(input)?));
    }
    Ok(size)
}

fn term(input: ParseStream) -> Result<Size> {
    let start = input.span();
    let refuse = || {
        let fix =
            "a size is made of whole numbers, axes, `{ CONST }` and `+ - * /`; a run-time axis has none";
        mistake("axis-declaration", start, "expected a size", fix)
    };
    if input.peek(token::Paren) {
        let inside;
        parenthesized!(inside in input);
        inside.parse()
    } else if input.peek(token::Brace) {
        input.parse().map(Size::Constant)
    } else if input.peek(Lit) {
        match input.parse()? {
            Lit::Int(n) => n.base10_parse().map(Size::Literal).map_err(|_| refuse()),
            _ => Err(refuse()),
        }
    } else if input.peek(Token![_]) || input.peek(Token![try]) {
        // syn reads `try` as the start of a path, though no type starts so.
        Err(refuse())
    } else {
        input.parse().map(Size::Axis).map_err(|_| refuse())
    }
}

impl Size {
    /// The axes of a product or sum that is made of two or more axes and nothing else.
    pub fn parts(&self) -> Option<(Operator, Vec<Type>)> {
        let &Self::Arithmetic(_, operator @ (Operator::Times | Operator::Plus), ..) = self else {
            return None;
        };
        let mut parts = Vec::new();
        self.collect(operator, &mut parts).then_some((operator, parts))
    }

    fn collect(&self, joined_by: Operator, parts: &mut Vec<Type>) -> bool {
        match self {
            Self::Axis(axis) => {
                parts.push(Type::Path(axis.clone()));
                true
            }
            Self::Arithmetic(left, operator, _, right) if *operator == joined_by => {
                left.collect(joined_by, parts) && right.collect(joined_by, parts)
            }
            _ => false,
        }
    }

    /// The size as a type. Constants and aliases that it needs are added to `items`.
    pub fn ty(&self, items: &mut Vec<TokenStream>) -> TokenStream {
        let rt = support(Span::call_site());
        match self {
            Self::Literal(n) => {
                let n = unsigned(*n);
                quote!(#rt::Known<#n>)
            }
            Self::Constant(block) => {
                let statements = &block.stmts;
                known(quote!({ #(#statements)* }), block.span(), items)
            }
            Self::Axis(axis) => quote!(<#axis as #rt::Dim>::Size),
            Self::Arithmetic(left, operator, span, right) => {
                let (left, right) = (left.ty(items), right.ty(items));
                let rule = match operator {
                    Operator::Times => return quote!(<#left as #rt::Times<#right>>::Out),
                    Operator::Plus => return quote!(<#left as #rt::Plus<#right>>::Out),
                    Operator::Over => quote_spanned!(*span=> quotient),
                    Operator::Minus => quote_spanned!(*span=> difference),
                };
                // These two can fail, and a constant can say why in words, where typenum would print its digits.
                let at = support(*span);
                let [left, right] = [left, right].map(|operand| aliased(operand, items));
                let value = known(quote_spanned!(*span=> #at::#rule::<#left, #right>()), *span, items);
                quote!(<#left as #rt::Size>::IfKnown<<#right as #rt::Size>::IfKnown<#value>>)
            }
        }
    }
}

/// A short name for a type that is used twice. Spelled out, a chain of subtractions would double with each one.
fn aliased(ty: TokenStream, items: &mut Vec<TokenStream>) -> TokenStream {
    let name = format_ident!("ShapewiseOperand{}", items.len());
    items.push(quote!(type #name = #ty;));
    quote!(#name)
}

/// A macro cannot read a constant, so the compiler feeds it into a typenum integer bit by bit.
fn known(value: TokenStream, span: Span, items: &mut Vec<TokenStream>) -> TokenStream {
    let (rt, name) = (support(Span::call_site()), format_ident!("__SHAPEWISE_SIZE_{}", items.len()));
    items.push(quote_spanned!(span=> const #name: usize = #value;));
    // An editor cannot follow that. Every rule takes a run-time size, and gives the same axes.
    if Host::current() == Host::Editor {
        return quote!(#rt::RunTime);
    }
    let digits = (0..u64::BITS).rev().fold(
        quote!(#rt::UTerm),
        |high, bit| quote!(<#high as #rt::PushBit<{ #rt::bit(#name, #bit) }>>::Out),
    );
    quote!(#rt::Known<#digits>)
}
