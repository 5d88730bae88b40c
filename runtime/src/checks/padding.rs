//! Padding can act through what it holds, and through how much of it there is.

use super::outputs::{Output, Watch, elements, project};
use super::rounding::{distance, epsilon, size};
use super::search::Search;
use super::splits::Split;
use crate::autograd::{Raw, wide};
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, Scalar};
use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A function of an input and its mask.
type Masked<'a> = &'a mut dyn FnMut(Raw, Raw) -> Vec<Output>;

#[track_caller]
pub(super) fn check(x: Named<'_>, mask: Named<'_>, axis: Axes, f: Masked<'_>) {
    let name = x.axes[x.position(axis)];
    if let Some(clash) = x.sizes().clash(mask.sizes(), AxisSet::EMPTY) {
        x.fail(clash);
    }
    let is_padding = Vec::from_iter(mask.check(elements(mask.raw)).iter().map(|&is_real| is_real == 0.0));
    if !(is_padding.contains(&true) && is_padding.contains(&false)) {
        x.fail(format_args!(
            "the mask {} must be `true` at some real positions and `false` at some padded ones, or nothing could be \
             checked",
            mask.sizes()
        ));
    }
    let split = Split { changed: is_padding.clone(), is_thorough: true };
    if let Some(leak) = Search::new(x, mask.axes, &mut |x| f(x, mask.raw.clone())).run(iter::once(split)) {
        x.fail(format_args!(
            "`f` reads the padding along `{name}`: {leak}\n  mask each reduction and attention along `{name}`; the mask \
             is `true` at the real positions"
        ));
    }
    if name.fixed.is_none() {
        check_amount(x, mask, name, &is_padding, f);
    }
}

/// Adds padding on the side that has some, and compares the results at the real positions.
#[track_caller]
fn check_amount(x: Named<'_>, mask: Named<'_>, axis: AxisInfo, is_padding: &[bool], f: Masked<'_>) {
    let len = x.raw.dims()[x.sizes().at(axis)];
    let index = project(mask.sizes(), &[axis], &[len]);
    let is_padded_at = |end| index.iter().zip(is_padding).any(|(&at, &is_padding)| at == end && is_padding);
    let is_in_front = is_padded_at(0) && !is_padded_at(len - 1);
    let before = f(x.raw.clone(), mask.raw.clone());

    // A function may have a longest input, as with a table of positions.
    for more in [len, 1] {
        let front = if is_in_front { more } else { 0 };
        let padded = |tensor: Named<'_>| {
            tensor.raw.pad(&[(tensor.sizes().at(axis), front, more - front)], Scalar::Int(0))
        };
        let (longer, longer_mask) = (x.check(padded(x)), mask.check(padded(mask)));
        let Ok(after) = catch_unwind(AssertUnwindSafe(|| f(longer, longer_mask))) else { continue };
        for (which, (a, b)) in before.iter().zip(&after).enumerate() {
            let Some(partners) = partners(a, b, axis, front, more) else { continue };
            // Sums of another length round differently.
            let allowed = 4.0 * epsilon(a.dtype) + epsilon(wide(a.dtype)).sqrt();
            let watch = Watch::new(a, mask.sizes());
            for element in watch.elements(is_padding) {
                let (old, new) = (a.values[element], b.values[partners[element]]);
                if new.is_finite() && distance(old, new) > allowed * size(old, watch.typical) {
                    x.fail(format_args!(
                        "`f` depends on how much padding there is: making `{axis}` {} long and not {len} moved {} from {} \
                         to {}\n  count the real positions with the mask, where a mean or `len({axis})` counts them all",
                        len + more,
                        a.name(which, before.len(), element),
                        a.show(old),
                        a.show(new)
                    ));
                }
            }
        }
        return;
    }
}

/// For each element of `short`, the one in `long` that stands for the same, unless their sizes leave that open.
fn partners(short: &Output, long: &Output, axis: AxisInfo, front: usize, more: usize) -> Option<Vec<usize>> {
    let grows = |own: AxisInfo| if own == axis { more } else { 0 };
    if short.sizes().iter().any(|(own, len)| long.len(own) != Some(len + grows(own))) {
        return None;
    }
    let shift = long.sizes().find(axis).map_or(0, |at| front * long.dims[at + 1..].iter().product::<usize>());
    Some(project(short.sizes(), long.axes, &long.dims).into_iter().map(|at| at + shift).collect())
}
