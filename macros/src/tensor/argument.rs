//! Lowers arguments: axis names, and tensors that are to be borrowed.

use super::generic;
use super::lower::{Form, Lowerer, bare, end, is_pure_place, start};
use super::table::Role;
use crate::emit::{MAX_RANK, mistake, own, spelling, support};
use crate::shape::check_distinct;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprArray, ExprLit, ExprTuple, GenericArgument, Lit, PathArguments, Result};

impl Lowerer {
    pub fn argument(&mut self, role: Role, arg: &Expr) -> Result<TokenStream> {
        let span = start(arg);
        match (role, bare(arg)) {
            (Role::Axes | Role::Unit, _) if spells_axes(arg) => self.axes(bare(arg), false),
            // `[heads, width]` may be axes with their sizes, or an array for a method that is not ours.
            (Role::Axes, Expr::Array(ExprArray { elems, .. }))
                if (1..=MAX_RANK).contains(&elems.len()) && elems.iter().all(is_pure_place) =>
            {
                let (rt, items) = (support(span), elems.iter());
                let tuple = quote_spanned!(own(span)=> (#(#items,)*));
                Ok(quote_spanned!(span=> #rt::temporary(#tuple).list()))
            }
            (Role::Tensor, Expr::Reference(_) | Expr::Lit(_) | Expr::Closure(_))
            | (Role::Axes | Role::Unit | Role::Function | Role::Other, _) => {
                let mut arg = arg.clone();
                self.visit_expr_mut(&mut arg);
                Ok(arg.into_token_stream())
            }
            (Role::Tensor, _) => {
                let (rt, tensor) = (support(span), self.lower(arg));
                let (form, tensor) = (tensor.form, tensor.value());
                // An error in the argument underlines all of it.
                let borrow = quote_spanned!(end(arg)=> ());
                Ok(match form {
                    Form::Place => quote_spanned!(span=> #rt::Place(&#tensor).argument #borrow),
                    _ => quote_spanned!(span=> #rt::temporary(#tensor).argument #borrow),
                })
            }
        }
    }

    /// One tensor, or several in a tuple or a list, each of which is borrowed.
    pub fn tensors(&mut self, arg: &Expr) -> Result<TokenStream> {
        let (Expr::Array(ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. })) = bare(arg)
        else {
            return self.argument(Role::Tensor, arg);
        };
        if elems.iter().all(|item| matches!(bare(item), Expr::Lit(_))) {
            return self.argument(Role::Tensor, arg);
        }
        let items = elems.iter().map(|item| self.argument(Role::Tensor, item)).collect::<Result<Vec<_>>>()?;
        Ok(quote_spanned!(start(arg)=> &(#(#items),*)))
    }

    /// Beside an axis name, the literal `1` can only be the anonymous axis.
    pub fn axis_or_one(&mut self, arg: &Expr) -> Result<TokenStream> {
        self.item(arg, false)
    }

    /// Lowers the axes among the arguments of an operation that needs all of each, in place of their plain forms.
    pub fn whole_axes<'a>(
        &mut self,
        roles: &[Role],
        args: impl IntoIterator<Item = &'a Expr>,
        lowered: &mut [TokenStream],
    ) -> Result<()> {
        for ((role, arg), code) in roles.iter().zip(args).zip(lowered) {
            // `across(B)` and `B::of(n)` are values, and hold no more than a name.
            if *role == Role::Axes
                && spells_axes(arg)
                && !matches!(bare(arg), Expr::Call(_) | Expr::MethodCall(_))
            {
                *code = self.axes(bare(arg), true)?;
            }
        }
        Ok(())
    }

    fn item(&mut self, arg: &Expr, whole: bool) -> Result<TokenStream> {
        let (span, rt) = (start(arg), support(start(arg)));
        if integer(arg) == Some(1) {
            Ok(quote_spanned!(span=> #rt::One))
        } else {
            self.axes(bare(arg), whole)
        }
    }

    fn axes(&mut self, arg: &Expr, whole: bool) -> Result<TokenStream> {
        let (span, rt) = (start(arg), support(start(arg)));
        let items = match arg {
            Expr::Array(list) => &list.elems,
            Expr::Tuple(list) => &list.elems,
            _ if names_a_type(arg) => {
                let check = whole.then(|| quote_spanned!(span=> .__shapewise_whole()));
                let value = quote_spanned!(span=> #rt::axis::<#arg, _>() #check .__shapewise_marked());
                return Ok(match sharded(arg).filter(|_| !whole) {
                    Some(of) => {
                        quote_spanned!(span=> #rt::marked_like(#value, #rt::axis::<#of, _>().__shapewise_marked()))
                    }
                    None => value,
                });
            }
            Expr::Call(_) if spells_axes(arg) => return Ok(self.lower(arg).value()),
            _ => return self.argument(Role::Other, arg),
        };
        // Among constants, as in `(ROWS, 1)`, a `1` may be a number for a function that is not ours.
        let named = items
            .iter()
            .any(|item| names_a_type(item) || spells_axes(item) && !matches!(bare(item), Expr::Path(_)));
        let names = items.iter().filter_map(|item| match bare(item) {
            Expr::Path(path) => Some((spelling(path), start(item))),
            Expr::Call(call) => Some((spelling(&call.func).strip_suffix("::of")?.to_owned(), start(item))),
            one if named && integer(one) == Some(1) => Some(("1".into(), start(item))),
            _ => None,
        });
        check_distinct(names)?;
        let items = items
            .iter()
            .map(|item| if named { self.item(item, whole) } else { self.axes(bare(item), whole) });
        let items = items.collect::<Result<Vec<_>>>()?;
        // With the user's span, clippy would take `(B,)` for something that the user wrote.
        let comma = quote_spanned!(own(span)=> ,);
        Ok(quote_spanned!(span=> (#(#items #comma)*)))
    }
}

/// `dim=1` is an assignment to Rust, and of no use as an argument. Other names are refused only in a call of ours.
pub fn refuse_keyword(arg: &Expr, is_ours: bool) -> Result<()> {
    let Expr::Assign(assign) = arg else { return Ok(()) };
    let (keyword, span) = (spelling(&assign.left), start(arg));
    match keyword.as_str() {
        "keepdim" | "keepdims" => Err(mistake(
            "pytorch-spelling",
            span,
            format!("there is no `{keyword}`: operands line up by name, so none is needed"),
            "leave it out, as in `x - x.mean(F)`",
        )),
        "dim" | "dims" | "axis" | "axes" => Err(mistake(
            "python-syntax",
            span,
            format!("there is no `{keyword}=`: pass the axis by name"),
            "write `x.sum(dim=1)` as `x.sum(T)`, and several axes as `x.sum([B, T])`",
        )),
        "ignore_index" | "weight" | "label_smoothing" if is_ours => Err(mistake(
            "python-syntax",
            span,
            format!("there is no `{keyword}=`: the settings of a loss are a value"),
            "write `logits.cross_entropy_with(labels, Class, CrossEntropy::new().ignore(-100))`; there are also `smoothing` and `weights`",
        )),
        "pos_weight" if is_ours => Err(mistake(
            "python-syntax",
            span,
            "there is no `pos_weight=`: the settings of a loss are a value",
            "write `logits.bce_with_logits_with(target, BinaryCrossEntropy::new().pos_weight(&weights))`",
        )),
        "reduction" if is_ours => Err(mistake(
            "python-syntax",
            span,
            "there is no `reduction=`: a loss is a mean",
            "take the loss at each position, as in `logits.cross_entropy_each(labels, Class)`, and reduce it yourself",
        )),
        _ if is_ours && matches!(&*assign.left, Expr::Path(_)) => Err(mistake(
            "python-syntax",
            span,
            format!("there is no `{keyword}=`: Rust has no keyword arguments"),
            "pass every argument in its place, as in `x.clamp(0.0, 1.0)`; a single bound is `x.maximum(0.0)`",
        )),
        _ => Ok(()),
    }
}

/// Whether an argument is spelled as axes are: a name, `B::of(n)`, `x.axis(B)`, `across(B)`, or a list with one in it.
pub fn spells_axes(arg: &Expr) -> bool {
    match bare(arg) {
        Expr::Array(list) => list.elems.iter().any(spells_axes),
        Expr::Tuple(list) => list.elems.iter().any(spells_axes),
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)),
        Expr::Call(call) => {
            let function = spelling(&call.func);
            function.ends_with("::of") || function.rsplit("::").next() == Some("across")
        }
        Expr::MethodCall(call) => call.method == "axis",
        _ => false,
    }
}

/// A generic parameter is only a type and `MIN_RATE` only a value, and a macro cannot look names up, so
/// spelling decides, and for a name in capitals [`generic`]. A declared axis is both, and works either way.
pub fn names_a_type(arg: &Expr) -> bool {
    // A type takes no attributes.
    let path = match arg {
        Expr::Paren(inner) if inner.attrs.is_empty() => return names_a_type(&inner.expr),
        Expr::Group(inner) if inner.attrs.is_empty() => return names_a_type(&inner.expr),
        Expr::Path(path) if path.attrs.is_empty() => path,
        _ => return false,
    };
    let segments = &path.path.segments;
    let Some(last) = segments.last() else { return false };
    let name = last.ident.to_string();
    let shouts = !name.contains(char::is_lowercase)
        && (name.len() > 2 && name.chars().filter(char::is_ascii_uppercase).count() > 1)
        && !generic::is_axis(arg);
    // `model::D`, `Self::Width` and `C::Width` are axes, but `Mode::Fast` is a variant.
    let in_an_enum = path.qself.is_none()
        && segments.iter().nth_back(1).map(|owner| owner.ident.to_string()).is_some_and(|owner| {
            owner.starts_with(char::is_uppercase) && owner.chars().count() > 1 && owner != "Self"
        });
    name.starts_with(char::is_uppercase) && name != "None" && !shouts && !in_an_enum
}

/// Whether an argument is an axis name, or a list of them.
pub fn names_types(arg: &Expr) -> bool {
    match bare(arg) {
        Expr::Array(ExprArray { elems, .. }) | Expr::Tuple(ExprTuple { elems, .. }) => {
            !elems.is_empty() && elems.iter().all(names_a_type)
        }
        _ => names_a_type(arg),
    }
}

pub fn integer(arg: &Expr) -> Option<usize> {
    match bare(arg) {
        Expr::Lit(ExprLit { lit: Lit::Int(n), .. }) => n.base10_parse().ok(),
        _ => None,
    }
}

/// Whether this is an integer literal, of either sign.
pub fn is_integer(arg: &Expr) -> bool {
    match bare(arg) {
        Expr::Unary(negative) => integer(&negative.expr).is_some(),
        _ => integer(arg).is_some(),
    }
}

/// The `B` of `Shard<B>`.
fn sharded(arg: &Expr) -> Option<&GenericArgument> {
    let Expr::Path(path) = bare(arg) else { return None };
    match &path.path.segments.last().filter(|last| last.ident == "Shard")?.arguments {
        PathArguments::AngleBracketed(given) => given.args.first(),
        _ => None,
    }
}
