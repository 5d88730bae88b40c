//! Rotary positions, by position.

use super::settings::Speeds;
use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Array, AxisSet, DType, Dims, Place, Result, Rotation, Unary};
use std::cell::RefCell;
use std::f64::consts::TAU;

/// Which features go together, and how fast they turn.
#[derive(Clone, Copy)]
pub(super) struct Pairing<'a> {
    pub pairs: usize,
    pub interleaved: bool,
    pub speeds: Speeds<'a>,
}

impl Raw {
    /// Turns pairs along `axis` by `positions` times their frequencies. Axis `i` of `positions` is axis `places[i]`.
    pub(super) fn rotary(
        &self,
        axis: usize,
        positions: &Raw,
        places: &[usize],
        pairing: Pairing<'_>,
    ) -> Result<Raw> {
        if pairing.pairs == 0 || self.count() == 0 {
            return self.contiguous();
        }
        let table = pairing.table(positions, wide(self.dtype()))?;
        let (mut dims, places) = (self.shape(), places.iter().copied().chain([axis]).collect::<Dims>());
        dims[axis] = 2 * pairing.pairs;
        let angles = Expr::leaf(&table).broadcast(&dims, &places).eval()?.into_array();
        Turn { angles, axis, interleaved: pairing.interleaved, inverse: false }.apply(self)
    }
}

/// A small table, and all that it was made from.
#[derive(Default)]
struct Recent {
    positions: Vec<i64>,
    /// The pairs, whether they are neighbours, and a base or 0.
    settings: (usize, bool, f64),
    frequencies: Vec<f64>,
    table: Vec<f32>,
}

impl Pairing<'_> {
    /// As [`cosines_and_sines`](Self::cosines_and_sines). The queries and the keys of every layer turn by the same
    /// angles, and for a token or two those cost more than the turn. So each thread keeps its last small table.
    fn table(self, positions: &Raw, dtype: DType) -> Result<Raw> {
        const MOST_ELEMENTS: usize = 2048;
        thread_local!(static RECENT: RefCell<Recent> = RefCell::default());
        let few = positions
            .array
            .as_slice::<i64>()
            .filter(|all| all.len() <= MOST_ELEMENTS / (2 * self.pairs) && dtype == DType::F32);
        let (base, frequencies) = match self.speeds {
            Speeds::Base(base) => (base, &[][..]),
            Speeds::Given(given) => (0.0, given),
        };
        let kept = |few: &[i64], recent: &mut Recent| {
            let settings = (self.pairs, self.interleaved, base);
            if (&*recent.positions, recent.settings, &*recent.frequencies) != (few, settings, frequencies) {
                let table = self.cosines_and_sines(positions, dtype)?;
                recent.settings = settings;
                few.clone_into(&mut recent.positions);
                frequencies.clone_into(&mut recent.frequencies);
                table.array.as_slice().expect("a result is contiguous").clone_into(&mut recent.table);
                return Ok(table);
            }
            let dims: Dims = positions.dims().iter().copied().chain([2 * self.pairs]).collect();
            Array::from_slice(&dims, &recent.table).map(Raw::from)
        };
        let table = few.and_then(|few| RECENT.try_with(|recent| kept(few, &mut recent.borrow_mut())).ok());
        table.unwrap_or_else(|| self.cosines_and_sines(positions, dtype))
    }

    /// For each feature, in whole turns: how far it goes for each position, and where it starts. A cosine is the sine of
    /// a quarter turn more, so that one kernel gives both. A base needs no upload, which could make a GPU's host wait.
    fn speeds_and_phases(self, place: Place) -> Result<[Expr; 2]> {
        let (len, run) = (2 * self.pairs, if self.interleaved { 2 } else { self.pairs } as f64);
        let feature = Expr::position(&[len], 0, place)?.cast(DType::F64);
        let outer = ((feature.clone() + 0.5) / run).unary(Unary::Floor);
        let inner = feature - outer.clone() * run;
        let (pair, coordinate) = if self.interleaved { (outer, inner) } else { (inner, outer) };
        let frequencies = match self.speeds {
            Speeds::Base(base) => (pair * (-base.ln() / self.pairs as f64)).unary(Unary::Exp),
            Speeds::Given(given) => {
                let each = (0..len).map(|at| given[if self.interleaved { at / 2 } else { at % self.pairs }]);
                Expr::leaf(&Raw::from(Array::from_vec(&[len], each.collect())?).to(place)?)
            }
        };
        Ok([frequencies / TAU, coordinate * -0.25 + 0.25])
    }

    /// `[positions.., features]`, as [`Rotation`] takes them. Whole turns are taken off in `f64`, so that a large
    /// position loses no precision.
    fn cosines_and_sines(self, positions: &Raw, dtype: DType) -> Result<Raw> {
        let (dims, last): (Dims, _) =
            (positions.dims().iter().copied().chain([2 * self.pairs]).collect(), positions.rank());
        let [speeds, phases] =
            self.speeds_and_phases(positions.place())?.map(|each| each.broadcast(&dims, &[last]));
        let turns =
            Expr::leaf(positions).cast(DType::F64).repeated_over(&dims, AxisSet::one(last)) * speeds + phases;
        ((turns.clone() - turns.unary(Unary::Round)) * TAU).cast(dtype).unary(Unary::Sin).eval()
    }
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
