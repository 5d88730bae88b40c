//! Matches the axes of a stored tensor to the ones that a program asks for.

use super::origin::Parsed;
use crate::shape::axis::{Axes, AxisInfo};

/// An axis that a program asks for: its name, and its size if that is known.
#[derive(Clone, Debug)]
pub(crate) struct WantedAxis {
    pub name: String,
    pub size: Option<usize>,
}

impl WantedAxis {
    pub fn declared(axes: &[AxisInfo]) -> Vec<Self> {
        axes.iter().map(|axis| Self { name: axis.unsharded().to_string(), size: axis.fixed }).collect()
    }

    pub fn given(axes: Axes) -> Vec<Self> {
        axes.wholes().map(|(axis, size)| Self { name: axis.unsharded().to_string(), size }).collect()
    }
}

/// What to do about a file whose axis has another name.
pub(super) const RENAME: &str = "load it under its own names and `rename`, or use `forget_names`";

/// For each wanted axis, the stored axis that serves: by name if the file records names, else by position.
///
/// `advice` ends the message about a name that is missing.
pub(crate) fn axis_order(
    sizes: &[usize],
    names: Option<&[String]>,
    wanted: &[WantedAxis],
    advice: &str,
) -> Parsed<Vec<usize>> {
    let refuse = |reason: String| {
        let expected = list(wanted.iter().map(|axis| (Some(&*axis.name), axis.size)));
        Err(format!("expected {expected}, found {}: {reason}", describe(sizes, names)))
    };
    if sizes.len() != wanted.len() {
        return refuse(format!("its rank is {}, not {}", sizes.len(), wanted.len()));
    }
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    if let Some(names) = names.filter(|names| !names.iter().eq(wanted.iter().map(|axis| &axis.name))) {
        for (i, WantedAxis { name, .. }) in wanted.iter().enumerate() {
            match names.iter().position(|stored| stored == name) {
                // Axes of different modules can share a name, and then only their order tells them apart.
                Some(at) if order[..i].contains(&at) => {
                    return refuse(format!("two axes are called `{name}`, so they cannot be reordered"));
                }
                Some(at) => order[i] = at,
                None => {
                    return refuse(format!("it has no axis `{name}`; {advice}"));
                }
            }
        }
    }
    for (axis, &at) in wanted.iter().zip(&order) {
        if let Some(size) = axis.size.filter(|&size| size != sizes[at]) {
            return refuse(format!("the size of `{}` is {}, not {size}", axis.name, sizes[at]));
        }
    }
    for (i, axis) in wanted.iter().enumerate() {
        let clashes =
            |&j: &usize| are_twins(&axis.name, &wanted[j].name) && sizes[order[i]] != sizes[order[j]];
        if let Some(j) = (0..i).find(clashes) {
            return refuse(format!("`{}` and `{}` must have one size", wanted[j].name, axis.name));
        }
    }
    Ok(order)
}

fn are_twins(a: &str, b: &str) -> bool {
    let [first, second] = [a, b].map(|name| name.trim_start_matches("Twin<").trim_end_matches('>'));
    a != b && first == second
}

/// `[B=32, D=768]`, or `[32, 768]` if the axes have no names.
pub(super) fn describe(sizes: &[usize], names: Option<&[String]>) -> String {
    list(sizes.iter().enumerate().map(|(i, &size)| (names.map(|names| &*names[i]), Some(size))))
}

fn list<'a>(axes: impl Iterator<Item = (Option<&'a str>, Option<usize>)>) -> String {
    let axis = |(name, size): (Option<&str>, Option<usize>)| {
        let parts = [name.map(|name| name.escape_debug().to_string()), size.map(|size| size.to_string())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("=")
    };
    format!("[{}]", axes.map(axis).collect::<Vec<_>>().join(", "))
}
