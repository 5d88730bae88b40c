//! Cuts across the parts of an axis that is declared as a product.
//!
//! Such an axis is a row of blocks, one for each position of its first part. A piece that keeps its name is split by the
//! same parts later, so it must be made of whole blocks, and the first part must be free to change its size.
//!
//! Batches are cut from such an axis with no regard to its parts. They are a mistake only once one of them is split.

use super::FindingKind;
use super::facts::Origin;
use super::session::{Session, Timed, with};
use crate::named::Sizes;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::Dims;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Products {
    /// What is known of each product, at each of the sizes that it has had.
    known: Vec<(AxisInfo, usize, Product)>,
    slices: BTreeSet<Slice>,
    /// The slices that cut across parts.
    suspects: Vec<(Slice, Timed)>,
}

/// A range of the product that has this name and size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slice {
    of: (&'static str, usize),
    start: usize,
    end: usize,
}

#[derive(Clone)]
enum Product {
    /// The sizes of its parts, and the cut that made it, if one did.
    Known(Dims, Option<Origin>),
    /// A cut at these places made it, from a product whose parts had sizes that nothing told.
    Cut(Origin, Vec<usize>),
    /// A slice across the parts made it, which this describes.
    Batch(Origin, String),
}

impl Products {
    /// A slice that starts where another ends, or ends where another starts, is one of a row of batches.
    pub fn findings(&self) -> impl Iterator<Item = &Timed> {
        let starts = BTreeSet::from_iter(self.slices.iter().map(|slice| (slice.of, slice.start)));
        let ends = BTreeSet::from_iter(self.slices.iter().map(|slice| (slice.of, slice.end)));
        let is_alone =
            move |it: &Slice| !ends.contains(&(it.of, it.start)) && !starts.contains(&(it.of, it.end));
        self.suspects.iter().filter(move |(slice, _)| is_alone(slice)).map(|(_, finding)| finding)
    }

    /// Whether pieces of these lengths, which add up to `len`, put a row of batches together again.
    fn were_sliced(&self, axis: AxisInfo, len: usize, lens: &[usize]) -> bool {
        let mut end = 0usize;
        lens.iter().all(|&piece| {
            let start = end;
            end = end.saturating_add(piece);
            self.slices.contains(&Slice { of: (axis.name, len), start, end })
        })
    }

    fn seen(&self, axis: AxisInfo, len: usize) -> Option<&Product> {
        self.known.iter().find(|seen| (seen.0, seen.1) == (axis, len)).map(|(.., product)| product)
    }

    fn note(&mut self, axis: AxisInfo, len: usize, product: Product) {
        self.known.retain(|seen| (seen.0, seen.1) != (axis, len));
        self.known.push((axis, len, product));
    }

    /// The sizes of the parts, if their declarations or an earlier operation tell them.
    fn parts(&self, axis: AxisInfo, len: usize) -> Option<Dims> {
        if axis.factors.iter().filter(|part| part.fixed.is_none()).count() > 1 {
            let &Product::Known(parts, _) = self.seen(axis, len)? else { return None };
            return Some(parts);
        }
        let fixed = axis.factors.iter().filter_map(|part| part.fixed).try_fold(1, usize::checked_mul)?;
        let rest = len.checked_div(fixed).filter(|rest| rest * fixed == len)?;
        Some(axis.factors.iter().map(|part| part.fixed.unwrap_or(rest)).collect())
    }
}

/// Notes the sizes of the parts from which a product was made.
pub(crate) fn merges(axis: AxisInfo, len: usize, parts: impl Iterator<Item = usize>) {
    with(|session, _| session.products.note(axis, len, Product::Known(parts.collect(), None)));
}

/// Notes a split, which shows along which part an earlier cut was meant to be.
pub(crate) fn splits(axis: AxisInfo, len: usize, parts: impl Iterator<Item = usize>) {
    with(|session, _| {
        let parts: Dims = parts.collect();
        let (split, block) = (Sizes { axes: axis.factors, dims: &parts }, parts[1..].iter().product());
        match session.products.seen(axis, len).cloned() {
            Some(Product::Known(made, Some(cut))) if made != parts => {
                let made = Sizes { axes: axis.factors, dims: &made };
                report(session, cut, axis, format!("it gives {made}, which is later split as {split}"));
            }
            Some(Product::Cut(cut, places)) if !places.iter().all(|place| place.is_multiple_of(block)) => {
                report(
                    session,
                    cut,
                    axis,
                    format!("its result is later split as {split}, and its operand cannot be"),
                );
            }
            Some(Product::Batch(cut, how)) => {
                report(session, cut, axis, format!("{how}, which is later split as {split}"));
            }
            Some(Product::Known(..)) => {}
            _ => session.products.note(axis, len, Product::Known(parts, None)),
        }
    });
}

