//! Warnings for mistakes that compile. Syntax shows where one may be, and a probe in the runtime's `warnings` decides.

use super::argument::names_a_type;
use super::lower::{Form, Lowered, Lowerer, bare, start};
use super::parse;
use crate::editor::Host;
use crate::emit::{local, matched, own, spelling, support};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Pat, PatIdent, Stmt};

struct Warning {
    span: Span,
    headline: String,
    fix: String,
    entry: &'static str,
}

/// What made a value, where that matters to a warning.
#[derive(Clone)]
pub enum Origin {
    /// A method that turns logits into probabilities, and its axis.
    Probabilities(&'static str, Option<String>),
    /// A loss that is averaged over all positions.
    Mean(String),
}

impl Lowerer {
    /// Passes a value through, and warns if the question about it is answered with `Suspect`.
    fn warned(
        &self,
        code: TokenStream,
        question: impl Fn(&Ident) -> TokenStream,
        warning: Warning,
    ) -> TokenStream {
        if self.host == Host::Editor {
            return code;
        }
        let Warning { span, headline, fix, entry } = warning;
        let note = format!("{headline}\nhelp: {fix}\nerror index: {entry}");
        let (rt, value) = (support(span), local("value", span));
        let (question, warns) = (question(&value), Ident::new("warns", span));
        let arm = quote_spanned!(own(span)=> #value => {
            {
                trait Shapewise: ::core::marker::Sized {
                    #[deprecated = #note]
                    fn warns(self) {}
                }
                impl Shapewise for #rt::Suspect {}
                (&&&#rt::#question).__answer().#warns();
            }
            #value
        });
        matched(code, arm, span)
    }

