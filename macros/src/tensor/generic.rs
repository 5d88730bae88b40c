//! Tells a generic axis in capitals, such as `SEQ`, from a constant.
//!
//! The one is only a type and the other only a value, no stable construct takes both, and a macro cannot look a name
//! up. So it reads the bound in the source file.

use super::lower::bare;
use proc_macro2::Ident;
use syn::Expr;

/// Whether this is a name that an item around it bounds as an axis.
pub fn is_axis(expr: &Expr) -> bool {
    let Expr::Path(path) = bare(expr) else { return false };
    let name = path.path.get_ident().filter(|name| name.to_string().starts_with(char::is_uppercase));
    name.is_some_and(|name| source_before(name).is_some_and(|source| bounds(&source, &name.to_string())))
}

/// The source file, up to the name.
fn source_before(name: &Ident) -> Option<String> {
    let span = proc_macro::is_available().then(|| name.span().unwrap())?;
    let source = std::fs::read_to_string(span.local_file()?).ok()?;
    let mut lines = source.split_inclusive('\n');
    let mut before: String = lines.by_ref().take(span.line().checked_sub(1)?).collect();
    before.extend(lines.next()?.chars().take(span.column().checked_sub(1)?));
    Some(before)
}

/// Whether `source` ends inside an item that has `name: Axis` among its parameters, or in its where-clause.
fn bounds(source: &str, name: &str) -> bool {
    source.match_indices(name).any(|(at, _)| {
        let before = source[..at].trim_end();
        let Some(after) = source[at + name.len()..].trim_start().strip_prefix(':') else { return false };
        let bound = after.split([',', '{', ';', '(', '=']).next().unwrap_or_default();
        let is_axis =
            bound.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "Axis" | "FixedAxis"));
        (before.ends_with(['<', ',']) || before.ends_with("where")) && is_axis && stays_open(after)
    })
}

/// Whether the first pair of braces is still open at the end.
fn stays_open(source: &str) -> bool {
    let mut depth = 0;
    for brace in source.matches(['{', '}']) {
        depth += if brace == "{" { 1 } else { -1 };
        if depth <= 0 {
            return false;
        }
    }
    depth > 0
}

#[cfg(test)]
mod tests {
    use super::bounds;

    #[test]
    fn only_an_item_that_is_still_open_bounds_a_name() {
        for source in [
            "fn pool<SEQ: Axis>(x: &Tensor![B, SEQ]) { tensor!(x.mean(",
            "fn pool<N: Axis,\r\n SEQ : Resizable + shapewise::FixedAxis>() { if a { } tensor! { x.mean(",
            "impl<SEQ> Pool<SEQ> where SEQ: Axis { fn a() {} fn b() { x.mean(",
        ] {
            assert!(bounds(source, "SEQ"), "{source}");
        }
        for source in [
            "const SEQ: Time = Time; fn pool() { x.mean(",
            "fn other<SEQ: Axis>() {} fn pool() { x.mean(",
            "fn pool<MAX_SEQ: Axis, const SEQ: usize>() { v.swap(",
            "fn pool() { f(a, SEQ::AXIS); x.mean(",
        ] {
            assert!(!bounds(source, "SEQ"), "{source}");
        }
    }
}
