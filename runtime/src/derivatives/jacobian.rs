//! Whole matrices of derivatives, with named axes.

use super::passed;
use crate::autograd::{Outline, Path, Raw, Recording, no_grad};
use crate::fuse::Expr;
use crate::named::{Named, refusing};
use crate::shape::axis::{Axes, AxisInfo, Dim};
use crate::shape::rules::{Extends, HasShape, IsScalar, NamesAxis, Replace, sealed};
use crate::shape::{After, Prepend, Uncons};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Float, Shape, Tensor, Twin};
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Dims, Distribution, Result, Scalar, Unary};

/// The derivative of each element of `f(x)` by each element of `x`. It has the result's axes, and then the input's.
///
/// `f` runs once. There is then one pass for each element of the input or of the result, whichever has fewer. `x` need
/// not be marked, and the Jacobian is in the graph if `f` or `x` brings in a tracked tensor. Where the result has an
/// axis of the input, let `f` [`twin`](Tensor::twin) or [`rename`](Tensor::rename) it.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Joint = 2, Xy = 2 }
/// fn hand(angles: &Tensor![Joint]) -> Tensor![Xy] {
///     let total = angles.cumsum(Joint);
///     stack([total.cos().sum(Joint), total.sin().sum(Joint)], Xy)
/// }
/// let slopes: Tensor![Xy, Joint] = jacobian(hand, &zeros(Joint));
/// assert_eq!(slopes.to_vec(), [0.0, 0.0, 2.0, 1.0]);
/// ```
#[doc(alias = "jacrev", alias = "jacfwd")]
#[track_caller]
pub fn jacobian<S: Shape, E: Float, D, R, F, G, Out: Shape>(
    f: impl FnOnce(&Tensor<S, E, D>) -> Tensor<R, F, G>,
    x: &Tensor<S, E, D>,
) -> Tensor<Out, E, D>
where
    R: Shape + Extends<S, Out>,
    F: SameElement<E>,
    G: SameDevice<D>,
{
    let x = x.named("jacobian");
    let call = record(x, |x| Ok(f(&Tensor::from_raw(x)).raw));
    Named { raw: &call.results[0], axes: R::AXES, ..x }.require_whole();
    x.gives(matrix(x, &call, None))
}

/// The [`jacobian`] of each sample of a batch. It has the batch's axis, then the result's others, then the input's.
///
/// `f` takes the whole batch, and each pass serves all samples at once.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, In = 2, Out = 1 }
/// let (x, w) = (tensor!([B, In] = [[1.0, 2.0], [3.0, 4.0]]), tensor!([Out, In] = [[1.0, 10.0]]));
/// let slopes: Tensor![B, Out, In] = jacobian_each(|x| tensor!(x.square().dot(w, In)), &x, B);
/// assert_eq!(slopes.to_vec(), [2.0, 40.0, 6.0, 80.0]);
/// ```
///
/// # Panics
///
/// If `f` changes the size of the batch, or lets one sample's result depend on another sample, as a batch norm does in
/// training. Up to six more passes look for that: between any two samples of a batch of up to 20, and between two
/// random halves of a larger one. A GPU reports it at the [next read](crate::Placement::synchronize).
#[doc(alias = "vmap", alias = "batch_jacobian")]
#[track_caller]
pub fn jacobian_each<S: Shape, E: Float, D, R: Shape, F, G, Batch: Dim, Out: Shape, At>(
    f: impl FnOnce(&Tensor<S, E, D>) -> Tensor<R, F, G>,
    x: &Tensor<S, E, D>,
    batch: impl NamesAxis<Batch>,
) -> Tensor<Out, E, D>
where
    Tensor<S, E, D>: PairsSamples<R, Batch, Out, At>,
    F: SameElement<E>,
    G: SameDevice<D>,
{
    let x = x.named("jacobian_each");
    let at = x.position(Axes::of(batch));
    let call = record(x, |x| Ok(f(&Tensor::from_raw(x)).raw));
    let y = Named { raw: &call.results[0], axes: R::AXES, ..x };
    y.require_whole();
    x.meet(y, (0..S::RANK).filter(|&axis| axis != at).collect());
    x.gives(matrix(x, &call, Some([y.sizes().at(Batch::INFO), at])))
}