    /// `tensor!([1.0, 2.0])` looks like `torch.tensor([1.0, 2.0])`, and is only an array.
    pub fn without_axes(&self, code: TokenStream, span: Span) -> TokenStream {
        let warning = Warning {
            span,
            headline: "this is a plain array: a tensor's literal starts with its axes".into(),
            fix: "write `tensor!([T] = [1.0, 2.0])`".into(),
            entry: "literal-without-axes",
        };
        // In a closure that is never called, so that the array stays a constant.
        let probe = self.warned(quote!(()), |_| quote!(is_so()), warning);
        quote!({ let _ = || #probe; #code })
    }

    /// The target of a write. If that is a tensor which a call has just made, nothing can read what is written.
    pub fn written(&self, target: Lowered, written: &Expr, write: &str, span: Span) -> Lowered {
        let is_new =
            target.form == Form::Operand || matches!(bare(written), Expr::Call(_) | Expr::MethodCall(_));
        if !is_new || is_a_view(written) {
            return target;
        }
        let fix = match bare(written) {
            Expr::MethodCall(call) if call.method == "take" => {
                "write to the tensor itself, as in `x.fill_at(B, ids, 0.0)` or `x.assign_at(B, ids, y)`"
            }
            Expr::MethodCall(call)
                if ["select", "slice", "slice_as", "part"].iter().any(|name| call.method == name) =>
            {
                "start from `view_mut`, as in `x.view_mut().select(B, 0).fill(0.0)`"
            }
            _ => "write to the variable itself, or keep the new tensor with `let mut`",
        };
        let headline = format!("`{write}` writes to a temporary tensor, which is dropped at once");
        let warning = Warning { span, headline, fix: fix.into(), entry: "write-to-a-temporary" };
        let span = target.span;
        Lowered::new(Form::Value, self.warned(target.value(), is_tensor, warning), span)
    }

    /// The result of a call, with a warning if the call is a mistake.
    pub fn suspected(&self, code: TokenStream, call: &ExprMethodCall) -> TokenStream {
        let (name, span) = (call.method.to_string(), call.method.span());
        if let ("rename" | "swap", &[old, new]) = (name.as_str(), &call.args.iter().collect::<Vec<_>>()[..])
            && names_a_type(old)
            && names_a_type(new)
        {
            let (from, to) = (spelling(old), spelling(new));
            let warning = Warning {
                span,
                headline: format!(
                    "`{from}` and `{to}` have their parts in different orders, and `{name}` moves no element"
                ),
                fix: format!(
                    "take `{from}` apart with `split` or `part`, and make `{to}` with `merge` or `join`"
                ),
                entry: "parts-in-another-order",
            };
            return self.warned(code, |_| quote!(is_reordered::<#old, #new>()), warning);
        }
        let Some(Origin::Probabilities(method, axis)) = self.origin(&call.receiver) else { return code };
        match name.as_str() {
            "cross_entropy"
            | "cross_entropy_each"
            | "bce_with_logits"
            | "bce_with_logits_each"
            | "cross_entropy_with"
            | "cross_entropy_each_with"
            | "bce_with_logits_with"
            | "bce_with_logits_each_with"
            | "kl_div"
            | "kl_div_each"
            | "categorical" => {}
            "softmax" | "log_softmax" if axis.is_some() && axis == call.args.first().map(spelling) => {}
            _ => return code,
        }
        let warning = Warning {
            span,
            headline: format!("`{name}` takes logits, and `{method}` has made these probabilities"),
            fix: format!("leave `{method}` out"),
            entry: "probabilities-as-logits",
        };
        self.warned(code, is_tensor, warning)
    }

    /// The shape of a product or a choice, with a warning if it spreads a mean loss over positions again.
    pub fn weighted<'a>(
        &self,
        shape: TokenStream,
        operands: impl IntoIterator<Item = &'a Expr>,
        span: Span,
    ) -> TokenStream {
        let mean = |operand| if let Origin::Mean(loss) = self.origin(operand)? { Some(loss) } else { None };
        let Some(loss) = operands.into_iter().find_map(mean) else { return shape };
        let each = match loss.as_str() {
            "mse" => "the squared difference".into(),
            "l1" => "the absolute difference".into(),
            _ => match loss.strip_suffix("_with") {
                Some(plain) => format!("`{plain}_each_with`"),
                None => format!("`{loss}_each`"),
            },
        };
        let warning = Warning {
            span,
            headline: format!("`{loss}` is a mean already, so this weighs no position and masks none"),
            fix: format!("weigh {each}, and reduce afterwards"),
            entry: "weighted-mean-loss",
        };
        self.warned(shape, |shape| quote!(has_axes(#shape)), warning)
    }

    /// The call that made a value, if nothing but its layout or type has changed since.
    pub fn origin(&self, expr: &Expr) -> Option<Origin> {
        match bare(expr) {
            Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.len()) {
                ("softmax", 1) => Some(Origin::Probabilities("softmax", call.args.first().map(spelling))),
                ("sigmoid", 0) => Some(Origin::Probabilities("sigmoid", None)),
                (loss @ "cross_entropy_with", 3)
                | (loss @ ("cross_entropy" | "huber" | "bce_with_logits_with" | "kl_div"), 2)
                | (loss @ ("bce_with_logits" | "mse" | "l1"), 1) => Some(Origin::Mean(loss.into())),
                (method, _) if KEEP_VALUES.contains(&method) => self.origin(&call.receiver),
                _ => None,
            },
            Expr::Reference(e) => self.origin(&e.expr),
            Expr::Assign(e) if matches!(&*e.left, Expr::Macro(left) if parse::marked(&left.mac).is_some()) => {
                self.origin(&e.right)
            }
            Expr::Path(e) => {
                self.origins.iter().find(|(name, _)| e.path.is_ident(name)).map(|(_, origin)| origin.clone())
            }
            _ => None,
        }
    }

    /// Notes what the variables of a pattern hold from here on. One that can be assigned to is never known.
    pub fn bind(&mut self, pattern: &mut Pat, value: Option<Origin>) {
        struct Forget<'a>(&'a mut Vec<(Ident, Origin)>);
        impl VisitMut for Forget<'_> {
            fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
                self.0.retain(|(name, _)| *name != binding.ident);
                syn::visit_mut::visit_pat_ident_mut(self, binding);
            }
        }
        Forget(&mut self.origins).visit_pat_mut(pattern);
        let pattern = if let Pat::Type(typed) = pattern { &*typed.pat } else { &*pattern };
        if let (Pat::Ident(PatIdent { ident, mutability: None, .. }), Some(value)) = (pattern, value) {
            self.origins.push((ident.clone(), value));
        }
    }
}

/// The span of a body that is nothing but nested lists of numbers.
pub fn bare_literal(statements: &[Stmt]) -> Option<Span> {
    fn is_list(expr: &Expr) -> bool {
        matches!(expr, Expr::Array(list) if !list.elems.is_empty() && list.elems.iter().all(|item| is_list(item) || is_literal(item)))
    }
    fn is_literal(expr: &Expr) -> bool {
        matches!(expr, Expr::Lit(_)) || matches!(expr, Expr::Unary(negative) if is_literal(&negative.expr))
    }
    match statements {
        [Stmt::Expr(list, None)] if is_list(list) => Some(start(list)),
        _ => None,
    }
}

const KEEP_VALUES: [&str; 17] = [
    "cast",
    "clamp",
    "clone",
    "contiguous",
    "detach",
    "expand",
    "merge",
    "part",
    "rename",
    "reorder",
    "select",
    "slice",
    "slice_as",
    "split",
    "squeeze",
    "to",
    "unsqueeze",
];

fn is_tensor(value: &Ident) -> TokenStream {
    quote!(is_tensor(&#value))
}

/// Whether a chain of calls goes through `view_mut`, which needs no probe to be right.
fn is_a_view(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::MethodCall(call) if call.method == "view_mut" || is_a_view(&call.receiver))
}
