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
    let is_padding = padded_positions(mask);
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
    if name.fixed.is_some() {
        return;
    }
    let len = x.raw.dims()[x.sizes().at(name)];
    let mut has_padding = vec![false; len];
    for (at, is_padding) in project(mask.sizes(), &[name], &[len]).into_iter().zip(&is_padding) {
        has_padding[at] |= is_padding;
    }
    let is_in_front = has_padding[0] && !has_padding[len - 1];
    check_amount(x, mask, name, is_in_front, f);

    // Some padding can have an effect that more does not add to, as a zero has in a maximum. So also start from none,
    // unless the function finds the real positions in another way than by this mask.
    let Some(start) = has_padding.iter().position(|&has| !has) else { return };
    let count = has_padding[start..].iter().take_while(|&&has| !has).count();
    if !uses_mask(x, mask, f) {
        return;
    }
    // Beside a single position, padding weighs the most.
    for count in [count, 1] {
        let [real, all_true] = [x, mask].map(|it| it.raw.slice(it.sizes().at(name), start, count, 1));
        check_amount(Named { raw: &real, ..x }, Named { raw: &all_true, ..mask }, name, is_in_front, f);
    }
}

#[track_caller]
fn padded_positions(mask: Named<'_>) -> Vec<bool> {
    Vec::from_iter(mask.check(elements(mask.raw)).iter().map(|&is_real| is_real == 0.0))
}

/// The result, unless the function refuses a made-up input.
fn try_call(f: Masked<'_>, x: Raw, mask: Raw) -> Option<Vec<Output>> {
    catch_unwind(AssertUnwindSafe(|| f(x, mask))).ok()
}

#[track_caller]
fn uses_mask(x: Named<'_>, mask: Named<'_>, f: Masked<'_>) -> bool {
    let all_true = mask.check(mask.raw.outline().full(1.0));
    let [given, unmasked] = [mask.raw.clone(), all_true].map(|mask| try_call(f, x.raw.clone(), mask));
    let mut pairs = given.iter().flatten().zip(unmasked.iter().flatten());
    pairs.any(|(a, b)| a.values.iter().zip(&b.values).any(|(&a, &b)| distance(a, b) > 0.0))
}

/// Adds padding on one side, and compares the results at the real positions.
#[track_caller]
fn check_amount(x: Named<'_>, mask: Named<'_>, axis: AxisInfo, is_in_front: bool, f: Masked<'_>) {
    let len = x.raw.dims()[x.sizes().at(axis)];
    let is_padding = padded_positions(mask);
    let Some(before) = try_call(f, x.raw.clone(), mask.raw.clone()) else { return };

    // A function may have a longest input, as with a table of positions.
    for more in [len, 1] {
        let front = if is_in_front { more } else { 0 };
        let padded = |tensor: Named<'_>| {
            tensor.raw.pad(&[(tensor.sizes().at(axis), front, more - front)], Scalar::Int(0))
        };
        let (longer, longer_mask) = (x.check(padded(x)), mask.check(padded(mask)));
        let Some(after) = try_call(f, longer, longer_mask) else { continue };
        for (which, (a, b)) in before.iter().zip(&after).enumerate() {
            let Some(partners) = partners(a, b, axis, front, more) else { continue };
            // Sums of another length round differently.
            let allowed = 4.0 * epsilon(a.dtype) + epsilon(wide(a.dtype)).sqrt();
            let watch = Watch::new(a, mask.sizes());
            for element in watch.elements(&is_padding) {
                let (old, new) = (a.values[element], b.values[partners[element]]);
                if old.is_finite()
                    && new.is_finite()
                    && distance(old, new) > allowed * size(old, watch.typical)
                {
                    x.fail(format_args!(
                        "`f` depends on how much padding there is: making `{axis}` {} long and not {len} moved {} from {} \
                         to {}\n  count the real positions with the mask, where a mean or `len({axis})` counts them all; \
                         before a maximum or a softmax, padding must be `-inf` and not 0",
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
