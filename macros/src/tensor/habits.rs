//! PyTorch's and NumPy's spellings. Each is refused only on a tensor, with a message from the runtime's `habits`.

use super::argument::{integer, is_integer, names_a_type, names_types, spells_axes};
use super::lower::{Form, Lowered, Lowerer, bare};
use super::table::{self, Kind, Role};
use crate::emit::{mistake, own, parenthesized, spelling, support};
use crate::shape::ELEMENTS;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprField, ExprLit, ExprMethodCall, Lit};

/// Answers a method that tensors do not have, through a trait made for this call's number of arguments.
pub fn foreign_method(lowerer: &mut Lowerer, call: &ExprMethodCall) -> bool {
    let (method, name) = (&call.method, call.method.to_string());
    let (habit, usual_arity) = match name.as_str() {
        "flatten" if call.args.is_empty() => ("Reshape", Some(0)),
        "reshape" | "view" | "flatten" => ("Reshape", Some(1)),
        "unflatten" => ("Reshape", Some(2)),
        "transpose" => ("Transpose", Some(2)),
        "permute" => ("Transpose", Some(1)),
        "t" => ("Transpose", Some(0)),
        "swapaxes" | "movedim" => ("Transpose", None),
        "matmul" | "mm" | "bmm" => ("Matmul", Some(1)),
        "masked_fill" => ("MaskedFill", Some(2)),
        "gather" | "index_select" => ("Gather", Some(2)),
        "narrow" => ("Narrow", Some(3)),
        "chunk" => ("Narrow", Some(2)),
        "size" => ("Size", Some(1)),
        "shape" => ("Size", Some(0)),
        "float" | "double" | "long" | "half" => ("Convert", Some(0)),
        "astype" => ("Convert", Some(1)),
        "repeat" | "broadcast_to" | "expand_as" => ("Repeat", Some(1)),
        "clamp_min" | "clamp_max" => ("Clip", Some(1)),
        _ => return false,
    };
    // The runtime's `Habits` has the usual forms, and unlike this trait it yields to a user's own extension.
    if usual_arity != Some(call.args.len()) && lowerer.habits.iter().all(|(known, _)| *known != name) {
        let span = own(method.span());
        let (rt, habit, answer) =
            (support(span), Ident::new(habit, span), format_ident!("ShapewiseHabit_{name}", span = span));
        let types: Vec<_> =
            (0..call.args.len()).map(|at| format_ident!("Argument{at}", span = span)).collect();
        let item = quote_spanned! {span=>
            #[allow(dead_code, non_camel_case_types)]
            trait #answer: ::core::marker::Sized {
                fn #method<Out #(, #types)*>(self #(, _: #types)*) -> Out where #rt::habits::Tensors: #rt::habits::#habit<Out> {
                    <#rt::habits::Tensors as #rt::habits::#habit<Out>>::never()
                }
            }
            impl<Receiver: #rt::AsTensor> #answer for Receiver {}
        };
        lowerer.habits.push((name, item));
    }
    true
}

/// Recognises one of our own methods, called with PyTorch's arguments.
pub fn misuse(call: &ExprMethodCall) -> Option<&'static str> {
    let (name, args) = (call.method.to_string(), call.args.iter().collect::<Vec<_>>());
    let (kind, roles) = table::method(&name)?;
    let reduces = kind == Kind::Reduce || name.ends_with("softmax") || name.starts_with("argm");
    let miscounted = args.len() != roles.len() && args.iter().any(|arg| names_types(arg));
    match (name.as_str(), &args[..]) {
        ("squeeze", []) => Some("squeeze"),
        ("unsqueeze", [at]) if is_integer(at) && integer(at) != Some(1) => Some("unsqueeze"),
        ("cast", []) if call.turbofish.as_ref().is_some_and(|to| is_other_number(&spelling(&to.args))) => {
            Some("element_type")
        }
        ("max" | "min", [Expr::Lit(ExprLit { lit: Lit::Float(_), .. })]) => Some("maximum"),
        ("var" | "std", [axes]) if names_types(axes) => Some("correction"),
        ("cross_entropy" | "cross_entropy_each", [_]) => Some("classes"),
        ("cross_entropy" | "cross_entropy_each", [_, axis, _, ..]) if names_a_type(axis) => Some("classes"),
        ("tril" | "triu", [] | [_]) => Some("triangle"),
        ("tril" | "triu", _) if miscounted => Some("triangle"),
        ("dot", [_]) => Some("dot"),
        ("split" | "merge" | "try_merge" | "join", _) if miscounted => Some("parts"),
        ("slice" | "slice_as", _) if miscounted => Some("range"),
        ("if_else", [_] | [_, _, _]) => Some("choice"),
        ("slice", [axis, at]) if names_a_type(axis) && is_integer(at) => Some("position"),
        ("zip_axis", [first, second, _]) if names_a_type(first) && !spells_axes(second) => Some("order"),
        (_, [first, second]) if exchanged(&name, roles, bare(first), bare(second)) => Some("order"),
        _ if !reduces || roles != [Role::Axes] => None,
        (_, []) if call.turbofish.is_none() => Some("no_axis"),
        (_, [_, keep]) if matches!(spelling(keep).as_str(), "true" | "false") => Some("keepdim"),
        (_, [first, second, ..]) if names_a_type(first) && names_a_type(second) => Some("several_axes"),
        _ => None,
    }
}

