//! Lowers operators, and lines up the shapes of element-wise operands.

use super::lower::{Form, Lowered, Lowerer, bare, is_pure_place};
use crate::emit::{blamed, local, matched, mistake, own, parenthesized, spelling, support};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Result, UnOp};

#[derive(PartialEq)]
enum Class {
    Arithmetic,
    Compare,
    Logic,
    Shift,
}

/// The class and name of an operator, and whether it assigns.
fn classify(op: &BinOp) -> Option<(Class, &'static str, bool)> {
    use Class::{Arithmetic, Compare, Logic, Shift};
    Some(match op {
        BinOp::Add(_) => (Arithmetic, "Add", false),
        BinOp::Sub(_) => (Arithmetic, "Sub", false),
        BinOp::Mul(_) => (Arithmetic, "Mul", false),
        BinOp::Div(_) => (Arithmetic, "Div", false),
        BinOp::Rem(_) => (Arithmetic, "Rem", false),
        BinOp::AddAssign(_) => (Arithmetic, "Add", true),
        BinOp::SubAssign(_) => (Arithmetic, "Sub", true),
        BinOp::MulAssign(_) => (Arithmetic, "Mul", true),
        BinOp::DivAssign(_) => (Arithmetic, "Div", true),
        BinOp::RemAssign(_) => (Arithmetic, "Rem", true),
        BinOp::Lt(_) => (Compare, "Lt", false),
        BinOp::Le(_) => (Compare, "Le", false),
        BinOp::Gt(_) => (Compare, "Gt", false),
        BinOp::Ge(_) => (Compare, "Ge", false),
        BinOp::Eq(_) => (Compare, "Eq", false),
        BinOp::Ne(_) => (Compare, "Ne", false),
        BinOp::BitAnd(_) => (Logic, "And", false),
        BinOp::BitOr(_) => (Logic, "Or", false),
        BinOp::BitXor(_) => (Logic, "Xor", false),
        BinOp::BitAndAssign(_) => (Logic, "And", true),
        BinOp::BitOrAssign(_) => (Logic, "Or", true),
        BinOp::BitXorAssign(_) => (Logic, "Xor", true),
        BinOp::Shl(_) => (Shift, "Shl", false),
        BinOp::Shr(_) => (Shift, "Shr", false),
        BinOp::ShlAssign(_) => (Shift, "Shl", true),
        BinOp::ShrAssign(_) => (Shift, "Shr", true),
        _ => return None,
    })
}

pub fn compares(op: &BinOp) -> bool {
    matches!(classify(op), Some((Class::Compare, ..)))
}

pub fn assigns(op: &BinOp) -> bool {
    matches!(classify(op), Some((.., true)))
}