/// The second derivatives of the scalar `f(x)`. It has the axes of `x`, and then their [twins](Twin).
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { N = 2 }
/// let x = tensor!([N] = [1.0, 2.0]);
/// let curvature: Tensor![N, Twin<N>] = hessian(|x| tensor!(x.prod(N) + x.pow(3.0).sum(N)), &x);
/// assert_eq!(curvature.to_vec(), [6.0, 1.0, 1.0, 12.0]);
/// ```
#[track_caller]
pub fn hessian<S: Shape + WithTwins<Out>, E: Float, D, R: Shape + IsScalar, F: Float, G, Out: Shape>(
    f: impl FnOnce(&Tensor<S, E, D>) -> Tensor<R, F, G>,
    x: &Tensor<S, E, D>,
) -> Tensor<Out, E, D> {
    let x = x.named("hessian");
    let call = record(x, |x| {
        let y = f(&Tensor::from_raw(x.clone())).raw;
        let gradient = if y.is_tracked() { y.gradients_by(&[&x])?.remove(0) } else { None };
        gradient.map_or_else(|| x.zeros_like(), Ok)
    });
    x.gives(matrix(x, &call, None))
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` and their twins are more than 8 axes",
    label = "a tensor has at most 8 axes",
    note = "`merge` some of the input's axes, and `split` them inside the function",
    note = "error index: too-many-axes"
)]
pub trait WithTwins<Out> {}
#[diagnostic::do_not_recommend]
impl<S: Twins + Extends<S::Out, Out>, Out> WithTwins<Out> for S {}

/// The tensor and the result `R` both have the axis `Batch`. `Out` has that, the result's other axes, and then the
/// tensor's.
pub trait PairsSamples<R, Batch, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, R, Batch, In, Each, Head, Out, I, J>
    PairsSamples<R, Batch, Out, (In, Each, Head, I, J)> for T
where
    After<Batch, S>: Replace<Batch, (), In, I>,
    After<I, R>: Replace<Batch, (), Each, J>,
    After<J, (Batch,)>: Extends<Each, Head>,
    After<J, Head>: Extends<In, Out>,
{
    sealed!(impl);
}

pub trait Twins {
    type Out: Shape;
}
impl Twins for () {
    type Out = ();
}
impl<S: Uncons<Tail: Twins<Out: Prepend<Twin<S::Head>>>>> Twins for S {
    type Out = <<S::Tail as Twins>::Out as Prepend<Twin<S::Head>>>::Out;
}

#[track_caller]
fn record(x: Named<'_>, f: impl FnOnce(Raw) -> Result<Raw>) -> Recording {
    passed(x.op, Recording::new(std::slice::from_ref(x.raw), |x| Ok(vec![f(x[0].clone())?])))
}

/// The Jacobian of a call. `batch` is the position of the samples in the result and in the input.
#[track_caller]
fn matrix(x: Named<'_>, call: &Recording, batch: Option<[usize; 2]>) -> Raw {
    x.require_whole();
    let path = passed(x.op, call.path());
    let [y, input] = [(&call.results[0], 0), (x.raw, 1)]
        .map(|(value, side)| Samples { outline: value.outline(), axis: batch.map(|batch| batch[side]) });
    if let Some([_, at]) = batch {
        passed(x.op, require_independence(x.op, x.axes[at], call, &path, [y, input]));
    }
    passed(x.op, call.leaving(&path, &[], || Ok(call.anchor(fill(call, &path, [y, input])?))))
}

/// A value, seen as samples. With no axis for them, all of it is one sample.
#[derive(Clone, Copy)]
struct Samples {
    outline: Outline,
    axis: Option<usize>,
}

impl Samples {
    /// The axes of one sample.
    fn axes(&self) -> Dims {
        (0..self.outline.dims.len()).filter(|&axis| Some(axis) != self.axis).collect()
    }

    fn dims(&self) -> Dims {
        self.axes().iter().map(|&axis| self.outline.dims[axis]).collect()
    }

    fn count(&self) -> usize {
        self.axis.map_or(1, |axis| self.outline.dims[axis])
    }

    fn elements(&self) -> usize {
        self.dims().iter().product()
    }

    /// One at one element of each sample, and zero at the others.
    fn unit(&self, element: usize) -> Result<Raw> {
        let Outline { dims, dtype, place } = self.outline;
        let is_chosen = Expr::position(&[self.elements()], 0, place)?.with(Binary::Eq, element as f64);
        let sample = is_chosen.cast(dtype).eval()?.reshape(&self.dims())?;
        Expr::leaf(&sample).broadcast(&dims, &self.axes()).eval()
    }

    /// A value of this outline, with a row for each sample.
    fn rows(&self, value: &Raw) -> Result<Raw> {
        self.axis
            .map_or_else(|| value.clone(), |axis| value.move_axis(axis, 0))
            .reshape(&[self.count(), self.elements()])
    }

    /// Whether each element's sample is one that `is_chosen`.
    fn mask(&self, is_chosen: impl Fn(usize) -> bool) -> Result<Expr> {
        let mask = kernels::Array::from_vec(&[self.count()], (0..self.count()).map(is_chosen).collect())?;
        Ok(Expr::leaf(&mask.to(self.outline.place)?.into())
            .broadcast(&self.outline.dims, self.axis.as_slice()))
    }
}

fn fill(call: &Recording, path: &Path, [y, x]: [Samples; 2]) -> Result<Raw> {
    let dims = Dims::from_iter(
        x.axis.map(|_| x.count()).into_iter().chain(y.dims().iter().chain(x.dims().iter()).copied()),
    );
    if dims.contains(&0) {
        return Outline { dims, ..x.outline }.full(0.0);
    }
    let is_forward = x.elements() < y.elements() && !path.prefers_backward;
    let line = |element| match is_forward {
        true => y.rows(&call.push(path, &[x.unit(element)?])?[0]),
        false => x.rows(&call.pull(path, &[y.unit(element)?])?[0]),
    };
    let lines = (0..if is_forward { x } else { y }.elements()).map(line).collect::<Result<Vec<_>>>()?;
    Raw::stack(&lines, if is_forward { 2 } else { 1 })?.reshape(&dims)
}

/// A number of groups, and for each of `count` samples a bit for each group that it is in.
///
/// Samples that are each in half of the groups, and no two in the same ones, each have a group that any other is not in.
/// A large batch would need many groups for that, but there a shift or a mirror mixes enough pairs to join two halves.
fn groups(count: usize) -> (u32, Vec<u32>) {
    const MOST: u32 = 6;
    let distinct = |groups: u32| {
        let sets = (0..1 << groups).filter(|set: &u32| set.count_ones() == groups / 2);
        Some((groups, Vec::from_iter(sets.take(count)))).filter(|(_, sets)| sets.len() == count)
    };
    let half = |sample| 1 << (kernels::random_bits(0, sample as u64) & 1);
    (2..=MOST).find_map(distinct).unwrap_or_else(|| (2, (0..count).map(half).collect()))
}

/// A gradient of zero stays exactly zero, so a group of samples gives none to the others unless they are mixed.
#[track_caller]
fn require_independence(
    op: &'static str,
    batch: AxisInfo,
    call: &Recording,
    path: &Path,
    [y, x]: [Samples; 2],
) -> Result<()> {
    if x.count() < 2 {
        return Ok(());
    }
    let (Outline { dims, dtype, place }, (groups, sets)) = (y.outline, groups(x.count()));
    let weights = Raw::from(kernels::random(Distribution::Uniform, 0, 0, &dims, dtype, place)?);
    let add_leaks = |total: Expr, group: u32| -> Result<Expr> {
        let is_in = |sample: usize| sets[sample] >> group & 1 == 1;
        let weights =
            (Expr::leaf(&weights) + 1.0).fill_where(y.mask(|sample| !is_in(sample))?, 0.0).eval()?;
        let gradient = Expr::leaf(&call.pull(path, &[weights])?[0]).fill_where(x.mask(is_in)?, 0.0);
        let is_reached = gradient.unary(Unary::Abs).with(Binary::Gt, 0.0);
        Ok(total + Expr::leaf(&is_reached.cast(DType::I64).sum(AxisSet::all(x.outline.dims.len()))?))
    };
    let none = Expr::constant(Scalar::Int(0), DType::I64, &[], place);
    let leaks = no_grad(|| (0..groups).try_fold(none, add_leaks)?.eval())?;
    let why = move |_| {
        format!(
            "the function mixes the samples along `{batch}`, so they have no Jacobians of their own; use `jacobian`, \
             or `Mode::eval()` for a batch norm"
        )
    };
    refusing(op, leaks.place(), why, || kernels::require_indices(leaks.array(), 1))
}
