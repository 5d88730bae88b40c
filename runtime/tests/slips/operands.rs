//! A second operand with the wrong element type, device or axis, in every operation that takes one.

use crate::{MOST_LINES, compiler};

const PRELUDE: &str = "#![allow(unused)]
use shapewise::prelude::*;
axes! { B, T, S, K, Out, Stray, H = 2, Dh = 3, Both = H + Dh, All = H + S + K }
use shapewise::custom::{AlongAxis, ElementWise};
struct Own;
impl ElementWise<2> for Own { const NAME: &str = \"own\"; fn value(&self, [a, _]: [f64; 2]) -> f64 { a } }
impl AlongAxis<2> for Own { const NAME: &str = \"own\"; fn row(&self, _: [&[f64]; 2], _: &mut [f64]) {} }";

/// The axes of `x`, those of `y` with the one to spoil marked, and the call.
const CALLS: &[(&str, &str, &str)] = &[
    ("B, T", "<T>", "x - y"),
    ("B, T", "<T>", "x += y"),
    ("B, T", "<T>", "x.assign(y)"),
    ("B, T", "<T>", "x.maximum(y).exp()"),
    ("B, T", "<T>", "x.minimum(y)"),
    ("B, T", "<T>", "x.pow(y)"),
    ("B, T", "<T>", "x.atan2(y)"),
    ("B, T", "<T>", "x.remainder(y)"),
    ("B, T", "<T>", "x.zip_elements(y, Own).exp()"),
    ("B, T", "<T>", "x.zip_axis(y, T, Own)"),
    ("B, T", "<T>", "x.lt(y)"),
    ("B, T", "<T>", "x.eq(y)"),
    ("B, T", "<T>", "x.clamp(y, 1.0)"),
    ("B, T", "<T>", "x.clamp(0.0, y)"),
    ("B, T", "<T>", "x.clamp(y, y)"),
    ("B, T", "<T>", "x.leaky_relu(y)"),
    ("B, T", "<T>", "x.lerp(y, 0.5).exp()"),
    ("B, T", "<T>", "x.lerp(1.0, y)"),
    ("B, T", "<T>", "x.lerp(y, y)"),
    ("B, T", "<T>", "x.nan_to_num_with(y, 1.0, -1.0)"),
    ("B, T", "<T>", "x.nan_to_num_with(0.0, y, y)"),
    ("B, T", "<T>", "(x > 0.0).if_else(x, y)"),
    ("B, T", "<T>", "(x > 0.0).if_else(y, x)"),
    ("B, T", "<T>", "x.dot(y, T)"),
    ("B, T", "<B>, T", "x.concat(y, T)"),
    ("B, H", "<B>, Dh", "x.join(y, [H, Dh], Both)"),
    ("B, H", "<B>, K", "x.join((x.slice_as(H, .., S), y), [H, S, K], All)"),
    ("B, T", "<T>", "x.layer_norm(T, y, x.sum(B), 1e-5)"),
    ("B, T", "<T>", "x.layer_norm(T, x.sum(B), y, 1e-5)"),
    ("B, T", "<T>", "x.layer_norm(T, y, y, 1e-5)"),
    ("B, T", "<T>", "x.rms_norm(T, y, 1e-5)"),
    ("B, T, S", "<B>, T", "x.solve(y, T, S)"),
    ("B, T, S", "<B>, T", "x.lstsq(y, T, S)"),
    ("B, T, S", "<B>, T", "x.solve_triangular(y, T, S, shapewise::Triangular::upper())"),
    ("B, Dh", "<B>, Dh", "x.cross(y, Dh)"),
    ("B, T", "<B>, T", "x.huber(y, 1.0)"),
    ("B, T", "<B>", "x.scatter_add(T, x.argmax(T), y)"),
    ("B, T", "<B>", "x.scatter_reduce(T, x.argmax(T), y, ScatterBy::max())"),
    ("B, T, Dh", "<B>, S, Dh", "x.attention(y, x.rename(T, S), Dh, S)"),
    ("B, T, Dh", "<B>, S, Dh", "x.attention(x.rename(T, S), y, Dh, S)"),
    ("B, T, Dh", "<B>, S, Dh", "x.attention(y, y, Dh, S)"),
    ("B, T, Dh", "<B>, S, Dh", "x.causal_attention(y, x.rename(T, S), Dh, T, S)"),
    ("B, T, Dh", "<B>, S, Dh", "x.masked_attention(y, y, Dh, S, x.sum(Dh) > 0.0)"),
    ("B, T, Dh", "<B>, S, Dh", "x.attention_with(y, y, Dh, T, S, Attend::new())"),
    ("B, T, Dh", "<B>, T", "x.attention_with(x, x, Dh, T, T, Attend::new().bias(&y))"),
    ("B, H, T", "Out, <H>, K", "x.conv(y, [H, T], Conv::new())"),
    ("B, H, T", "<H>, Out, K", "x.conv_transpose(y, [H, T], Conv::new())"),
    ("B, H, T", "<H>, Out, K", "x.conv_transpose_as(y, [H, T], RunTimeConv::new(), S)"),
    ("B, H, T", "Out, <H>, K", "x.conv_as(y, [H, T], RunTimeConv::new(), S)"),
];

#[test]
fn a_wrong_operand_gives_one_error_that_names_the_fault() {
    let mut cases = Vec::new();
    for (x, y, call) in CALLS {
        let (before, marked) = y.split_once('<').unwrap();
        let (axis, after) = marked.split_once('>').unwrap();
        for (axis, rest, fault) in [
            (axis, "f32, Cuda", None),
            (axis, "f64, Cuda", Some("element types differ")),
            (axis, "f32, Cpu", Some("devices differ")),
            ("Stray", "f32, Cuda", Some("Stray")),
        ] {
            let parameters =
                format!("mut x: Tensor![{x}; f32, Cuda], y: Tensor![{before}{axis}{after}; {rest}]");
            cases.push((format!("fn f{}({parameters}) {{ let z = tensor!({call}); }}", cases.len()), fault));
        }
    }
    // A receiver whose elements the operation does not take differs from the operand too, which is the same mistake.
    for (x, y, call) in CALLS.iter().filter(|(_, _, call)| {
        call.split(|c: char| !c.is_alphabetic()).filter(|word| *word == "x").count() == 1
            && !call.contains(".0")
    }) {
        let parameters = format!("mut x: Tensor![{x}; u8], y: Tensor![{}]", y.replace(['<', '>'], ""));
        cases.push((
            format!("fn f{}({parameters}) {{ let z = tensor!({call}); }}", cases.len()),
            Some("`u8`"),
        ));
    }
    let source: Vec<_> = PRELUDE.lines().chain(cases.iter().map(|(function, _)| &function[..])).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = String::new();
    for ((function, fault), line) in cases.iter().zip(PRELUDE.lines().count() + 1..) {
        let errors = errors.remove(&line).unwrap_or_default();
        let as_expected = match (fault, &errors[..]) {
            (Some(words), [error]) => {
                let is_the_chain = function[error.column..].starts_with("x.");
                !is_the_chain && error.headline.contains(words) && error.text.lines().count() <= MOST_LINES
            }
            (_, errors) => fault.is_none() && errors.is_empty(),
        };
        if !as_expected {
            report.push_str(&format!("`{function}` should give {fault:?}:\n"));
            report.extend(errors.into_iter().map(|error| error.text));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| error.text));
    assert!(report.is_empty(), "{report}");
}
