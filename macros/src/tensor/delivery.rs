//! Where a result meets the Rust around it. The runtime's `delivery` compares it with the type that is expected there.

use super::argument::names_types;
use super::lower::{Form, Lowered, Lowerer, bare};
use super::table::{self, Kind, Role};
use crate::editor::Host;
use crate::emit::{local, own, support};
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
            Form::Value if is_ours(written) => {
                let code = lowered.code;
                quote_spanned!(span=> #rt::temporary(#code))
            }
            _ => return lowered.value(),
        };
        let [value, expected] = ["value", "expected"].map(|name| local(name, span));
        let (finished, check) = (quote_spanned!(span=> .finished()), quote_spanned!(span=> .__check()));
        quote_spanned!(own(span)=> (match #result #finished {
            (#value, #expected) => #value.deliver(#expected, (&&&&&&#expected) #check),
        }))
    }
}

/// Whether this is spelled as only the library's calls are. Another call may need the expected type to infer its own.
fn is_ours(expr: &Expr) -> bool {
    let names_axes = |roles: &[Role], args: Vec<&Expr>| {
        roles.len() == args.len()
            && roles.iter().zip(args).any(|(role, arg)| *role == Role::Axes && names_types(arg))
    };
    match bare(expr) {
        Expr::MethodCall(call) => {
            let name = call.method.to_string();
            table::method(&name).is_some_and(|(kind, roles)| match name.as_str() {
                "len" | "axis" | "stride" => false,
                _ if table::needs_floats(&name) || table::needs_numbers(&name) || kind == Kind::Naming => {
                    roles.len() == call.args.len()
                }
                _ => names_axes(roles, call.args.iter().collect()),
            })
        }
        Expr::Call(call) => {
            let Expr::Path(function) = bare(&call.func) else { return false };
            let roles = function.path.get_ident().and_then(|name| table::function(&name.to_string()));
            roles.is_some_and(|roles| names_axes(roles, call.args.iter().collect()))
        }
        // An annotation.
        Expr::Assign(_) => true,
        _ => false,
    }
}
