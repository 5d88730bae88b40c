//! Testing derivatives against finite differences.

use super::directional::recorded;
use super::guard::is_opaque;
use super::tensors::{Erased, Inputs, Tensors, call, raws, untyped};
use crate::autograd::{Raw, no_grad};
use crate::shape::axis::write_shape;
use crate::{Error, ErrorKind, Result};
use shapewise_kernels::{self as kernels, Array, DType};
use std::fmt;

/// The step of a finite difference, relative to the element if that is larger than 1.
const STEP: f64 = 1e-6;
/// How far a derivative may be from its finite difference, relative to that if it is larger than 1.
const TOLERANCE: f64 = 1e-5;

/// Compares the derivatives of `f` at `x` with finite differences, for each element of the result by each of `x`.
///
/// `x` is `&x` or a tuple such as `(&x, &y)`, of `f64` tensors. Keep them few, since `f` is called about four
/// times for each element. Keep them away from kinks and poles too, and of a size near 1: the step is 1e-6. Both the backward and the forward rules are checked. For second derivatives,
/// check a function that calls [`grad`](crate::Tensor::grad) or [`vjp`](crate::vjp).
///
/// ```
/// # use shapewise::prelude::*;
/// use shapewise::check_gradients;
/// axes! { N }
/// let x = tensor!([N; f64] = [0.5, 2.0]);
/// check_gradients(|x| x.softmax(N), &x)?;
///
/// let doubled = check_gradients(|x| x.sin().map_gradient(|grad| grad * 2.0), &x).unwrap_err();
/// assert!(doubled.to_string().contains("of the result at [N=0] by the input at [N=0] is 1.75517"));
/// # Ok::<(), shapewise::Error>(())
/// ```
///
/// # Errors
///
/// If a derivative differs by more than 1e-5, or that fraction of a larger one, or is missing. The message names the
/// first such pair of elements. A forward derivative may be missing, since not every rule gives one. It is also an
/// error if an input or a result does not hold `f64`.
#[doc(alias = "gradcheck")]
#[track_caller]
pub fn check_gradients<X, T, Y, F>(mut f: F, x: X) -> Result<()>
where
    X: Inputs<Gradients = T>,
    T: Tensors,
    F: FnMut(T::Borrowed<'_>) -> Y,
    Y: Tensors,
{
    let detached = |x: Erased| Erased { raw: x.raw.detach(), ..x };
    let x = Vec::from_iter(Erased::all(&x).into_iter().map(detached));
    let (_, y) = recorded::<T, Y>("check_gradients", &mut f, &x);
    for value in x.iter().chain(&y) {
        value.named("check_gradients").require_whole();
    }
    if let Some(narrow) = x.iter().chain(&y).find(|value| value.raw.dtype() != DType::F64) {
        let why = format!(
            "finite differences need `f64` elements, not `{}`; convert with `.cast::<f64>()`",
            narrow.raw.dtype()
        );
        return Err(Error::new(ErrorKind::ElementType, why));
    }
    let refused = |cause: kernels::Error| Error::new(ErrorKind::Gradient, cause.to_string());
    let (point, results) = (flat(&raws(&x)).map_err(refused)?, flat(&raws(&y)).map_err(refused)?.len());

    // Each call is traced anew, since a rule may run only once, and `f` may take a derivative itself.
    let mut differences = Vec::new();
    for input in 0..point.len() {
        let step = STEP * point[input].abs().max(1.0);
        let mut at = |offset: f64| {
            let mut moved = point.clone();
            moved[input] += offset;
            let moved = Vec::from_iter(shaped(&moved, &x)?.iter().map(Raw::variable));
            flat(&crate::enable_grad(|| untyped(&call::<T, Y>(&mut f, &moved))))
        };
        let (above, below) = (at(step).map_err(refused)?, at(-step).map_err(refused)?);
        differences.push(Vec::from_iter(
            above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * step)),
        ));
    }
    let compare = |way: &str, result: usize, input: usize, found: f64| {
        let wanted: f64 = differences[input].get(result).copied().unwrap_or(f64::NAN);
        if (found - wanted).abs() <= TOLERANCE * wanted.abs().max(1.0) {
            return Ok(());
        }
        let (of, by) = (element("result", &y, result), element("input", &x, input));
        let why = format!(
            "the {way} derivative of {of} by {by} is {found:.5}, but finite differences give {wanted:.5}"
        );
        Err(Error::new(ErrorKind::Gradient, why))
    };

    for result in 0..results {
        let (call, _) = recorded::<T, Y>("check_gradients", &mut f, &x);
        let row =
            no_grad(|| flat(&call.pull(&call.path()?, &unit(result, results, &y)?)?)).map_err(refused)?;
        row.into_iter()
            .enumerate()
            .try_for_each(|(input, found)| compare("backward", result, input, found))?;
    }
    for input in 0..point.len() {
        let (call, _) = recorded::<T, Y>("check_gradients", &mut f, &x);
        let column = match no_grad(|| flat(&call.push(&call.path()?, &unit(input, point.len(), &x)?)?)) {
            Err(cause) if is_opaque(&cause) => break,
            column => column.map_err(refused)?,
        };
        column
            .into_iter()
            .enumerate()
            .try_for_each(|(result, found)| compare("forward", result, input, found))?;
    }
    Ok(())
}

/// The elements of some tensors, one after another.
fn flat(values: &[Raw]) -> kernels::Result<Vec<f64>> {
    Ok(values.iter().map(|value| value.array.to_vec()).collect::<kernels::Result<Vec<_>>>()?.concat())
}

/// Undoes [`flat`].
fn shaped(mut elements: &[f64], like: &[Erased]) -> kernels::Result<Vec<Raw>> {
    let take = |Erased { raw, .. }: &Erased| {
        let own = elements.split_off(..raw.count()).expect("there is an element for each position");
        Ok(Array::from_slice(raw.dims(), own)?.to(raw.place())?.into())
    };
    like.iter().map(take).collect()
}

fn unit(one: usize, count: usize, like: &[Erased]) -> kernels::Result<Vec<Raw>> {
    shaped(&Vec::from_iter((0..count).map(|at| f64::from(at == one))), like)
}

/// Names a position in [`flat`], as in `input 1 at [B=0, T=2]`.
fn element(role: &str, values: &[Erased], mut index: usize) -> String {
    let mut which = 0;
    while index >= values[which].raw.count() {
        (index, which) = (index - values[which].raw.count(), which + 1);
    }
    let (axes, dims) = (values[which].axes, values[which].raw.dims());
    let position =
        |axis: usize| (axes[axis], Some(index / dims[axis + 1..].iter().product::<usize>() % dims[axis]));
    let position = fmt::from_fn(|f| write_shape(f, (0..axes.len()).map(position)));
    if values.len() == 1 {
        format!("the {role} at {position}")
    } else {
        format!("{role} {which} at {position}")
    }
}
