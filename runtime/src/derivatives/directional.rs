//! The derivative of a function along one direction, forwards or backwards.

use super::passed;
use super::tensors::{Erased, Inputs, Tensors, call, check_directions, raws, shown, typed};
use crate::autograd::{Path, Raw, Recording};

/// Calls `f` at `x`, and gives its result with the rate at which that changes as `x` moves along `direction`.
///
/// This is the product of the Jacobian with a vector, in one forward pass. `x` is `&x` or a tuple such as `(&x, &y)`,
/// and need not be marked. `f` may give a tuple too. Both results are in the graph if `f`, `x` or `direction` brings
/// in a tracked tensor.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Xy = 2 }
/// let (place, velocity) = (tensor!([Xy] = [3.0, 4.0]), tensor!([Xy] = [5.0, 0.0]));
/// let (distance, rate) = jvp(|place| place.norm(Xy), &place, &velocity);
/// assert_eq!(distance.item(), 5.0);
/// assert_close!(rate, tensor!([] = 3.0));
/// ```
///
/// # Panics
///
/// If a direction's run-time sizes or device are not its input's.
#[doc(alias = "forward_ad", alias = "pushforward")]
#[track_caller]
pub fn jvp<X, T, Y, F>(f: F, x: X, direction: T::Borrowed<'_>) -> (Y, Y)
where
    X: Inputs<Gradients = T>,
    T: Tensors,
    F: FnOnce(T::Borrowed<'_>) -> Y,
    Y: Tensors,
{
    let (x, direction) = (Erased::all(&x), Erased::all(&direction));
    check_directions("jvp", &x, &direction);
    let (call, y) = recorded("jvp", f, &x);
    let (results, tangents) = derive("jvp", &call, &direction, Recording::push);
    (typed(results), shown("jvp", tangents, &y))
}

/// Calls `f` at `x`, and gives its result with the gradient of `(f(x) * weights).sum_all()` by `x`.
///
/// This is the product of a vector with the Jacobian, in one backward pass. It takes what [`jvp`] takes, but
/// `weights` has the type of the result.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T = 3 }
/// let (x, weights) = (tensor!([T] = [1.0, 2.0, 3.0]), tensor!([T] = [0.0, 1.0, 10.0]));
/// let (totals, gradient) = vjp(|x| x.cumsum(T), &x, &weights);
/// assert_eq!((totals.to_vec(), gradient.to_vec()), (vec![1.0, 3.0, 6.0], vec![11.0, 11.0, 10.0]));
/// ```
///
/// # Panics
///
/// If the run-time sizes or the device of the weights are not the result's.
#[doc(alias = "pullback")]
#[track_caller]
pub fn vjp<X, T, Y, F>(f: F, x: X, weights: Y::Borrowed<'_>) -> (Y, T)
where
    X: Inputs<Gradients = T>,
    T: Tensors,
    F: FnOnce(T::Borrowed<'_>) -> Y,
    Y: Tensors,
{
    let (x, weights) = (Erased::all(&x), Erased::all(&weights));
    let (call, y) = recorded("vjp", f, &x);
    check_directions("vjp", &y, &weights);
    let (results, gradients) = derive("vjp", &call, &weights, Recording::pull);
    (typed(results), shown("vjp", gradients, &x))
}

/// Records one call of `f`, and gives its results beside it.
#[track_caller]
pub(super) fn recorded<T: Tensors, Y: Tensors>(
    op: &str,
    f: impl FnOnce(T::Borrowed<'_>) -> Y,
    x: &[Erased],
) -> (Recording, Vec<Erased>) {
    let mut results = Vec::new();
    let run = |x: &[Raw]| {
        results = Erased::all(&call::<T, Y>(f, x).borrowed());
        Ok(raws(&results))
    };
    (passed(op, Recording::new(&raws(x), run)), results)
}

/// The call's results, and what one pass gives.
#[track_caller]
fn derive(
    op: &str,
    call: &Recording,
    seeds: &[Erased],
    pass: fn(&Recording, &Path, &[Raw]) -> shapewise_kernels::Result<Vec<Raw>>,
) -> (Vec<Raw>, Vec<Raw>) {
    let (path, seeds) = (passed(op, call.path()), raws(seeds));
    let results = call.leaving(&path, &[], || call.results.iter().map(Raw::unchanged).collect());
    let derivatives = call.leaving(&path, &seeds, || {
        Ok(pass(call, &path, &seeds)?.into_iter().map(|derivative| call.anchor(derivative)).collect())
    });
    (results, passed(op, derivatives))
}
