//! Makes the slips of a call by changing one marked axis at a time.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Slip {
    Missing,
    Repeated,
    Number,
}

struct Mark<'a> {
    span: Range<usize>,
    axis: &'a str,
    is_new: bool,
    is_mixed: bool,
}

impl Mark<'_> {
    /// Another axis, given with a size if this one is.
    fn renamed(&self, name: &str) -> String {
        let name = name.split("::").next().unwrap();
        format!("{name}{}", self.axis.find("::").map_or("", |at| &self.axis[at..]))
    }
}

fn marks(call: &str) -> Vec<Mark<'_>> {
    let opens = call.match_indices(['<', '{']).filter(|(at, _)| !call[..*at].ends_with("::"));
    opens
        .map(|(start, open)| {
            let end = start + call[start..].find(['>', '}']).unwrap();
            let axis = &call[start + 1..end];
            Mark {
                span: start..end + 1,
                axis: axis.trim_start_matches('!'),
                is_new: open == "{",
                is_mixed: axis.starts_with('!'),
            }
        })
        .collect()
}

fn spelled(call: &str, spell: impl Fn(usize, &Mark) -> String) -> String {
    let mut text = call.to_owned();
    for (at, mark) in marks(call).iter().enumerate().rev() {
        text.replace_range(mark.span.clone(), &spell(at, mark));
    }
    text
}

/// The call with `across` on each axis that it mixes, and then without it on one axis at a time, beside that axis.
pub fn with_independent_axes(call: &str) -> Vec<(Option<&str>, String)> {
    let without = |bare: usize| {
        spelled(
            call,
            |at, Mark { axis, is_mixed, .. }| {
                if *is_mixed && at != bare { format!("across({axis})") } else { axis.to_string() }
            },
        )
    };
    let mixed = marks(call).into_iter().enumerate().filter(|(_, mark)| mark.is_mixed);
    let slips = mixed.map(|(at, mark)| (Some(mark.axis), without(at)));
    [(None, without(usize::MAX))].into_iter().chain(slips).collect()
}

/// The right call, and then each of its slips.
pub fn variations(call: &str) -> Vec<(Option<Slip>, String)> {
    let marks = marks(call);
    let with = |changed: usize, axis: &str| {
        spelled(call, |at, mark| if at == changed { axis } else { mark.axis }.to_owned())
    };
    let mut all = vec![(None, with(usize::MAX, ""))];
    if marks.len() > 1 {
        all.push((Some(Slip::Number), spelled(call, |at, _| (at + 2).to_string())));
    }
    for (at, mark) in marks.iter().enumerate() {
        all.push((Some(Slip::Number), with(at, "0")));
        if !mark.is_new {
            all.push((Some(Slip::Missing), with(at, &mark.renamed("Absent"))));
        }
        // An axis is repeated by naming it twice, or by bringing in one that the tensor has already.
        let earlier = marks[..at].last().filter(|earlier| earlier.is_new == mark.is_new);
        let brings_in = mark.is_new && marks.iter().any(|other| !other.is_new && other.axis != "B");
        if let Some(axis) = earlier.map(|earlier| earlier.axis).or(brings_in.then_some("B")) {
            all.push((Some(Slip::Repeated), with(at, &mark.renamed(axis))));
        } else if mark.is_new && mark.axis.contains("::") {
            all.push((Some(Slip::Repeated), with(at, &mark.renamed("B"))));
        }
    }
    all
}

/// Whether a marked axis follows a call of `name`.
pub fn marks_argument_of(call: &str, name: &str) -> bool {
    call.match_indices(&format!("{name}(")).any(|(at, _)| {
        !call[..at].ends_with(|c: char| c == '_' || c.is_alphanumeric())
            && marks(call).iter().any(|mark| mark.span.start > at)
    })
}