/// Asks a question of two shapes. Equal shapes and scalars answer first; the rest is decided by name.
pub fn probe(question: &str, left: &TokenStream, right: &TokenStream, span: Span) -> TokenStream {
    // Only an annotation may decide a shape that is still unknown.
    let pair = Ident::new(if question == "reorder" { "Shapes" } else { "known" }, own(span));
    let (rt, question) = (support(span), Ident::new(question, span));
    let shapes = parenthesized(quote_spanned!(own(span)=> &&&&#rt::#pair(#left, #right)), span);
    quote_spanned!(span=> #shapes.#question())
}

/// The shape of an element-wise result, checked.
pub fn aligned(operands: &[Ident], span: Span) -> TokenStream {
    let shapes: Vec<_> = operands.iter().map(|operand| quote_spanned!(span=> #operand.shape())).collect();
    let fold = |question, first: &TokenStream, rest: &[TokenStream]| {
        rest.iter().fold(first.clone(), |so_far, next| probe(question, &so_far, next, span))
    };
    match &shapes[..] {
        // Two small operands need not fit each other, so the largest is found first.
        [first, rest @ ..] if rest.len() > 1 => fold("align", &fold("larger", first, rest), &shapes),
        [first, rest @ ..] => fold("align", first, rest),
        [] => TokenStream::new(),
    }
}

impl Lowerer {
    pub fn binary(&mut self, e: &ExprBinary) -> Result<Option<Lowered>> {
        let (op, span) = (&e.op, e.op.span());
        if let (BinOp::Mul(_), Expr::Unary(right)) = (op, &*e.right)
            && matches!((&right.op, &*right.expr), (UnOp::Deref(_), Expr::Lit(_)))
        {
            return Err(mistake(
                "python-syntax",
                span,
                "there is no `**`",
                "write `x ** 2` as `x.square()`, and `x ** 3` as `x.pow(3.0)`",
            ));
        }
        let Some((class, name, assigns)) = classify(op) else { return Ok(self.short_circuit(e)) };
        let (left, right) = (self.lower(&e.left), self.lower(&e.right));
        let (rt, name) = (support(span), Ident::new(name, span));
        let ([l, r, shape], rest) =
            (["left", "right", "shape"].map(|name| local(name, span)), blamed("rest", span));
        let finish = Ident::new(
            match class {
                Class::Arithmetic => "arithmetic",
                Class::Compare => "compare",
                Class::Logic => "logic",
                Class::Shift => "shift",
            },
            span,
        );

        let operand = |lowered: Lowered, written: &Expr| match lowered.form {
            Form::Place if class == Class::Shift && is_pure_place(written) => lowered.moved(),
            _ => lowered.operand(),
        };

        // Two plain values meet the user's own operator. With a tensor on either side it gets two inert
        // stand-ins, and `rest` does the work.
        if assigns {
            let place = self.written(left, &e.left, &spelling(op), span).value();
            let right = operand(right, &e.right);
            let fits = probe("fit", &quote!(#l.shape()), &quote!(#r.shape()), span);
            let operands = quote_spanned!(span=> (#right, #rt::temporary(&mut #place).target()));
            let arm = quote_spanned!(span=> (#r, #l) => {
                let #shape = #fits;
                let (#l, #r, #rest) = #l.pair(#r);
                *#l #op #r;
                #rest.#finish(#rt::Binary::#name, (), #shape).finish();
            });
            return Ok(Some(Lowered::new(Form::Value, matched(operands, arm, span), span)));
        }
        // A number fits any shape, so no probe is needed.
        let aligned = match (left.form, right.form) {
            (_, Form::Number) => aligned(std::slice::from_ref(&l), span),
            (Form::Number, _) => aligned(std::slice::from_ref(&r), span),
            _ => aligned(&[l.clone(), r.clone()], span),
        };
        let is_weight =
            matches!(op, BinOp::Mul(_)) && left.form != Form::Number && right.form != Form::Number;
        let aligned = if is_weight { self.weighted(aligned, [&*e.left, &*e.right], span) } else { aligned };
        let (left, right, plain) = match class {
            Class::Compare => (left.borrowed(), right.borrowed(), quote_spanned!(own(span)=> *#l #op *#r)),
            _ => (operand(left, &e.left), operand(right, &e.right), quote!(#l #op #r)),
        };
        let arm = quote_spanned!(span=> (#l, #r) => {
            let #shape = #aligned;
            let (#l, #r, #rest) = #shape.__pair(#l, #r);
            #rest.#finish(#rt::Binary::#name, #plain, #shape)
        });
        Ok(Some(Lowered::new(Form::Operand, matched(quote!((#left, #right)), arm, span), span)))
    }

    /// `&&` and `||`. On two masks Rust would report both sides, and not say what to write.
    fn short_circuit(&mut self, e: &ExprBinary) -> Option<Lowered> {
        fn binds(expr: &Expr) -> bool {
            match bare(expr) {
                Expr::Binary(e) => binds(&e.left) || binds(&e.right),
                expr => matches!(expr, Expr::Let(_)),
            }
        }
        let (op, span) = (&e.op, e.op.span());
        let leaves =
            matches!(bare(&e.right), Expr::Macro(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_));
        if !matches!(op, BinOp::And(_) | BinOp::Or(_)) || binds(&e.left) || binds(&e.right) || leaves {
            return None;
        }
        let (left, right) = (self.lower(&e.left).value(), self.lower(&e.right).value());
        let (rt, [l, rest]) = (support(span), ["left", "rest"].map(|name| local(name, span)));
        let arm = quote_spanned!(span=> (#l, #rest) => #rest.next(#l #op #rest.next(#right)));
        Some(Lowered::new(
            Form::Value,
            matched(quote_spanned!(span=> #rt::condition(#left)), arm, span),
            span,
        ))
    }

    pub fn unary(&mut self, e: &ExprUnary) -> Option<Lowered> {
        let (op, span) = (&e.op, e.op.span());
        let finish = match op {
            UnOp::Neg(_) => Ident::new("negate", span),
            UnOp::Not(_) => Ident::new("invert", span),
            _ => return None,
        };
        let (operand, value, rest) =
            (self.lower(&e.expr).operand(), local("value", span), blamed("rest", span));
        let arm = quote_spanned!(span=> (#value, #rest) => #rest.#finish(#op #value));
        Some(Lowered::new(Form::Operand, matched(quote_spanned!(span=> #operand.single()), arm, span), span))
    }
}
