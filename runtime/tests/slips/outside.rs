//! Mistakes in plain method calls, where no macro can help. Each gives one error, whatever follows it.

use crate::calls::{PRELUDE, available};
use crate::{MOST_LINES, compiler, table};

const PARAMETERS: &str = "x: &Tensor![B, T, D], ids: &Tensor![B, T; i64], seen: &Tensor![B, T; bool], \
    filters: &Tensor![Out, D, K], losses: Vec<f32>, steps: &[usize]";

/// The body of a function, and some words of its error.
const MISTAKES: &[(&str, &str)] = &[
    ("let y = ids.exp().ln().mean(T);", "not `i64`"),
    ("let y = (x & x).sum(T);", " & &"),
    ("let y = (x << 1).sum(T);", " << "),
    ("let y = x.nan_to_num_with(0, 1, -1).sum(T);", "cannot meet"),
    ("let y: Tensor![B, T] = ids.softmax(T).sqrt() * 0.5;", "not `i64`"),
    ("let y = seen.abs().square().sum(T);", "`bool` elements have no arithmetic"),
    ("fn f<E: Element>(x: &Tensor![T; E]) { x.tanh().exp().mean(T); }", "not `E`"),
    ("let y: Tensor![B, T] = x.take(ids);", "takes 2 arguments"),
    ("let y = x.take(ids).relu().sum(T);", "takes 2 arguments"),
    ("let y = x.scatter_add(ids, x).relu();", "takes 3 arguments"),
    ("let y = x.swap(0, 1).relu();", "axis name"),
    ("let y = x.rename(1, 2).relu();", "axis name"),
    ("let y = x.split(2, (2, 3)).relu();", "axis name"),
    ("let y = x.top_k(1, 5).0.relu();", "axis name"),
    ("let y = x.causal_attention(x, x, 2, 1, 1).relu();", "axis name"),
    ("let y = stack(&losses, T).mean(T);", "`Tensor::from_slice"),
    ("let y = stack(losses, T).mean(T);", "`Tensor::from_slice"),
    ("let y = concat(steps, T).relu();", "`Tensor::from_slice"),
    ("let y = stack([1.0, 2.0], T).relu();", "`Tensor::from_slice"),
    ("let y = x.conv(filters, (D, T), Conv::new().stride(2)).relu();", "`.stride::<2>()`"),
    ("let y = x.conv(filters, (D, T), Conv::new().padding(1)).relu();", "`.padding::<2>()`"),
    ("let y = x.conv(filters, (D, T), Conv::new().dilation(2)).relu();", "`.dilation::<2>()`"),
    ("let y = x.max_pool(T, Pool::size(2)).relu();", "`Pool::size::<2>()`"),
    ("let y = x.max_pool(T, Pool::size::<3>().stride(2)).relu();", "`.stride::<2>()`"),
];

/// Each operation that refuses some elements, on those, and then a step that refuses them too.
fn on_wrong_elements() -> impl Iterator<Item = (String, &'static str)> {
    let mut names: Vec<_> = available().filter_map(|(call, _)| Some(call.split_once('(')?.0)).collect();
    names.extend([
        "mse",
        "huber_each",
        "bce_with_logits",
        "mean_all",
        "sum_all",
        "remainder",
        "zip_elements",
    ]);
    names.sort_unstable();
    names.dedup();
    // A loss of labels checks its axis first, in case the two tensors have changed places.
    names.into_iter().filter(|name| !name.starts_with("cross_entropy")).filter_map(|name| {
        let arguments = vec!["T"; table::method(name)?.1.len()].join(", ");
        let refused = table::needs_floats(name) || table::needs_numbers(name);
        refused.then(|| (format!("let y = seen.{name}({arguments}).exp().sum(B);"), "`bool`"))
    })
}

#[test]
fn each_mistake_outside_the_macro_gives_one_error() {
    let cases = MISTAKES.iter().map(|&(body, words)| (body.to_owned(), words)).chain(on_wrong_elements());
    let cases: Vec<_> = cases.collect();
    let functions =
        cases.iter().enumerate().map(|(at, (body, _))| format!("fn f{at}({PARAMETERS}) {{ {body} }}"));
    let source: Vec<_> = PRELUDE.lines().map(String::from).chain(functions).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = String::new();
    for ((body, words), line) in cases.iter().zip(PRELUDE.lines().count() + 1..) {
        let texts: Vec<_> = errors.remove(&line).into_iter().flatten().map(|error| error.text).collect();
        if !matches!(&texts[..], [text] if text.contains(words) && text.lines().count() <= MOST_LINES) {
            report.push_str(&format!(
                "`{body}` should give one short error with {words}:\n{}\n",
                texts.concat()
            ));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| error.text));
    assert!(report.is_empty(), "{report}");
}
