//! Walks the syntax tree. The macro never knows which values are tensors, so every expansion also has to
//! give a plain value the meaning that it has in Rust.

use super::warning::Origin;
use super::{habits, parse};
use crate::editor::Host;
use crate::emit::{Root, last_span, local, matched, parenthesized, report, support};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ExprClosure, ExprIf, Item, Local, Pat, Result, Stmt, Type, UnOp};

#[derive(Default)]
pub struct Lowerer {
    pub host: Host,
    /// The variables that are known to hold probabilities or a mean loss.
    pub origins: Vec<(Ident, Origin)>,
    /// Traits that give PyTorch's method names a message, by the name that each answers to.
    pub habits: Vec<(String, TokenStream)>,
}

/// Generated code, which a method call may follow.
pub struct Lowered {
    pub form: Form,
    pub code: TokenStream,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A variable, field or element, which may be borrowed but must not be moved.
    Place,
    /// A temporary.
    Value,
    /// A temporary that syntax shows not to be a tensor.
    Number,
    /// A `Lazy` chain or a `Plain` value.
    Operand,
}

impl Lowered {
    pub fn new(form: Form, code: TokenStream, span: Span) -> Self {
        Self { form, code, span }
    }

    /// An ordinary Rust expression. This ends a fused chain.
    pub fn value(self) -> TokenStream {
        let Self { form, code, span } = self;
        match form {
            Form::Operand => quote_spanned!(span=> #code.finish()),
            _ => code,
        }
    }

    /// Starts a fused chain, or continues one. A plain place is cloned.
    pub fn operand(self) -> TokenStream {
        let (Self { form, code, span }, rt) = (&self, support(self.span));
        match form {
            Form::Place => quote_spanned!(*span=> #rt::Place(&#code).operand()),
            Form::Value => quote_spanned!(*span=> #rt::temporary(#code).operand()),
            Form::Number => quote_spanned!(*span=> #rt::plain(#code)),
            Form::Operand => self.code,
        }
    }

    /// Like [`operand`](Self::operand) for a place that may be named twice, but a plain value is moved.
    pub fn moved(self) -> TokenStream {
        let (rt, Self { code, span, .. }) = (support(self.span), self);
        let [operand, way] = ["operand", "way"].map(|name| local(name, span));
        let arms = quote_spanned!(span=>
            #rt::Moving::Borrowed(#operand) => #operand,
            #[allow(unreachable_code)]
            #rt::Moving::Moved(#way) => #way.open().take(#code),
        );
        matched(quote_spanned!(span=> #rt::Place(&#code).moving()), arms, span)
    }

    /// Like [`operand`](Self::operand), but a plain value is only borrowed.
    pub fn borrowed(self) -> TokenStream {
        let (rt, Self { form, code, span }) = (support(self.span), self);
        match form {
            Form::Operand => quote_spanned!(span=> #code.borrowed()),
            _ => quote_spanned!(span=> #rt::Place(&#code).borrowed()),
        }
    }

    /// A receiver that is a chain for a tensor, and otherwise the value itself.
    pub fn opened(self) -> TokenStream {
        let span = self.span;
        if self.form == Form::Place {
            let borrowed = self.borrowed();
            return quote_spanned!(span=> (*#borrowed.place()));
        }
        let operand = self.operand();
        quote_spanned!(span=> #operand.open())
    }
}

impl Lowerer {
    /// Puts lowered code in a block with all that it needs.
    pub fn scope(&self, root: &Root, code: TokenStream) -> TokenStream {
        let (import, habits) = (root.import(), self.habits.iter().map(|(_, item)| item));
        quote!({ #import #(#habits)* #code })
    }

    pub fn lower(&mut self, expr: &Expr) -> Lowered {
        let span = start(expr);
        self.try_lower(expr, span)
            .unwrap_or_else(|error| Lowered::new(Form::Value, parenthesized(report(error), span), span))
    }

    fn try_lower(&mut self, expr: &Expr, span: Span) -> Result<Lowered> {
        match expr {
            Expr::Paren(e) => return self.try_lower(&e.expr, start(&e.expr)),
            Expr::Group(e) => return self.try_lower(&e.expr, span),
            Expr::MethodCall(call) => return self.method_call(call),
            Expr::Call(call) => return self.function_call(call),
            _ => {}
        }
        if let Some(lowered) = self.special_form(expr)? {
            return Ok(lowered);
        }
        let mut inner = expr.clone();
        self.descend(&mut inner);
        let form = match expr {
            Expr::Lit(_) | Expr::Cast(_) | Expr::Binary(_) => Form::Number,
            _ if is_number(expr) => Form::Number,
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => Form::Place,
            Expr::Unary(e) if matches!(e.op, UnOp::Deref(_)) => Form::Place,
            _ => Form::Value,
        };
        // Syntax shows a number only where both sides are numbers.
        let form = if matches!(expr, Expr::Binary(_)) && !is_number(expr) { Form::Value } else { form };
        let code = match expr {
            Expr::Lit(_) | Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Try(_) => {
                inner.into_token_stream()
            }
            _ => parenthesized(inner, span),
        };
        Ok(Lowered::new(form, code, span))
    }

    /// The forms, other than calls, that may act on tensors.
    fn special_form(&mut self, expr: &Expr) -> Result<Option<Lowered>> {
        match expr {
            _ if is_number(expr) => Ok(None),
            Expr::Binary(e) => self.binary(e),
            Expr::Unary(e) => Ok(self.unary(e)),
            Expr::Field(e) => Ok(habits::field(self, e)),
            Expr::Assign(e) => match &*e.left {
                Expr::Macro(left) => {
                    parse::marked(&left.mac).map(|shape| self.annotated(shape, &e.right)).transpose()
                }
                left => habits::refuse_assigned_call(left).map(|()| None),
            },
            _ => Ok(None),
        }
    }

    /// Lowers what an expression holds, and leaves the expression itself as it is.
    fn descend(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(_) | Expr::Unsafe(_) | Expr::Const(_) => {
                *expr = Expr::Verbatim(parse::plain_rust(expr))
            }
            Expr::Field(e) => self.settle(&mut e.base, false),
            // The length is a constant.
            Expr::Repeat(e) => self.visit_expr_mut(&mut e.expr),
            Expr::Reference(e) => {
                let end = end(&e.expr);
                self.visit_expr_mut(&mut e.expr);
                // rustc underlines and quotes `&e` from the `&` to the last token, which has to be the user's own.
                if let (Expr::Verbatim(code), Host::Compiler) = (&mut *e.expr, self.host) {
                    *code = quote_spanned!(end=> (#code));
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    /// The braces of a branch, arm or closure belong to it, and do not mean plain Rust.
    fn body(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Block(e) => self.visit_block_mut(&mut e.block),
            _ => self.visit_expr_mut(expr),
        }
    }

    /// Lowers an expression in place, to an ordinary one.
    fn settle(&mut self, expr: &mut Expr, is_expected: bool) {
        let lowered = match expr {
            Expr::MethodCall(_) | Expr::Call(_) => Ok(Some(self.lower(expr))),
            _ => self.special_form(expr),
        };
        match lowered {
            Ok(None) => self.descend(expr),
            Ok(Some(lowered)) if is_expected => *expr = Expr::Verbatim(self.delivered(lowered, expr)),
            Ok(Some(lowered)) => *expr = Expr::Verbatim(lowered.value()),
            Err(error) => *expr = Expr::Verbatim(parenthesized(report(error), Span::call_site())),
        }
    }
}

impl VisitMut for Lowerer {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.settle(expr, true);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(expr, semicolon) => {
                let attributes = take_attributes(expr);
                self.settle(expr, semicolon.is_none());
                if !attributes.is_empty() {
                    let code = parenthesized(&expr, Span::call_site());
                    *expr = Expr::Verbatim(quote!(#(#attributes)* #code));
                }
            }
            // Its `let`s may outlive it.
            Stmt::Macro(call) if call.mac.path.segments.last().is_some_and(|last| last.ident == "tensor") => {
                self.origins.clear();
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let Some(init) = &mut local.init else { return self.bind(&mut local.pat, None) };
        let origin = self.origin(&init.expr);
        if let Pat::Type(typed) = &local.pat
            && let Type::Macro(ty) = &*typed.ty
            && let Some(shape) = parse::marked(&ty.mac)
        {
            let value = self.annotated(shape, &init.expr).map_or_else(report, Lowered::value);
            (*init.expr, local.pat) = (Expr::Verbatim(value), (*typed.pat).clone());
        } else {
            self.settle(&mut init.expr, matches!(local.pat, Pat::Type(_)));
        }
        self.bind(&mut local.pat, origin);
        if let Some((_, otherwise)) = &mut init.diverge {
            self.body(otherwise);
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer: Vec<Ident> = self.origins.iter().map(|(name, _)| name.clone()).collect();
        block.stmts.iter_mut().for_each(|statement| self.visit_stmt_mut(statement));
        self.origins.retain(|(name, _)| outer.contains(name));
    }

    fn visit_expr_if_mut(&mut self, e: &mut ExprIf) {
        let compares = matches!(bare(&e.cond), Expr::Binary(test) if super::operator::compares(&test.op));
        let span = start(&e.cond);
        self.visit_expr_mut(&mut e.cond);
        if compares {
            let (rt, cond) = (support(span), &e.cond);
            *e.cond = Expr::Verbatim(quote_spanned!(span=> #rt::branch(#cond)));
        }
        self.visit_block_mut(&mut e.then_branch);
        if let Some((_, otherwise)) = &mut e.else_branch {
            self.body(otherwise);
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.visit_pat_mut(&mut arm.pat);
        if let Some((_, guard)) = &mut arm.guard {
            self.visit_expr_mut(guard);
        }
        self.body(&mut arm.body);
        arm.comma.get_or_insert_default();
    }

    fn visit_expr_closure_mut(&mut self, e: &mut ExprClosure) {
        e.inputs.iter_mut().for_each(|input| self.visit_pat_mut(input));
        self.body(&mut e.body);
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        *item = Item::Verbatim(parse::plain_rust(item));
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        self.bind(pattern, None);
    }

    // These hold only constants.
    fn visit_type_mut(&mut self, _: &mut Type) {}
    fn visit_path_arguments_mut(&mut self, _: &mut syn::PathArguments) {}
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
}

/// The attributes of a statement that lowering would lose. syn gives them to its leftmost operand.
fn take_attributes(expr: &mut Expr) -> Vec<Attribute> {
    std::mem::take(match expr {
        Expr::Binary(e) => return take_attributes(&mut e.left),
        Expr::MethodCall(e) => &mut e.attrs,
        Expr::Call(e) => &mut e.attrs,
        Expr::Path(e) => &mut e.attrs,
        Expr::Field(e) => &mut e.attrs,
        Expr::Index(e) => &mut e.attrs,
        Expr::Unary(e) => &mut e.attrs,
        Expr::Paren(e) => &mut e.attrs,
        Expr::Lit(e) => &mut e.attrs,
        _ => return Vec::new(),
    })
}

/// The expression inside any parentheses.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(e) => bare(&e.expr),
        Expr::Group(e) => bare(&e.expr),
        _ => expr,
    }
}

/// Where an expression starts. `Spanned` would print all of it, at every level of a long chain.
pub fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(e) => start(&e.left),
        Expr::MethodCall(e) => start(&e.receiver),
        Expr::Paren(e) => e.paren_token.span.join(),
        Expr::Path(e) if e.attrs.is_empty() => {
            e.path.get_ident().map_or_else(|| e.span(), |name| name.span())
        }
        _ => expr.span(),
    }
}

/// Where an expression ends.
pub fn end(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(e) => end(&e.right),
        Expr::MethodCall(e) => e.paren_token.span.close(),
        _ => last_span(expr),
    }
}

/// Whether this is arithmetic on literals and casts, which is left to Rust.
fn is_number(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) | Expr::Cast(_) => true,
        Expr::Unary(e) => !matches!(e.op, UnOp::Deref(_)) && is_number(&e.expr),
        Expr::Binary(e) => is_number(&e.right) && is_number(&e.left),
        _ => false,
    }
}

/// Whether naming this place twice does no more than naming it once.
pub fn is_pure_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) => true,
        Expr::Field(e) => is_pure_place(&e.base),
        Expr::Unary(e) => matches!(e.op, UnOp::Deref(_)) && is_pure_place(&e.expr),
        _ => false,
    }
}
