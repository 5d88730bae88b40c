//! A user's operation along an axis, in the graph.

use super::along_axis::{Along, AlongAxis, Rows};
use crate::autograd::{InputSet, Node, Op, Outline, Raw, Saved, Saves, Sink, Tangents, record};
use crate::derivatives::{check_outline, guarded};
use crate::fuse::warn_of_round_trip;
use crate::named::Named;
use crate::shape::axis::AxisInfo;
use crate::{Float, Rest, Shape};
use shapewise_kernels::{self as kernels, Dims, Error, Place, Result, RowKernel};
use std::marker::PhantomData;

/// Runs `op` on `inputs`, of which `x` is the first. `new` is the axis that the result has at `axis`, with any size
/// that it must have.
#[track_caller]
pub(super) fn apply<W: AlongAxis<N>, E: Float, const N: usize>(
    x: Named<'_>,
    op: W,
    inputs: [Raw; N],
    axis: usize,
    (new, size): (AxisInfo, Option<usize>),
) -> Raw {
    let len = op.output_len(x.raw.dims()[axis]);
    if let Some(size) = size.filter(|&size| size != len) {
        let hint = if new == x.axes[axis] { "; name a new axis with `map_axis_as`" } else { "" };
        x.fail(format_args!("axis `{new}` has size {size}, but from {} it would get {len}{hint}", x.sizes()));
    }
    let floats = |rows: &[&[f64]], out: &mut [f64]| op.row(std::array::from_fn(|input| rows[input]), out);
    let constants = &op.constants();
    let kernel = RowKernel { name: W::NAME, len, floats: &floats, integers: None, cuda: W::CUDA, constants };
    let result = x.check(run(&kernel, &inputs, axis));
    record(Applied::<W, E, N> { op, axis, element: PhantomData }, &inputs, result)
}

fn run(kernel: &RowKernel<'_>, inputs: &[Raw], axis: usize) -> Result<kernels::Array> {
    let place = inputs[0].place();
    let host = if kernel.cuda.is_some() { place } else { Place::Cpu };
    if host != place {
        warn_of_round_trip(kernel.name);
    }
    let inputs = inputs.iter().map(|input| input.array.to(host)).collect::<Result<Vec<_>>>()?;
    kernels::along_axis(kernel, &inputs, axis)?.to(place)
}

struct Applied<W, E, const N: usize> {
    op: W,
    axis: usize,
    element: PhantomData<E>,
}

/// The outline of a value once its rows are those of a matrix.
fn folded(outline: Outline, axis: usize) -> Outline {
    let mut others = outline.dims;
    let len = others.remove(axis);
    Outline { dims: Dims::from(&[others.iter().product(), len][..]), ..outline }
}

fn fold(value: &Raw, axis: usize) -> Result<Raw> {
    value.move_axis(axis, value.rank() - 1).reshape(&folded(value.outline(), axis).dims)
}

/// Undoes [`fold`], for what a rule of `name` gives as the derivative of a value.
fn unfold(rows: &Raw, (role, value): (&str, Outline), axis: usize, name: &str) -> Result<Raw> {
    check_outline(
        format_args!("a derivative of `{name}`"),
        <(Rest, Along)>::AXES,
        rows,
        (role, folded(value, axis)),
    )?;
    let mut dims = value.dims;
    let len = dims.remove(axis);
    dims.push(len);
    Ok(rows.reshape(&dims)?.move_axis(dims.len() - 1, axis))
}

impl<W: AlongAxis<N>, E: Float, const N: usize> Applied<W, E, N> {
    fn typed(&self, values: impl IntoIterator<Item = Raw>) -> Result<Vec<Rows<E>>> {
        values.into_iter().map(|value| fold(&value, self.axis).map(Rows::from_raw)).collect()
    }

    /// The inputs, and then the result.
    fn values(&self, saved: &Saved<'_>) -> Result<Vec<Rows<E>>> {
        self.typed((0..N).map(|input| saved.input(input)).chain([saved.result()]))
    }

    /// Runs a rule. Its tensors have `Rest` for the other axes, so their types do not say if those are sharded.
    fn on_part(
        saved: &Saved<'_>,
        given: Vec<Raw>,
        rule: impl FnOnce(Vec<Raw>) -> Result<Vec<Raw>>,
    ) -> Result<Vec<Raw>> {
        let floor = Node::next_id();
        let results = guarded(saved, given, || format!("the rule of `{}`", W::NAME), rule)?;
        Ok(results.into_iter().map(|result| result.resettled(saved.groups(), floor)).collect())
    }
}

fn first<E, const N: usize>(values: &[Rows<E>]) -> [&Rows<E>; N] {
    std::array::from_fn(|at| &values[at])
}

impl<W: AlongAxis<N>, E: Float, const N: usize> Op for Applied<W, E, N> {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let shares = Self::on_part(saved, vec![upstream], |upstream| {
            let (values, upstream) = (self.values(saved)?, self.typed(upstream)?);
            let shares = self.op.vjp(first(&values), &values[N], &upstream[0]).ok_or_else(|| {
                Error::Invalid(format!(
                    "`{}` has no derivative; give it a `vjp`, or `detach` its inputs",
                    W::NAME
                ))
            })?;
            shares
                .iter()
                .map(|share| unfold(&share.raw, ("input", saved.outline(0)), self.axis, W::NAME))
                .collect()
        })?;
        shares.into_iter().enumerate().try_for_each(|(input, share)| sink.add(input, share))
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        let given = (0..N).map(|input| tangents.copy_or_zeros(input)).collect::<Result<_>>()?;
        let mut own = Self::on_part(saved, given, |given| {
            let (values, given) = (self.values(saved)?, self.typed(given)?);
            let tangent = self.op.jvp(first(&values), &values[N], first(&given));
            tangent
                .iter()
                .map(|tangent| unfold(&tangent.raw, ("result", saved.result_outline()), self.axis, W::NAME))
                .collect()
        })?;
        own.pop().map_or_else(|| saved.jvp_from_vjp(tangents), Ok)
    }

    fn prefers_backward(&self) -> bool {
        true
    }
}
