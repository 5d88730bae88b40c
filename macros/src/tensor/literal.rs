//! `[B, F] = [[1.0, 2.0], [3.0, 4.0]]`.

use super::argument::integer;
use super::lint::{self, Lint};
use super::lower::{Lowerer, bare, start};
use crate::emit::{mistake, support};
use crate::shape::{Dim, Shape};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Result};

#[derive(Default)]
struct Rows<'a> {
    /// For each axis, its length and the first row that showed it.
    lens: Vec<(usize, Span)>,
    values: Vec<&'a Expr>,
}

impl<'a> Rows<'a> {
    fn read(&mut self, expr: &'a Expr, axes: &[Dim], depth: usize) -> Result<()> {
        let span = start(expr);
        let (row, axis) = match (bare(expr), axes.get(depth)) {
            (Expr::Array(row), Some(axis)) => (row, axis.name()),
            (Expr::Repeat(row), _) => {
                let len = integer(&row.len).map_or("n".into(), |len| len.to_string());
                let fix = format!(
                    "list every entry, or call a function, as in `zeros(B::of({len}))` or `full(D, 0.5)`"
                );
                return Err(mistake("malformed-literal", span, "a literal cannot repeat an entry", fix));
            }
            (Expr::Array(_), None) => {
                let headline =
                    format!("this list is nested {} deep, but the shape has rank {depth}", depth + 1);
                return Err(mistake(
                    "malformed-literal",
                    span,
                    headline,
                    "name one axis for each level of brackets",
                ));
            }
            (_, Some(axis)) => {
                let headline = format!("expected a list along `{}`", axis.name());
                return Err(mistake(
                    "malformed-literal",
                    span,
                    headline,
                    "write one level of brackets for each axis",
                ));
            }
            (_, None) => {
                self.values.push(expr);
                return Ok(());
            }
        };
        let len = row.elems.len();
        match self.lens.get(depth) {
            None => self.lens.push((len, span)),
            Some(&(first, _)) if first != len => {
                let headline = format!("`{axis}` has length {len} here, but {first} before");
                return Err(mistake("malformed-literal", span, headline, "give every row the same length"));
            }
            Some(_) => {}
        }
        row.elems.iter().try_for_each(|item| self.read(item, axes, depth + 1))
    }
}

pub fn expand(lowerer: &mut Lowerer, shape: &Shape, expr: &Expr) -> Result<TokenStream> {
    let mut rows = Rows::default();
    rows.read(expr, &shape.axes, 0)?;

    let span = start(expr);
    let rt = support(span);
    let lints = shape
        .axes
        .iter()
        .zip(&rows.lens)
        .map(|(axis, &(len, span))| Lint::size("literal_fits", axis.ty(&rt), len, span));
    let element = shape.element.as_ref().map_or(quote!(f32), ToTokens::to_token_stream);
    // The entries keep a type of their own, so that integers in place of floats are one error, not one each.
    let entry = if rows.values.is_empty() { element.clone() } else { quote!(_) };
    let values = rows.values.iter().map(|value| lowerer.lower(value).value());
    let (axes, lens) = (shape.tuple(&rt), rows.lens.iter().map(|(len, _)| len));
    let made = quote_spanned!(span=> #rt::entries::<#entry>(&[#(#values),*]).literal::<#axes, #element>(&[#(#lens),*]));
    Ok(lint::check(made, &lints.collect::<Vec<_>>(), span))
}
