//! `tensor!`: parse statements, then lower each expression to calls that serve tensors and plain values alike.

mod annotation;
mod argument;
mod delivery;
mod generic;
mod habits;
mod lint;
mod literal;
mod lower;
mod method;
mod operator;
mod parse;
mod repair;
mod table;
mod warning;

use crate::editor::Host;
use crate::emit::{Root, parenthesized, report};
use lower::Lowerer;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, Stmt};

pub fn expand(root: &Root, input: TokenStream, host: Host) -> TokenStream {
    let mut statements = match parse::statements(input.clone()) {
        Ok(statements) => statements,
        Err(_) if host == Host::Editor => repair::statements(input),
        Err(error) => return stand_in(&input, report(error)),
    };
    let mut lowerer = Lowerer { host, ..Lowerer::default() };
    if let Some(span) = warning::bare_literal(&statements) {
        return lowerer.scope(root, lowerer.without_axes(quote!(#(#statements)*), span));
    }
    if !lets_outlive(&statements) {
        statements.iter_mut().for_each(|statement| lowerer.visit_stmt_mut(statement));
        return lowerer.scope(root, quote!(#(#statements)*));
    }
    // No block goes around these, so each brings its own imports.
    for statement in &mut statements {
        lowerer.habits.clear();
        lowerer.visit_stmt_mut(statement);
        let scoped = |expr: &mut Expr| {
            // In `let a = let b = c;`, the block would make a statement of the second `let`.
            let code = quote!(#expr);
            let is_let =
                matches!(code.clone().into_iter().next(), Some(TokenTree::Ident(word)) if word == "let");
            let code = if is_let { quote!((#code)) } else { code };
            *expr = Expr::Verbatim(parenthesized(lowerer.scope(root, code), Span::call_site()));
        };
        match statement {
            Stmt::Local(local) => {
                if let Some(init) = &mut local.init {
                    scoped(&mut init.expr);
                    if let Some((_, otherwise)) = &mut init.diverge
                        && let Expr::Block(syn::ExprBlock { block: syn::Block { stmts, .. }, .. }) =
                            &**otherwise
                    {
                        **otherwise = Expr::Verbatim(lowerer.scope(root, quote!(#(#stmts)*)));
                    }
                }
            }
            Stmt::Expr(expr, semicolon) => {
                scoped(expr);
                semicolon.get_or_insert_default();
            }
            _ => {}
        }
    }
    quote!(#(#statements)*)
}

/// Whether there are `let`s and no final expression.
fn lets_outlive(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| matches!(statement, Stmt::Local(_))) && !ends_in_value(statements)
}

/// A loop, or `if` with no `else`, has no value.
fn has_value(expr: &Expr) -> bool {
    match expr {
        Expr::ForLoop(_) | Expr::While(_) => false,
        Expr::If(e) => e.else_branch.as_ref().is_some_and(|(_, otherwise)| has_value(otherwise)),
        Expr::Block(e) => ends_in_value(&e.block.stmts),
        _ => true,
    }
}

fn ends_in_value(statements: &[Stmt]) -> bool {
    match statements.last() {
        Some(Stmt::Expr(tail, None)) => has_value(tail),
        Some(Stmt::Macro(tail)) => tail.semi_token.is_none(),
        _ => false,
    }
}

/// Reports a syntax error, and still declares the variables, so that their uses raise no second error.
fn stand_in(input: &TokenStream, error: TokenStream) -> TokenStream {
    let names = parse::declared_names(input);
    let Some(first) = names.first() else { return error };
    // A `compile_error!` has rustc's error type, from which nothing follows.
    quote! {
        #[allow(unused)]
        let mut #first = #error;
        #(#[allow(unused)] let mut #names = #first;)*
    }
}
