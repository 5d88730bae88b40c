//! Assertions about a function, which they test by changing its input and watching its result.

mod outputs;
mod padding;
mod probes;
mod rounding;
mod search;
mod splits;

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::{Has, Without};
use crate::{AxisName, Shape, Tensor};
use outputs::{Output, Outputs, OutputsAlong};
use search::Search;
use splits::Rule;

/// Asserts that `f` treats each position of an axis by itself, as a model should treat the samples of a batch.
///
/// It calls `f` many times, with other values at some positions of `x`, and fails if the result changes at another
/// position. No gradient is involved, so `x` may hold token ids or a mask. `f` returns a tensor or a tuple of them,
/// each of which has the axis, and any other axes and element type.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B = 3, D = 4 }
/// let x = randn((B, D), &mut seeded(0));
/// assert_independent(|x| x.softmax(D), &x, B);
/// ```
///
/// ```should_panic
/// # use shapewise::prelude::*;
/// # axes! { B = 3, D = 4 }
/// # let x = randn((B, D), &mut seeded(0));
/// // `f` mixes positions of `B`: a change to the input at [B=2] moved the result at [B=0, D=1] ..
/// assert_independent(|x| tensor!(x - x.mean(B)), &x, B);
/// ```
///
/// # Panics
///
/// With the two positions between which something leaked. Also if the check could tell nothing: the axis has fewer than
/// two positions or another size in the result, `f` is not deterministic, or its result does not depend on its argument.
#[track_caller]
pub fn assert_independent<S, E, D, A, Name, Y, I, J>(
    mut f: impl FnMut(&Tensor<S, E, D>) -> Y,
    x: &Tensor<S, E, D>,
    axis: A,
) where
    A: AxisName<NamedAxis = Name>,
    S: Shape + Has<Name, I>,
    Y: OutputsAlong<Name, I, J>,
{
    let mut f = |x| f(&Tensor::from_raw(x)).read();
    along(x.named("assert_independent"), Axes::of(axis), Rule::Independent, &mut f);
}

/// Asserts that `f` never looks ahead: its result at one position of an axis depends on no later position of `x`.
///
/// It works as [`assert_independent`] does.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T = 5, D = 4 }
/// let x = randn((T, D), &mut seeded(0));
/// assert_causal(|x| x.cumsum(T), &x, T);
/// ```
///
/// ```should_panic
/// # use shapewise::prelude::*;
/// # axes! { T = 5, D = 4 }
/// # let x = randn((T, D), &mut seeded(0));
/// // `f` looks ahead along `T`: a change to the input at [T=1] moved the result at [T=0, D=2] ..
/// assert_causal(|x| x.roll(T, -1), &x, T);
/// ```
///
/// # Panics
///
/// As [`assert_independent`].
#[track_caller]
pub fn assert_causal<S, E, D, A, Name, Y, I, J>(
    mut f: impl FnMut(&Tensor<S, E, D>) -> Y,
    x: &Tensor<S, E, D>,
    axis: A,
) where
    A: AxisName<NamedAxis = Name>,
    S: Shape + Has<Name, I>,
    Y: OutputsAlong<Name, I, J>,
{
    let mut f = |x| f(&Tensor::from_raw(x)).read();
    along(x.named("assert_causal"), Axes::of(axis), Rule::Causal, &mut f);
}

/// Asserts that padding along an axis has no effect on `f(x, mask)`. The mask is `true` at the real positions.
///
/// It changes what the padding holds, as [`assert_independent`] changes a sample. If the axis has no fixed size, it also
/// adds more padding, which finds a mean that counts it. The result need not have the axis. Where it does, it may hold
/// anything at the padded positions.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T }
/// fn pool(x: &Tensor![B, T], mask: &Tensor![B, T; bool]) -> Tensor![B] {
///     tensor!(mask.if_else(x, 0.0).sum(T) / mask.cast::<f32>().sum(T))
/// }
/// let x = tensor!([B, T] = [[1.0, 2.0, 3.0], [4.0, 0.0, 0.0]]);
/// let mask = tensor!([B, T; bool] = [[true, true, true], [true, false, false]]);
/// assert_ignores_padding(pool, &x, &mask, T);
/// ```
///
/// # Panics
///
/// With the padded position that has an effect, and where it shows. Also if the check could tell nothing: the mask
/// is all `true` or all `false`, `f` is not deterministic, or its result does not depend on `x`.
#[track_caller]
pub fn assert_ignores_padding<S, E, D, R, G, A, Name, Y, I, J>(
    mut f: impl FnMut(&Tensor<S, E, D>, &Tensor<R, bool, G>) -> Y,
    x: &Tensor<S, E, D>,
    mask: &Tensor<R, bool, G>,
    axis: A,
) where
    A: AxisName<NamedAxis = Name>,
    R: Shape + Has<Name, I>,
    S: Shape + MaskedBy<R, I, J>,
    Y: Outputs,
{
    let x = x.named("assert_ignores_padding");
    let mut f = |x, mask| f(&Tensor::from_raw(x), &Tensor::from_raw(mask)).read();
    padding::check(x, mask.named(x.op), Axes::of(axis), &mut f);
}

#[diagnostic::on_unimplemented(
    message = "the mask has axes `{Mask}`, but the input has `{Self}`",
    label = "a padding mask has only axes of the input",
    note = "`rename` the mask's axes to the input's; a mask for attention can be made from it inside the function",
    note = "error index: checked-function"
)]
pub trait MaskedBy<Mask, Checked, I> {}
#[diagnostic::do_not_recommend]
impl<S, Mask, Checked, I> MaskedBy<Mask, Checked, I> for S where After<Checked, S>: Without<Mask, I> {}

/// The function under test, with its types erased.
type Function<'a> = &'a mut dyn FnMut(Raw) -> Vec<Output>;

#[track_caller]
fn along(x: Named<'_>, axis: Axes, rule: Rule, f: Function<'_>) {
    let at = x.position(axis);
    let (name, len) = (x.axes[at], x.raw.dims()[at]);
    if len < 2 {
        x.fail(format_args!(
            "axis `{name}` has size {len} in {}, so nothing could leak along it; give it at least 2 positions",
            x.sizes()
        ));
    }
    let mut search = Search::new(x, axis.names, f);
    if let Some(other) = search.outputs().iter().find(|output| output.len(name) != Some(len)) {
        x.fail(format_args!(
            "`f` takes {} and gives {}, so the positions of `{name}` do not correspond; `slice` or `pad` its result",
            x.sizes(),
            other.sizes()
        ));
    }
    let Some(leak) = search.run(rule.splits(len, search.element_count())) else { return };
    match rule {
        Rule::Independent => x.fail(format_args!(
            "`f` mixes positions of `{name}`: {leak}\n  look for a reduction, a softmax, a norm or a shift along `{name}`"
        )),
        Rule::Causal => x.fail(format_args!(
            "`f` looks ahead along `{name}`: {leak}\n  look for a mask that is missing or transposed, and for a \
             reduction, a norm or a convolution along `{name}`"
        )),
    }
}
