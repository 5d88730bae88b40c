//! Calls to the runtime's lints: checks that fail only when names and literals prove a mistake.

use super::argument::{integer, is_integer, names_a_type, names_types};
use super::lower::{bare, start};
use super::table::Kind;
use crate::emit::{local, matched, mistake, spelling, support, unsigned};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, RangeLimits, Result};

pub struct Lint {
    name: Ident,
    parameters: TokenStream,
}

impl Lint {
    /// Compares a number with the size of an axis.
    pub fn size(name: &str, axis: impl ToTokens, n: usize, span: Span) -> Self {
        let typed = unsigned(n);
        Self { name: Ident::new(name, span), parameters: quote!(#axis, #typed, #n,) }
    }

    fn distinct(span: Span) -> Self {
        Self { name: Ident::new("distinct", span), parameters: TokenStream::new() }
    }
}

/// Runs lints on the result of `code`. Each waits for the one before it, so that one at most is reported.
pub fn check(code: TokenStream, lints: &[Lint], span: Span) -> TokenStream {
    if lints.is_empty() {
        return code;
    }
    let (rt, result) = (support(span), local("result", span));
    let checks = lints.iter().fold(quote!(#rt::gate(&#result)), |gate, Lint { name, parameters }| {
        let rt = support(name.span());
        let wait = (name == "distinct").then(|| quote_spanned!(name.span()=> .settled()));
        quote_spanned!(name.span()=> #rt::#name::<#parameters _>(#gate) #wait .lint())
    });
    matched(code, quote!(#result => #rt::pass(#checks, #result)), span)
}

pub fn for_call(call: &ExprMethodCall, kind: Kind) -> Result<Vec<Lint>> {
    let mut lints = match &call.args.iter().collect::<Vec<_>>()[..] {
        [_, axis] if call.method == "cross" => {
            Vec::from_iter(names_a_type(axis).then(|| Lint::size("vectors_fit", axis, 3, start(axis))))
        }
        [axis, second, rest @ ..] if names_a_type(axis) => {
            let (method, second) = (call.method.to_string(), bare(second));
            let mut lints = sizes(&method, axis, second, rest)?;
            lints.extend(resized(&method, axis, second, rest));
            lints
        }
        _ => Vec::new(),
    };
    lints.extend(complex_parts(call));
    lints.extend(pictures(call));
    if kind == Kind::Naming {
        lints.push(Lint::distinct(call.method.span()));
    }
    Ok(lints)
}

/// The axis of a Fourier transform that holds the real and the imaginary part must have size 2.
fn complex_parts(call: &ExprMethodCall) -> Option<Lint> {
    let at = match call.method.to_string().trim_end_matches("_with") {
        "irfft" | "fft" | "ifft" => 1,
        "rfft" | "istft" => 2,
        "stft" => 3,
        _ => return None,
    };
    let parts = call.args.get(at).filter(|parts| names_a_type(parts))?;
    Some(Lint::size("complex_fits", parts, 2, start(parts)))
}

/// The sizes that a resize spells out, and the number of a grid's coordinates.
fn pictures(call: &ExprMethodCall) -> Vec<Lint> {
    fn items(list: &Expr) -> Vec<&Expr> {
        match bare(list) {
            Expr::Array(list) => list.elems.iter().map(bare).collect(),
            Expr::Tuple(list) => list.elems.iter().map(bare).collect(),
            one => vec![one],
        }
    }
    let keeps_its_name = |(old, new): (&Expr, &Expr)| {
        let Expr::Call(of) = new else { return None };
        let size = integer(of.args.first()?)?;
        (names_a_type(old) && spelling(&of.func) == format!("{}::of", spelling(old)))
            .then(|| Lint::size("name_fits", old, size, start(new)))
    };
    match (call.method.to_string().as_str(), &call.args.iter().collect::<Vec<_>>()[..]) {
        ("resize", [old, new, _]) => {
            items(old).into_iter().zip(items(new)).filter_map(keeps_its_name).collect()
        }
        ("grid_sample", [_, coordinate, along, _, _]) if names_a_type(coordinate) && names_types(along) => {
            vec![Lint::size("coordinates_fit", coordinate, items(along).len(), start(coordinate))]
        }
        _ => Vec::new(),
    }
}

/// `stack` is the one plain function that adds an axis to those of a tensor.
pub fn for_function(name: &Ident, call: &ExprCall) -> Vec<Lint> {
    let (true, [parts, axis]) = (name == "stack", &call.args.iter().map(bare).collect::<Vec<_>>()[..]) else {
        return Vec::new();
    };
    let count = match parts {
        Expr::Array(parts) if names_a_type(axis) => {
            Some(Lint::size("parts_fit", axis, parts.elems.len(), start(axis)))
        }
        _ => None,
    };
    count.into_iter().chain([Lint::distinct(name.span())]).collect()
}

/// Compares the size of a new axis with what the call makes of the old one.
fn resized(method: &str, axis: &Expr, second: &Expr, rest: &[&Expr]) -> Option<Lint> {
    let step = || integer(second).filter(|&step| step > 0).map(unsigned);
    let (new, how) = match (method, second, rest) {
        ("top_k", new, []) => (new, quote!(Picked)),
        ("rfft", new, [_]) | ("rfft_with", new, [_, _]) => (new, quote!(Halved)),
        ("irfft", _, &[new]) | ("irfft_with", _, &[new, _]) => (new, quote!(Unhalved)),
        ("fft" | "ifft", _, &[new]) | ("fft_with" | "ifft_with", _, &[new, _]) => {
            let none = unsigned(0);
            (new, quote!(Padded<#none>))
        }
        ("qr" | "svd" | "svdvals" | "eigh" | "eigvalsh", column, &[new]) if names_a_type(column) => {
            (new, quote!(Factored<#column>))
        }
        ("slice_as", Expr::Range(range), &[new]) if range.end.is_none() => {
            let dropped = unsigned(range.start.as_deref().map_or(Some(0), integer)?);
            (new, quote!(Shortened<#dropped>))
        }
        ("pad_as" | "pad_with_as", before, &[after, _, new]) => {
            let added = unsigned(integer(before)?.checked_add(integer(after)?)?);
            (new, quote!(Padded<#added>))
        }
        ("repeat_interleave_as", times, &[new]) => {
            let times = unsigned(integer(times)?);
            (new, quote!(Repeated<#times>))
        }
        ("step_by_as", _, &[new]) => (new, step().map(|step| quote!(Stepped<#step>))?),
        ("windows", _, &[new, within]) if names_a_type(within) => {
            (new, step().map(|step| quote!(Windowed<#within, #step>))?)
        }
        _ => return None,
    };
    let (span, rt) = (start(new), support(start(new)));
    names_a_type(new)
        .then(|| Lint { name: Ident::new("resize_fits", span), parameters: quote!(#axis, #new, #rt::#how,) })
}

fn sizes(method: &str, axis: &Expr, second: &Expr, rest: &[&Expr]) -> Result<Vec<Lint>> {
    let span = start(second);
    let position = |at: &Expr| match integer(at) {
        None if is_integer(at) => {
            let fix = format!("count from the end, as in `x.len({}) - 1`", spelling(axis));
            Err(mistake("out-of-range", start(at), "an index cannot be negative", fix))
        }
        at => Ok(at),
    };
    let mut lints = Vec::new();
    match (method, second) {
        ("select", at) => lints.extend(position(at)?.map(|at| Lint::size("index_fits", axis, at, span))),
        ("slice" | "slice_as", Expr::Range(range)) => {
            let first = range.start.as_deref().map_or(Ok(Some(0)), position)?;
            let inclusive = usize::from(matches!(range.limits, RangeLimits::Closed(_)));
            let end =
                range.end.as_deref().map_or(Ok(None), position)?.and_then(|end| end.checked_add(inclusive));
            let Some(end) = end else { return Ok(lints) };
            let len = first.map(|first| end.checked_sub(first));
            if len == Some(None) {
                return Err(mistake(
                    "out-of-range",
                    span,
                    "this range ends before it starts",
                    "to reverse an axis, use `flip`",
                ));
            }
            // `slice` takes only run-time axes, of which nothing can be proven.
            if let [piece] = rest {
                lints.push(Lint::size("range_fits", axis, end, span));
                let len = len.flatten().filter(|_| names_a_type(piece));
                lints.extend(len.map(|len| Lint::size("piece_fits", piece, len, span)));
            }
        }
        ("split", Expr::Array(parts)) => {
            let without_size = parts.elems.iter().filter(|part| names_a_type(part));
            lints.push(Lint {
                name: Ident::new("inferable", span),
                parameters: quote!((#(#without_size,)*),),
            });
        }
        _ => {}
    }
    Ok(lints)
}
