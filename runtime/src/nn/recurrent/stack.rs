//! A whole-sequence layer with its types erased. It folds the input to `[steps, batch, features]`, and runs each layer
//! and direction. Half precision is widened first, and rounded only at the end.

use super::op::{Recur, is_real, without_padding};
use super::weights::Affine;
use crate::autograd::{Outline, Raw, inverse, wide};
use crate::fuse::Expr;
use crate::named::{Named, Sizes};
use crate::nn::{Dropout, Mode};
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{self as kernels, AxisSet, Cell, DType, Dims, Result};

pub(super) struct Stack<'a> {
    pub cell: Cell,
    /// Those of each cell: layer by layer, and within a layer direction by direction.
    pub maps: Vec<[Affine<'a>; 2]>,
    pub ways: usize,
    pub dropout: Dropout,
    pub x: Named<'a>,
    /// The positions of the input's axes: time, all those that pass through, and the features.
    pub order: Dims,
}

impl Stack<'_> {
    fn hidden(&self) -> usize {
        self.maps[0][1].0.dims()[1]
    }

    /// The sizes of the axes that pass through.
    fn others(&self) -> Dims {
        self.order[1..self.order.len() - 1].iter().map(|&at| self.x.raw.dims()[at]).collect()
    }

    fn state_dims(&self) -> Dims {
        let leading = [self.maps.len() / self.ways].into_iter().chain((self.ways > 1).then_some(self.ways));
        leading.chain(self.others().iter().copied()).chain([self.hidden()]).collect()
    }

    /// One part of a state of zeros.
    #[track_caller]
    pub fn zeros(&self) -> Raw {
        self.x.check(Outline { dims: self.state_dims(), ..self.x.raw.outline() }.full(0.0))
    }

    /// The outputs, and each part of the final state, which has the axes `state_axes`. An empty `start` stands for zeros.
    #[track_caller]
    pub fn run<const STATES: usize>(
        &self,
        lengths: Option<Named<'_>>,
        start: &[Named<'_>],
        state_axes: &'static [AxisInfo],
        mode: Mode<'_>,
    ) -> (Raw, [Raw; STATES]) {
        let (x, state_dims) = (self.x, self.state_dims());
        for &part in start {
            x.meet(part, AxisSet::one(self.order[self.order.len() - 1]));
            let needed = Sizes { axes: state_axes, dims: &state_dims };
            if needed.clash(part.sizes(), AxisSet::EMPTY).is_some() {
                x.fail(format_args!(
                    "the input {} needs the state {needed}, not {}",
                    x.sizes(),
                    part.sizes()
                ));
            }
        }
        let start = Vec::from_iter(start.iter().map(|part| part.arranged(state_axes)));
        #[allow(clippy::manual_map, reason = "a closure would hide the caller's line")]
        let lengths = match lengths {
            Some(lengths) => Some(self.checked(lengths)),
            None => None,
        };
        let (outputs, ends) = x.check(self.compute(lengths.as_ref(), &start, mode));
        (outputs, std::array::from_fn(|part| ends[part].clone()))
    }

    /// One `i64` for each sequence.
    #[track_caller]
    fn checked(&self, lengths: Named<'_>) -> Raw {
        let (x, time, others) = (self.x, self.order[0], self.others());
        x.meet(lengths, AxisSet::EMPTY);
        let place = |axis: &AxisInfo| self.order[1..].iter().position(|&at| x.axes[at] == *axis);
        let positions: Dims = lengths.axes.iter().filter_map(place).collect();
        x.refusing(
            move |len, sizes| {
                format!(
                    "a length lies between 0 and the size of `{}` in {sizes}, not at {len}",
                    sizes.axes[time]
                )
            },
            || {
                kernels::require_indices(lengths.raw.array(), x.raw.dims()[time].saturating_add(1))?;
                let spread =
                    Expr::leaf(lengths.raw).cast(DType::I64).broadcast(&others, &positions).eval()?;
                spread.reshape(&[spread.count()])
            },
        )
    }

    fn compute(&self, lengths: Option<&Raw>, start: &[Raw], mode: Mode<'_>) -> Result<(Raw, Vec<Raw>)> {
        let (x, dtype, states) = (self.x.raw.permute(&self.order), self.x.raw.dtype(), self.cell.states());
        let (steps, features, hidden) = (x.dims()[0], x.dims()[x.rank() - 1], self.hidden());
        let batch = self.others().iter().try_fold(1, |all: usize, &len| all.checked_mul(len));
        let batch =
            batch.filter(|batch| batch.checked_mul(steps).is_some()).ok_or(kernels::Error::TooLarge)?;
        let zeros =
            |dims: &[usize]| Outline { dims: dims.into(), dtype: wide(dtype), place: x.place() }.full(0.0);
        let widened = |value: &Raw| value.cast(wide(dtype));

        let mut input = widened(&x)?.reshape(&[steps, batch, features])?;
        if let Some(lengths) = lengths {
            input = without_padding(&input, &is_real(steps, lengths)?)?;
        }
        let start = start.iter().map(|part| widened(part)?.reshape(&[self.maps.len(), batch, hidden]));
        let start = start.collect::<Result<Vec<_>>>()?;
        let axes = Vec::from_iter(self.order.iter().map(|&at| self.x.axes[at]));
        let thinned = |below: &Raw| {
            let dims: Dims =
                [steps].iter().chain(self.others().iter()).chain(&below.dims()[2..]).copied().collect();
            self.dropout.thinned(Expr::leaf(below), (&axes, &dims), mode)?.eval()
        };
        let (mut outputs, mut ends) = (Vec::new(), Vec::new());
        for layer in self.maps.chunks(self.ways) {
            input = match &std::mem::take(&mut outputs)[..] {
                [] => input.contiguous()?,
                [only] => thinned(only)?,
                both => thinned(&Raw::concat(both, 2)?)?,
            };
            for (way, &[(ih, ih_bias), (hh, hh_bias)]) in layer.iter().enumerate() {
                let bias = |bias: Option<&Raw>| bias.map_or_else(|| zeros(&ih.dims()[..1]), widened);
                let first = match start.is_empty() {
                    true => zeros(&[states, batch, hidden])?,
                    false => {
                        Raw::stack(&Vec::from_iter(start.iter().map(|part| part.select(0, ends.len()))), 0)?
                    }
                };
                let inputs =
                    [input.clone(), widened(ih)?, bias(ih_bias)?, widened(hh)?, bias(hh_bias)?, first];
                let result = Recur::new(self.cell, way == 1, lengths).run(inputs)?;
                outputs.push(result.slice(0, 0, steps, 1));
                ends.push(result.slice(0, steps, states, 1));
            }
        }
        let ends = Raw::stack(&ends, 1)?.cast(dtype)?;
        let ends = (0..states).map(|part| ends.select(0, part).reshape(&self.state_dims()));
        Ok((self.unfolded(&outputs)?.cast(dtype)?.contiguous()?, ends.collect::<Result<_>>()?))
    }

    /// The last layer's outputs, in the order of the input's axes.
    fn unfolded(&self, outputs: &[Raw]) -> Result<Raw> {
        let steps = outputs[0].dims()[0];
        let dims: Dims =
            [steps].into_iter().chain(self.others().iter().copied()).chain([self.hidden()]).collect();
        let each = outputs.iter().map(|output| Ok(output.reshape(&dims)?.permute(&inverse(&self.order))));
        match &each.collect::<Result<Vec<_>>>()?[..] {
            [only] => Ok(only.clone()),
            both => Raw::stack(both, self.order[self.order.len() - 1]),
        }
    }
}