/// Whether a call has its axis where the other argument belongs, as in `table.take(ids, Vocab)`.
fn exchanged(name: &str, roles: &[Role], first: &Expr, second: &Expr) -> bool {
    match roles {
        [Role::Axes, Role::Tensor] => !spells_axes(first) && names_a_type(second),
        [Role::Tensor, Role::Axes] => names_a_type(first) && !spells_axes(second),
        [Role::Axes, Role::Other] => {
            (is_integer(first) || matches!(first, Expr::Range(_))) && names_a_type(second)
        }
        _ => name.ends_with("merge") && names_a_type(first) && matches!(second, Expr::Array(_)),
    }
}

fn is_other_number(name: &str) -> bool {
    matches!(name, "usize" | "isize" | "u16" | "u32" | "u64" | "u128" | "i8" | "i16" | "i128")
}

/// Leaves a plain receiver as it is. A tensor gets the habit's message and no type, which silences the call.
pub fn unless_tensor(receiver: Lowered, habit: &str, span: Span) -> TokenStream {
    let habit = Ident::new(habit, span);
    if receiver.form == Form::Place {
        let (rt, place) = (support(span), receiver.code);
        return parenthesized(
            quote_spanned!(span=> *#rt::Place(&#place).consumable().habit().#habit()),
            span,
        );
    }
    let operand = receiver.operand();
    quote_spanned!(span=> #operand.habit().#habit())
}

/// `Conv::new().stride(2)`. Our settings get a message, and any other type of that name is left as it is.
pub fn unless_settings(receiver: Lowered, call: &ExprMethodCall) -> Lowered {
    let mut first = bare(&call.receiver);
    while let Expr::MethodCall(earlier) = first {
        first = bare(&earlier.receiver);
    }
    let is_settings = matches!(first, Expr::Call(new) if spelling(&new.func).split("::").any(|name| name == "Conv" || name == "Pool"));
    let is_step = ["stride", "padding", "output_padding", "dilation"].iter().any(|step| call.method == step);
    if !is_settings || !is_step || call.args.len() != 1 {
        return receiver;
    }
    let span = call.method.span();
    let (rt, settings) = (support(span), receiver.value());
    Lowered::new(Form::Value, quote_spanned!(span=> #rt::temporary(#settings).settings()), span)
}

/// `x.select(B, 0) = e`. Rust cannot assign to a call, so this means nothing on any receiver.
pub fn refuse_assigned_call(left: &Expr) -> syn::Result<()> {
    let Expr::MethodCall(call) = bare(left) else { return Ok(()) };
    Err(mistake(
        "pytorch-spelling",
        call.method.span(),
        "a piece of a tensor is written with `assign` or `fill`, not with `=`",
        "write `x.view_mut().select(B, 0).assign(y)` or `x.view_mut().select(B, 0).fill(0.0)`",
    ))
}

/// `x.T`.
pub fn field(lowerer: &mut Lowerer, e: &ExprField) -> Option<Lowered> {
    let syn::Member::Named(name) = &e.member else { return None };
    if name != "T" && name != "mT" || matches!(bare(&e.base), Expr::Path(base) if base.path.is_ident("self"))
    {
        return None;
    }
    let base = unless_tensor(lowerer.lower(&e.base), "transpose", name.span());
    Some(Lowered::new(Form::Place, quote_spanned!(name.span()=> #base.#name), name.span()))
}

/// `x.cast(f64)` and `x.to(f64)`. A type is no value, so these mean nothing on any receiver.
pub fn refuse_type_argument(call: &ExprMethodCall) -> syn::Result<()> {
    let Some(Expr::Path(argument)) = call.args.first() else { return Ok(()) };
    let name = spelling(argument);
    if !ELEMENTS.contains(&name.as_str())
        || !["cast", "to", "astype"].iter().any(|method| call.method == method)
    {
        return Ok(());
    }
    Err(mistake(
        "wrong-arguments",
        argument.span(),
        "an element type goes in angle brackets",
        format!("write `x.cast::<{name}>()`"),
    ))
}
