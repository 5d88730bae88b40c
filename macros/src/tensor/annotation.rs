//! `[B, F] = e`.

use super::literal;
use super::lower::{Form, Lowered, Lowerer, bare};
use super::operator::probe;
use crate::emit::{local, matched, mistake, support};
use crate::shape::Shape;
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Error, Expr, Result};

impl Lowerer {
    pub fn annotated(&mut self, (tokens, span): (TokenStream, Span), expr: &Expr) -> Result<Lowered> {
        let shape: Shape = syn::parse2(tokens).map_err(|error| match error.to_string() {
            // syn would put this on the whole macro call.
            message if message.starts_with("unexpected end") => Error::new(span, message),
            _ => error,
        })?;
        if let Some(device) = &shape.device {
            return Err(mistake(
                "shape-syntax",
                device.span(),
                "an annotation does not choose a device",
                "move the tensor with `.to(&device)`",
            ));
        }
        if matches!(bare(expr), Expr::Array(_) | Expr::Repeat(_)) {
            return Ok(Lowered::new(Form::Value, literal::expand(self, &shape, bare(expr))?, span));
        }
        let (rt, value, order) = (support(span), local("value", span), local("order", span));
        let (axes, operand) = (shape.tuple(&rt), self.lower(expr).operand());
        let typed = match &shape.element {
            Some(element) => quote_spanned!(element.span()=> typed::<#element>()),
            None => quote_spanned!(span=> untyped()),
        };
        let checked = probe(
            "reorder",
            &quote_spanned!(span=> #value.shape()),
            &quote_spanned!(span=> #rt::shape::<#axes>()),
            span,
        );
        let arm = quote_spanned!(span=> #value => { let #order = #checked; #value.arrange(#order) });
        Ok(Lowered::new(Form::Value, matched(quote_spanned!(span=> #operand.#typed), arm, span), span))
    }
}
