//! Every operation with every axis marked `#[independent]`: it needs `across` where it mixes positions, and nowhere else.

use crate::calls::{PARAMETERS, PRELUDE, available};
use crate::variations::with_independent_axes;
use crate::{MOST_LINES, compiler};

/// Calls without the macro. Inside it, these go through methods of its own.
const OUTSIDE: &[&str] = &[
    "sum(<!B>)",
    "prod((<!B>, <!T>))",
    "mean((<!T>, <!B>, <!D>))",
    "max(<!B>)",
    "min((<!B>, <!D>))",
    "gt(0.0).any(<!B>)",
    "gt(0.0).all(<!B>)",
    "dot(weight, <!D>)",
    "select(<B>, 0).mean_all()",
    "mse(x).sum_all()",
];

#[test]
fn only_across_mixes_an_independent_axis() {
    let mut cases = Vec::new();
    for (call, axes) in available() {
        cases.extend(with_independent_axes(call).into_iter().map(|(axis, call)| {
            (axis, format!("tensor! {{ let y: [{axes}] = ((x * 2.0).tanh().{call}.relu() + 1.0).exp(); }}"))
        }));
    }
    for call in OUTSIDE {
        let result = |call: &str| if call.starts_with("dot") { ": Tensor![B, T, Out]" } else { "" };
        let calls = with_independent_axes(call).into_iter();
        cases.extend(calls.map(|(axis, call)| (axis, format!("let y{} = x.{call};", result(&call)))));
    }
    let prelude = PRELUDE.lines().map(|line| match line.strip_prefix("axes! { ") {
        Some(axes) => format!("axes! {{ #[independent] {}", axes.replace(", ", ", #[independent] ")),
        None => line.to_owned(),
    });
    let functions =
        cases.iter().enumerate().map(|(at, (_, body))| format!("fn f{at}({PARAMETERS}) {{ {body} }}"));
    let source: Vec<_> = prelude.chain(functions).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = String::new();
    for ((axis, body), line) in cases.iter().zip(PRELUDE.lines().count() + 1..) {
        let errors = errors.remove(&line).unwrap_or_default();
        let as_expected = match (axis, &errors[..]) {
            (Some(axis), [error]) => {
                let marked = source[line - 1][error.column..].trim_start_matches(['[', '(']);
                error.headline.contains(&format!("mix the samples of `{axis}`"))
                    && error.text.contains(&format!("`across({axis})`"))
                    && error.text.lines().count() <= MOST_LINES
                    && [*axis, "across", "max(", "min("].iter().any(|call| marked.starts_with(call))
            }
            (_, errors) => axis.is_none() && errors.is_empty(),
        };
        if !as_expected {
            report.push_str(&format!("`{body}` should be refused for {axis:?}:\n"));
            report.extend(errors.into_iter().map(|error| error.text));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| error.text));
    assert!(report.is_empty(), "{report}");
}