#[track_caller]
pub(crate) fn slices(op: &'static str, axis: AxisInfo, len: usize, range: Range<usize>) {
    with(|session, line| {
        if axis.factors.is_empty() || range.is_empty() || range.len() == len {
            return;
        }
        let (cut, keeps_name) = (Origin { op, line }, op == "slice");
        let slice = Slice { of: (axis.name, len), start: range.start, end: range.end };
        session.products.slices.insert(slice);
        let Some(parts) = session.products.parts(axis, len) else {
            if keeps_name {
                session.products.note(axis, range.len(), Product::Cut(cut, vec![range.start, len]));
            }
            return;
        };
        let block = |part: usize| parts[part..].iter().product::<usize>();
        // Some neighbouring positions of one part, at one position of those before it, with all of those after it.
        let is_range_of = |part: usize| {
            range.start.is_multiple_of(block(part + 1))
                && range.end.is_multiple_of(block(part + 1))
                && range.start / block(part) == (range.end - 1) / block(part)
        };
        if keeps_name && is_range_of(0) && axis.factors[0].fixed.is_none() {
            session.products.note(axis, range.len(), Product::Known(resized(parts, range.len()), Some(cut)));
        } else if keeps_name || !(0..parts.len() - 1).any(is_range_of) {
            let how = format!("it takes {range:?} of {}", Sizes { axes: axis.factors, dims: &parts });
            // An audit of one step sees just one of many batches.
            let is_one_of_many = axis.fixed.is_none()
                && range.start.is_multiple_of(range.len())
                && range.len() < len.div_ceil(2);
            if !is_one_of_many {
                let finding = session.suspect(FindingKind::CutAcrossParts, line, message(cut, axis, &how));
                session.products.suspects.push((slice, finding));
            }
            if keeps_name && !matches!(session.products.seen(axis, range.len()), Some(Product::Known(..))) {
                session.products.note(axis, range.len(), Product::Batch(cut, how));
            }
        }
    });
}

/// Notes that pieces of these lengths are put end to end along an axis.
#[track_caller]
pub(crate) fn concatenates(op: &'static str, axis: AxisInfo, lens: impl IntoIterator<Item = usize>) {
    with(|session, line| {
        let lens = Vec::from_iter(lens.into_iter().filter(|&len| len > 0));
        // The result of `join` is another axis.
        if axis.factors.is_empty() || lens.len() < 2 || op == "join" {
            return;
        }
        let (cut, len) = (Origin { op, line }, lens.iter().fold(0usize, |sum, &len| sum.saturating_add(len)));
        if session.products.were_sliced(axis, len, &lens) {
            return;
        }
        let known = Vec::from_iter(lens.iter().filter_map(|&len| session.products.parts(axis, len)));
        let Some(&parts) = known.first() else {
            return session.products.note(axis, len, Product::Cut(cut, lens));
        };
        let block = parts[1..].iter().product();
        if axis.factors[0].fixed.is_none()
            && known.iter().all(|other| other[1..] == parts[1..])
            && lens.iter().all(|len| len.is_multiple_of(block))
        {
            session.products.note(axis, len, Product::Known(resized(parts, len), Some(cut)));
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
    session.find(FindingKind::CutAcrossParts, cut.line, message(cut, axis, &how));
}

fn message(cut: Origin, axis: AxisInfo, how: &str) -> String {
    let parts = Vec::from_iter(axis.factors.iter().map(ToString::to_string)).join(" * ");
    format!(
        "`{op}` cuts across the parts of `{axis} = {parts}`: {how}; `split` the axis first and `{op}` along one part, or, \
         if its parts no longer matter, `rename` it to an axis that is not a product",
        op = cut.op
    )
}
