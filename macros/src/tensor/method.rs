//! Lowers calls.

use super::argument::{integer, is_integer, names_a_type, refuse_keyword, spells_axes};
use super::lint::Lint;
use super::lower::{Form, Lowered, Lowerer, bare, is_pure_place, start};
use super::operator::aligned;
use super::table::{self, Kind, Role};
use super::{generic, habits, lint};
use crate::editor::{Host, nowhere};
use crate::emit::{MAX_RANK, blamed, local, matched, spelling, support};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use std::borrow::Cow;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprMethodCall, Result, Token};

type Arguments = Punctuated<Expr, Token![,]>;

impl Lowerer {
    pub fn function_call(&mut self, call: &ExprCall) -> Result<Lowered> {
        let name = match bare(&call.func) {
            Expr::Path(path) => path.path.segments.last().map(|last| &last.ident),
            _ => None,
        };
        let roles = name.and_then(|name| table::function(&name.to_string()));
        refuse_keywords(&call.args, roles.is_some())?;
        let (span, mut args) = (start(&call.func), self.arguments(roles.unwrap_or_default(), &call.args)?);
        if name.is_some_and(|name| table::needs_whole_axes(&name.to_string())) {
            self.whole_axes(roles.unwrap_or_default(), &call.args, &mut args)?;
        }
        let function = self.argument(Role::Other, &call.func)?;
        let args = separated(args, &call.args);
        let code = quote_spanned!(call.paren_token.span.join()=> #function(#args));
        let lints = name.map(|name| lint::for_function(name, call)).unwrap_or_default();
        Ok(Lowered::new(Form::Value, self.linted(code, &lints, span), span))
    }

    /// Arguments beyond the last role are passed as they are.
    fn arguments(&mut self, roles: &[Role], args: &Arguments) -> Result<Vec<TokenStream>> {
        args.iter()
            .enumerate()
            .map(|(at, arg)| self.argument(roles.get(at).copied().unwrap_or(Role::Other), arg))
            .collect()
    }

    pub fn method_call(&mut self, call: &ExprMethodCall) -> Result<Lowered> {
        let (name, span, args) = (call.method.to_string(), call.method.span(), &call.args);
        habits::refuse_type_argument(call)?;
        let known = table::method(&name);
        refuse_keywords(args, known.is_some())?;
        let mut receiver = self.lower(&call.receiver);
        if let ("view_mut", 0)
        | ("fill" | "assign", 1)
        | ("fill_where" | "assign_where", 2)
        | ("fill_at" | "assign_at", 3) = (name.as_str(), args.len())
        {
            receiver = self.written(receiver, &call.receiver, &name, span);
        }
        receiver = habits::unless_settings(receiver, call);
        // An editor shows the method that the call resolves to, so there it is the tensor's own wherever it can be.
        let fuses = self.host == Host::Compiler;
        let value = |code| Lowered::new(Form::Value, code, span);

        // A closure is no function of ours, and its parameters are inferred only in the call as it was written.
        let fits =
            |(role, arg): (&Role, &Expr)| *role != Role::Function || !matches!(bare(arg), Expr::Closure(_));
        let signature =
            known.filter(|(_, roles)| roles.len() == args.len() && roles.iter().zip(args).all(fits));
        let misuse = habits::misuse(call).filter(|_| fuses);
        let (Some((kind, roles)), None) = (signature, misuse) else {
            let foreign = habits::foreign_method(self, call) || misuse.is_some();
            // A refused call must not raise a second error over the way that its axes are written.
            let role = |arg| {
                if foreign || known.is_some() && generic::is_axis(arg) { Role::Axes } else { Role::Other }
            };
            let args = self.arguments(&args.iter().map(role).collect::<Vec<_>>(), args)?;
            let receiver = match misuse {
                Some(habit) => habits::unless_tensor(receiver, habit, span),
                None => self.receiver(receiver, call),
            };
            return Ok(value(invoke(&receiver, call, &args)));
        };
        if kind == Kind::Map && (fuses || roles.contains(&Role::Other)) {
            let code = match roles {
                [] => unary_call(receiver, call, None),
                [Role::Function] => {
                    unary_call(receiver, call, Some(self.argument(Role::Function, &args[0])?))
                }
                _ => self.aligned_call(receiver, call, roles)?,
            };
            return Ok(self.screened(Lowered::new(Form::Operand, code, span), &name));
        }
        if roles == [Role::Unit] && integer(&args[0]) == Some(1) {
            let (one, span) = (&args[0], start(&args[0]));
            let code = by_receiver(receiver, call, Lowered::value, quote_spanned!(span=> unit(#one)));
            return Ok(value(self.linted(code, &lint::for_call(call, kind)?, call.method.span())));
        }

        let mut lowered = self.arguments(roles, args)?;
        if fuses && kind != Kind::Reduce && table::needs_whole_axes(&name) {
            self.whole_axes(roles, args, &mut lowered)?;
        }
        match (name.as_str(), &args.iter().collect::<Vec<_>>()[..]) {
            // These two are methods of numbers too.
            ("max" | "min", [arg]) => match spelling(arg).as_bytes() {
                // `n.min(N)`: only a `usize` can stand where a type can.
                [b'A'..=b'Z'] if receiver.form != Form::Place || is_pure_place(&call.receiver) => {
                    let probe = quote_spanned!(start(arg)=> name::<#arg, _>().__shapewise_marked());
                    let open = if receiver.form == Form::Operand { Lowered::opened } else { Lowered::value };
                    return Ok(value(by_receiver(receiver, call, open, probe)));
                }
                // `rate.max(LR)`: a short constant is the likelier reading.
                [b'A'..=b'Z', b'A'..=b'Z'] if !generic::is_axis(arg) => {
                    lowered = self.arguments(&[], args)?;
                }
                _ => {}
            },
            ("join", [others, parts, _]) if spells_axes(parts) => lowered[0] = self.tensors(others)?,
            ("rename", both) if both.iter().any(|arg| names_a_type(arg)) => {
                lowered = both.iter().map(|arg| self.axis_or_one(arg)).collect::<Result<_>>()?;
            }
            _ => {}
        }
        let named = roles
            .iter()
            .zip(args)
            .any(|(role, arg)| *role == Role::Axes && (spells_axes(arg) || is_integer(arg)));
        let code = match kind {
            Kind::Reduce if fuses && receiver.form == Form::Operand => {
                invoke(&receiver.opened(), call, &lowered)
            }
            Kind::Sifted if named && (receiver.form != Form::Place || args.iter().any(spells_axes)) => {
                let (started, steps) = (
                    invoke(&receiver.opened(), &self.for_a_chain(call), &lowered),
                    (0..MAX_RANK).map(|_| quote_spanned!(span=> .step())),
                );
                let code = quote_spanned!(span=> #started.__shapewise_wrap().sift() #(#steps)* .finish());
                let (rt, method) = (support(span), &call.method);
                if fuses { code } else { quote!(#rt::value({ let _ = #rt::Tensor0::<f32>::#method; #code })) }
            }
            _ => invoke(&self.receiver(receiver, call), call, &lowered),
        };
        let code = self.suspected(self.linted(code, &lint::for_call(call, kind)?, span), call);
        Ok(self.screened(value(code), &name))
    }

    /// The receiver of an ordinary call. It starts where the user's does, which is where rustc would add a `&`.
    fn receiver(&self, receiver: Lowered, call: &ExprMethodCall) -> TokenStream {
        let (is_place, code) = (receiver.form == Form::Place, receiver.value());
        let first = code.clone().into_iter().next();
        match first {
            Some(TokenTree::Ident(word))
                if !is_place && self.host == Host::Compiler && word == support(word.span()) =>
            {
                quote_spanned!(start(&call.receiver)=> (#code))
            }
            _ => code,
        }
    }

    fn linted(&self, code: TokenStream, lints: &[Lint], span: Span) -> TokenStream {
        if self.host == Host::Editor { code } else { lint::check(code, lints, span) }
    }

    /// A call that goes to a chain's method. An editor is shown the tensor's method of that name in its place.
    fn for_a_chain<'a>(&self, call: &'a ExprMethodCall) -> Cow<'a, ExprMethodCall> {
        let mut call = Cow::Borrowed(call);
        if self.host == Host::Editor {
            let span = nowhere(call.method.span());
            call.to_mut().method.set_span(span);
        }
        call
    }

    /// After an operation on elements that it does not take, keeps the next one from reporting the same missing `cast`.
    fn screened(&self, Lowered { form, code, span }: Lowered, name: &str) -> Lowered {
        let rt = support(span);
        let code = match self.host {
            Host::Compiler if table::needs_floats(name) => {
                quote_spanned!(span=> #rt::temporary(#code).floats())
            }
            Host::Compiler if table::needs_numbers(name) => {
                quote_spanned!(span=> #rt::temporary(#code).numbers())
            }
            _ => code,
        };
        Lowered::new(form, code, span)
    }

    /// An element-wise method with arguments, which are aligned with the receiver by name.
    fn aligned_call(
        &mut self,
        receiver: Lowered,
        call: &ExprMethodCall,
        roles: &[Role],
    ) -> Result<TokenStream> {
        let span = call.method.span();
        let (r, shape) = (blamed("receiver", span), local("shape", span));
        let name = |(at, arg)| blamed(&format!("argument{at}"), start(arg));
        // A function comes last.
        let count = roles.iter().filter(|&&role| role != Role::Function).count();
        let names: Vec<_> = call.args.iter().take(count).enumerate().map(name).collect();
        let operands: Vec<_> = call.args.iter().take(count).map(|arg| self.lower(arg).operand()).collect();
        let function = call.args.get(count).map(|arg| self.argument(Role::Function, arg)).transpose()?;
        let aligned = aligned(&[std::slice::from_ref(&r), &names].concat(), span);
        let aligned =
            if call.method == "if_else" { self.weighted(aligned, &call.args, span) } else { aligned };
        let (receiver, open) = match receiver.form {
            Form::Place => (receiver.borrowed(), quote_spanned!(span=> (*#r.shaped(#shape).place()))),
            _ => (receiver.operand(), quote_spanned!(span=> #r.shaped(#shape).open())),
        };
        let result =
            invoke(&open, &self.for_a_chain(call), names.iter().map(Ident::to_token_stream).chain(function));
        let promoted = table::takes_number_first(&call.method.to_string()).then(|| {
            let (rt, argument) = (support(span), &names[0]);
            quote_spanned!(span=> let #r = #rt::temporary((#r, &#argument)).receiver();)
        });
        let shown = (self.host == Host::Editor).then(|| {
            let (rt, method) = (support(span), &call.method);
            let unknown = call.args.iter().map(|_| quote!(#rt::unknown()));
            quote!(#r.shown().#method(#(#unknown),*);)
        });
        let arm = quote_spanned!(span=> (#r, #(#names),*) => {
            #shown
            let #shape = #aligned;
            #promoted
            #(let #names = #r.pass(#names);)*
            #result.__shapewise_wrap()
        });
        Ok(matched(quote!((#receiver, #(#operands),*)), arm, span))
    }
}

/// An element-wise method with no other operand, and perhaps a user's function.
fn unary_call(receiver: Lowered, call: &ExprMethodCall, function: Option<TokenStream>) -> TokenStream {
    let (method, span) = (&call.method, call.method.span());
    if receiver.form != Form::Place || !is_pure_place(&call.receiver) {
        let result = invoke(&receiver.opened(), call, &function);
        return quote_spanned!(span=> #result.__shapewise_wrap());
    }
    // The second arm is the call as it was written. It runs for a plain value, which it may move or change; for a
    // tensor it only lends the first arm its type.
    let (rt, pending, place) = (support(span), local("pending", span), &receiver.code);
    let result = invoke(place, call, &function);
    let mapper = function.map(|function| quote_spanned!(span=> #rt::temporary(#function).mapper()));
    let arms = quote_spanned!(span=>
        #rt::Route::Fused(#pending) => #pending.#method(#mapper),
        #rt::Route::Written => #rt::temporary(#result).operand(),
    );
    matched(quote_spanned!(span=> #rt::Place(&#place).route()), arms, span)
}

fn invoke(
    receiver: &TokenStream,
    call: &ExprMethodCall,
    args: impl IntoIterator<Item: ToTokens>,
) -> TokenStream {
    let args = separated(args, &call.args);
    let ExprMethodCall { dot_token, method, turbofish, .. } = call;
    quote_spanned!(call.paren_token.span.join()=> #receiver #dot_token #method #turbofish(#args))
}

/// With both `dim=1` and `keepdim=true`, the second is the one that needs explaining.
fn refuse_keywords(args: &Arguments, is_ours: bool) -> Result<()> {
    args.iter().rev().try_for_each(|arg| refuse_keyword(arg, is_ours))
}

/// Lowered arguments between the user's own commas, by which an editor knows the parameter under the cursor.
fn separated(args: impl IntoIterator<Item: ToTokens>, written: &Arguments) -> TokenStream {
    let commas = written.pairs().map(|pair| pair.punct().copied());
    args.into_iter().zip(commas).map(|(arg, comma)| quote!(#arg #comma)).collect()
}

/// A call whose one argument means what the receiver's type says: the `1` of `x.squeeze(1)` is the anonymous axis for
/// a tensor, and a number for anything else.
fn by_receiver(
    receiver: Lowered,
    call: &ExprMethodCall,
    open: fn(Lowered) -> TokenStream,
    probe: TokenStream,
) -> TokenStream {
    let span = start(&call.args[0]);
    let (rt, r) = (support(span), blamed("receiver", span));
    let on = |place: &TokenStream| invoke(place, call, [quote_spanned!(span=> #rt::Place(&#place).#probe)]);
    if receiver.form == Form::Place && is_pure_place(&call.receiver) {
        return on(&receiver.value());
    }
    let borrow = (receiver.form == Form::Place).then(|| quote!(&));
    let (receiver, result) = (open(receiver), on(&quote!(#r)));
    matched(quote!(#borrow #receiver), quote!(#r => #result), span)
}
