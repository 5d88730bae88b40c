//! Where a result meets the Rust around it. The runtime's `delivery` compares it with the type that is expected there.

use super::argument::spells_axes;
use super::lower::{Form, Lowered, Lowerer, bare, end, is_pure_place, start};
use super::table::{self, Kind};
use crate::editor::Host;
use crate::emit::{local, own, parenthesized, spelling, support};
use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::Expr;

impl Lowerer {
    /// Like [`Lowered::value`], for a place where Rust may expect a type.
    pub fn delivered(&self, lowered: Lowered, written: &Expr) -> TokenStream {
        let (rt, span) = (support(lowered.span), lowered.span);
        let result = match lowered.form {
            _ if self.host == Host::Editor => return lowered.value(),
            Form::Operand => lowered.code,
            Form::Value if is_probed(written) => {
                let code = lowered.code;
                quote_spanned!(span=> #rt::temporary(#code))
            }
            Form::Value
                if names_an_axis(written)
                    && let Some(start) = start_of_chain(written) =>
            {
                let code = lowered.code;
                quote_spanned!(span=> #rt::Place(&#start).__kind().holds(#code))
            }
            _ => return lowered.value(),
        };
        let [value, expected] = ["value", "expected"].map(|name| local(name, span));
        let (finished, check) = (quote_spanned!(span=> .finished()), quote_spanned!(span=> .__check()));
        let arm = quote_spanned!(own(span)=> (#value, #expected) => #value.deliver(#expected, (&&&&&&#expected) #check));
        // The match reaches over all that was written, since rustc quotes that text in the fixes that it offers.
        let arms = quote_spanned!(end(written)=> { #arm });
        parenthesized(quote_spanned!(start(written)=> match #result #finished #arms), span)
    }
}

/// Whether the expansion probes the type of this result anyway. Any other may need the expected type to infer its own.
fn is_probed(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::MethodCall(call) => {
            let name = call.method.to_string();
            table::method(&name).is_some_and(|(kind, roles)| {
                let is_screened = table::needs_floats(&name) || table::needs_numbers(&name);
                roles.len() == call.args.len() && (is_screened || kind == Kind::Naming)
            })
        }
        Expr::Call(call) => call.args.len() == 2 && spelling(&call.func) == "stack",
        // An annotation.
        Expr::Assign(_) => true,
        _ => false,
    }
}

/// The variable or field from which a chain of the library's calls starts, if the last of them gives a tensor.
fn start_of_chain(expr: &Expr) -> Option<&Expr> {
    let Expr::MethodCall(call) = bare(expr) else { return None };
    let name = call.method.to_string();
    table::method(&name).filter(|(_, roles)| roles.len() == call.args.len())?;
    match name.as_str() {
        "len" | "axis" | "stride" | "assign" => None,
        _ if is_pure_place(&call.receiver) => Some(&call.receiver),
        _ => start_of_chain(&call.receiver),
    }
}

fn names_an_axis(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::MethodCall(call) if call.args.iter().any(spells_axes))
}
