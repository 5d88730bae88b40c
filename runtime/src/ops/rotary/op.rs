//! Rotary positions, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Array, AxisSet, DType, Dims, Result, Rotation, Unary};
use std::f64::consts::TAU;

impl Raw {
    /// Turns pairs along `axis` by `positions` times their `frequencies`. Axis `i` of `positions` is axis `places[i]`.
    pub fn rotary(
        &self,
        axis: usize,
        (positions, places): (&Raw, &[usize]),
        frequencies: &[f64],
        interleaved: bool,
    ) -> Result<Raw> {
        if frequencies.is_empty() || self.count() == 0 {
            return self.contiguous();
        }
        let table = sines_and_cosines(positions, frequencies, interleaved, wide(self.dtype()))?;
        let (mut dims, places) = (self.shape(), places.iter().copied().chain([axis]).collect::<Dims>());
        dims[axis] = 2 * frequencies.len();
        let angles = Expr::leaf(&table).broadcast(&dims, &places).eval()?.into_array();
        Turn { angles, axis, interleaved, inverse: false }.apply(self)
    }
}

/// `[positions.., features]`, as [`Rotation`] takes them. Whole turns are taken off in `f64`, so that a large position
/// loses no precision; and a cosine is the sine of a quarter turn more, so that one kernel gives both.
fn sines_and_cosines(positions: &Raw, frequencies: &[f64], interleaved: bool, dtype: DType) -> Result<Raw> {
    let (pairs, last) = (frequencies.len(), positions.rank());
    let split = |feature: usize| {
        if interleaved { (feature / 2, feature % 2) } else { (feature % pairs, feature / pairs) }
    };
    let features = (0..2 * pairs).map(split);
    let speeds = features.clone().map(|(pair, _)| frequencies[pair] / TAU);
    let both = speeds.chain(features.map(|(_, coordinate)| [0.25, 0.0][coordinate])).collect();
    let both = Raw::from(Array::from_vec(&[2, 2 * pairs], both)?).to(positions.place())?;

    let dims: Dims = positions.dims().iter().copied().chain([2 * pairs]).collect();
    let [speeds, phases] = [0, 1].map(|row| Expr::leaf(&both.select(0, row)).broadcast(&dims, &[last]));
    let turns =
        Expr::leaf(positions).cast(DType::F64).repeated_over(&dims, AxisSet::one(last)) * speeds + phases;
    ((turns.clone() - turns.unary(Unary::Round)) * TAU).cast(dtype).unary(Unary::Sin).eval()
}

/// It is linear, and its transpose is its inverse.
#[derive(Clone)]
struct Turn {
    angles: Array,
    axis: usize,
    interleaved: bool,
    inverse: bool,
}

impl Turn {
    fn apply(self, x: &Raw) -> Result<Raw> {
        let Self { ref angles, axis, interleaved, inverse } = self;
        let turned = Rotation { x: &x.array, angles, axis, interleaved, inverse }.run()?;
        Ok(record(self, &[x], turned))
    }
}

impl Op for Turn {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add_with(0, || Self { inverse: !self.inverse, ..self.clone() }.apply(&upstream))
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.clone().apply(&tangents.or_zeros(0)?)
    }
}
