//! Cuts across the parts of an axis that is declared as a product.
//!
//! Such an axis is a row of blocks, one for each position of its first part. A piece that keeps its name is split by the
//! same parts later, so it must be made of whole blocks, and the first part must be free to change its size.

use super::FindingKind;
use super::facts::Origin;
use super::session::{Session, with};
use crate::named::Sizes;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::Dims;
use std::ops::Range;

/// The sizes of the parts that each product has had, the latest last.
#[derive(Default)]
pub(super) struct Products(Vec<Product>);

struct Product {
    axis: AxisInfo,
    len: usize,
    parts: Dims,
    /// The slice or concatenation that made it, if a `merge` did not.
    cut: Option<Origin>,
}

impl Products {
    fn seen(&self, axis: AxisInfo, len: usize) -> Option<&Product> {
        self.0.iter().find(|product| product.axis == axis && product.len == len)
    }

    fn note(&mut self, axis: AxisInfo, len: usize, parts: Dims, cut: Option<Origin>) {
        self.0.retain(|product| product.axis != axis || product.len != len);
        self.0.push(Product { axis, len, parts, cut });
    }

    /// The sizes of the parts, if their declarations or an earlier operation tell them.
    fn parts(&self, axis: AxisInfo, len: usize) -> Option<Dims> {
        if axis.factors.is_empty() || len == 0 {
            return None;
        }
        if axis.factors.iter().filter(|part| part.fixed.is_none()).count() > 1 {
            return Some(self.seen(axis, len)?.parts);
        }
        let fixed = axis.factors.iter().filter_map(|part| part.fixed).try_fold(1, usize::checked_mul)?;
        let rest = len.is_multiple_of(fixed).then(|| len / fixed)?;
        Some(axis.factors.iter().map(|part| part.fixed.unwrap_or(rest)).collect())
    }
}

/// Notes the sizes of the parts from which a product was made.
pub(crate) fn merges(axis: AxisInfo, len: usize, parts: impl Iterator<Item = usize>) {
    with(|session, _| session.products.note(axis, len, parts.collect(), None));
}

/// Notes a split, which shows along which part an earlier cut was meant to be.
pub(crate) fn splits(axis: AxisInfo, len: usize, parts: impl Iterator<Item = usize>) {
    with(|session, _| {
        let parts: Dims = parts.collect();
        match session.products.seen(axis, len) {
            Some(&Product { parts: made, cut: Some(cut), .. }) if made != parts => {
                let [made, split] = [&made, &parts].map(|dims| Sizes { axes: axis.factors, dims });
                report(session, cut, axis, format!("it gives {made}, which is later split as {split}"));
            }
            Some(_) => {}
            None => session.products.note(axis, len, parts, None),
        }
    });
}

#[track_caller]
pub(crate) fn slices(op: &'static str, axis: AxisInfo, len: usize, range: Range<usize>) {
    with(|session, line| {
        let Some(parts) =
            session.products.parts(axis, len).filter(|_| !range.is_empty() && range.len() < len)
        else {
            return;
        };
        let block = |part: usize| parts[part..].iter().product::<usize>();
        // Some neighbouring positions of one part, at one position of those before it, with all of those after it.
        let is_range_of = |part: usize| {
            range.start.is_multiple_of(block(part + 1))
                && range.end.is_multiple_of(block(part + 1))
                && range.start / block(part) == (range.end - 1) / block(part)
        };
        let cut = Origin { op, line };
        if op == "slice" && is_range_of(0) && axis.factors[0].fixed.is_none() {
            session.products.note(axis, range.len(), resized(parts, range.len()), Some(cut));
        } else if op == "slice" || !(0..parts.len() - 1).any(is_range_of) {
            let parts = Sizes { axes: axis.factors, dims: &parts };
            report(session, cut, axis, format!("it takes {range:?} of {parts}"));
        }
    });
}

/// Notes that pieces of these lengths are put end to end along an axis.
#[track_caller]
pub(crate) fn concatenates(op: &'static str, axis: AxisInfo, lens: impl IntoIterator<Item = usize>) {
    with(|session, line| {
        let lens = Vec::from_iter(lens.into_iter().filter(|&len| len > 0));
        let known = Vec::from_iter(lens.iter().filter_map(|&len| session.products.parts(axis, len)));
        // The result of `join` is another axis.
        let Some(&parts) = known.first().filter(|_| lens.len() > 1 && op != "join") else { return };
        let (cut, block) = (Origin { op, line }, parts[1..].iter().product::<usize>());
        if axis.factors[0].fixed.is_none()
            && known.iter().all(|other| other[1..] == parts[1..])
            && lens.iter().all(|len| len.is_multiple_of(block))
        {
            let len = lens.iter().fold(0usize, |sum, &len| sum.saturating_add(len));
            session.products.note(axis, len, resized(parts, len), Some(cut));
        } else {
            let parts = Sizes { axes: axis.factors, dims: &parts };
            report(
                session,
                cut,
                axis,
                format!("it puts lengths of {lens:?} end to end, one of which holds {parts}"),
            );
        }
    });
}

/// The parts of a product whose first part has changed, so that it has the size `len`.
fn resized(mut parts: Dims, len: usize) -> Dims {
    parts[0] = len / parts[1..].iter().product::<usize>();
    parts
}

fn report(session: &mut Session, cut: Origin, axis: AxisInfo, how: String) {
    let parts = Vec::from_iter(axis.factors.iter().map(ToString::to_string)).join(" * ");
    let message = format!(
        "`{op}` cuts across the parts of `{axis} = {parts}`: {how}; `split` the axis first and `{op}` along one part, or, \
         if its parts no longer matter, `rename` it to an axis that is not a product",
        op = cut.op
    );
    session.find(FindingKind::CutAcrossParts, cut.line, message);
}
