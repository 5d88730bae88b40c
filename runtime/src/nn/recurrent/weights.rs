//! The tensors of one cell, and of a stack of cells.

use super::{Below, Gates};
use crate::autograd::Raw;
use crate::named::fail;
use crate::nn::Module;
use crate::nn::field::Field;
use crate::nn::walk::{Shared, Unique};
use crate::nn::weight::{Weight, cast_optional, raw_of};
use crate::{Axis, Float, Rng};
use shapewise_kernels::Cell;

#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub(super) struct CellWeights<In: Axis, Hidden: Axis, E> {
    pub weight_ih: Weight<(Gates, In), E>,
    pub weight_hh: Weight<(Gates, Hidden), E>,
    pub bias_ih: Option<Weight<(Gates,), E>>,
    pub bias_hh: Option<Weight<(Gates,), E>>,
}

/// A weight, and its bias if it has one.
pub(super) type Affine<'a> = (&'a Raw, Option<&'a Raw>);

impl<In: Axis, Hidden: Axis> CellWeights<In, Hidden, f32> {
    #[track_caller]
    pub fn new(cell: Cell, input: usize, hidden: usize, rng: &mut Rng) -> Self {
        if let Some(axis) = [In::INFO, Hidden::INFO].into_iter().find(|axis| axis.is_sharded()) {
            fail(
                "new",
                format_args!(
                    "a recurrent layer needs all of `{}`; only its batch can be sharded",
                    axis.unsharded()
                ),
            );
        }
        let (gates, fan_in) = (hidden.saturating_mul(cell.gates()), hidden as f64);
        Self {
            weight_ih: Weight::uniform(&[gates, input], fan_in, rng),
            weight_hh: Weight::uniform(&[gates, hidden], fan_in, rng),
            bias_ih: Some(Weight::uniform(&[gates], fan_in, rng)),
            bias_hh: Some(Weight::uniform(&[gates], fan_in, rng)),
        }
    }
}

impl<In: Axis, Hidden: Axis, E: Float> CellWeights<In, Hidden, E> {
    pub fn drop_biases(&mut self) {
        (self.bias_ih, self.bias_hh) = (None, None);
    }

    #[track_caller]
    pub fn cast<F: Float>(&self) -> CellWeights<In, Hidden, F> {
        CellWeights {
            weight_ih: self.weight_ih.cast(),
            weight_hh: self.weight_hh.cast(),
            bias_ih: cast_optional(&self.bias_ih),
            bias_hh: cast_optional(&self.bias_hh),
        }
    }

    /// The map of the input, and that of the state.
    pub fn maps(&self) -> [Affine<'_>; 2] {
        [(&self.weight_ih.raw, raw_of(&self.bias_ih)), (&self.weight_hh.raw, raw_of(&self.bias_hh))]
    }
}

/// Layer by layer, and within a layer direction by direction.
#[derive(Clone, Debug)]
pub(super) struct StackWeights<In: Axis, Hidden: Axis, E> {
    first: Vec<CellWeights<In, Hidden, E>>,
    later: Vec<CellWeights<Below, Hidden, E>>,
}

impl<In: Axis, Hidden: Axis> StackWeights<In, Hidden, f32> {
    #[track_caller]
    pub fn new(
        op: &str,
        cell: Cell,
        [input, hidden]: [usize; 2],
        [layers, ways]: [usize; 2],
        rng: &mut Rng,
    ) -> Self {
        if layers == 0 {
            fail(op, "the number of layers must be at least 1, not 0");
        }
        let mut weights = Self { first: Vec::new(), later: Vec::new() };
        for _ in 0..ways {
            weights.first.push(CellWeights::new(cell, input, hidden, rng));
        }
        for _ in ways..layers.saturating_mul(ways) {
            weights.later.push(CellWeights::new(cell, ways * hidden, hidden, rng));
        }
        weights
    }
}

impl<In: Axis, Hidden: Axis, E: Float> StackWeights<In, Hidden, E> {
    pub fn ways(&self) -> usize {
        self.first.len()
    }

    pub fn layers(&self) -> usize {
        1 + self.later.len() / self.ways()
    }

    pub fn drop_biases(&mut self) {
        self.first.iter_mut().for_each(CellWeights::drop_biases);
        self.later.iter_mut().for_each(CellWeights::drop_biases);
    }

    #[track_caller]
    pub fn cast<F: Float>(&self) -> StackWeights<In, Hidden, F> {
        StackWeights {
            first: self.first.iter().map(CellWeights::cast).collect(),
            later: self.later.iter().map(CellWeights::cast).collect(),
        }
    }

    pub fn maps(&self) -> Vec<[Affine<'_>; 2]> {
        self.first.iter().map(CellWeights::maps).chain(self.later.iter().map(CellWeights::maps)).collect()
    }

    #[track_caller]
    pub fn first(&self, direction: usize) -> CellWeights<In, Hidden, E> {
        self.require_direction("first_cell", direction);
        self.first[direction].clone()
    }

    #[track_caller]
    pub fn later(&self, layer: usize, direction: usize) -> CellWeights<Below, Hidden, E> {
        self.require_direction("later_cell", direction);
        if !(1..self.layers()).contains(&layer) {
            let layers = self.layers();
            fail(
                "later_cell",
                format_args!("layer {layer} does not lie in 1..{layers}; layer 0 is `first_cell`"),
            );
        }
        self.later[(layer - 1) * self.ways() + direction].clone()
    }

    #[track_caller]
    fn require_direction(&self, op: &str, direction: usize) {
        if direction >= self.ways() {
            fail(op, format_args!("direction {direction} does not lie in 0..{}", self.ways()));
        }
    }
}

/// Visits each cell's tensors under PyTorch's names, such as `weight_ih_l0_reverse`.
macro_rules! visit {
    ($stack:ident, $walk:ident, $visit:ident, $($borrow:tt)*) => {{
        let ways = $stack.first.len();
        visit!(@ $($borrow)* $stack.first, 0, ways, $walk, $visit);
        visit!(@ $($borrow)* $stack.later, 1, ways, $walk, $visit);
    }};
    (@ $cells:expr, $lowest:literal, $ways:ident, $walk:ident, $visit:ident) => {
        for (at, CellWeights { weight_ih, weight_hh, bias_ih, bias_hh }) in (0..).zip($cells) {
            let (layer, ending) = ($lowest + at / $ways, ["", "_reverse"][at % $ways]);
            $walk.formatted(format_args!("weight_ih_l{layer}{ending}"), weight_ih, Field::$visit);
            $walk.formatted(format_args!("weight_hh_l{layer}{ending}"), weight_hh, Field::$visit);
            $walk.formatted(format_args!("bias_ih_l{layer}{ending}"), bias_ih, Field::$visit);
            $walk.formatted(format_args!("bias_hh_l{layer}{ending}"), bias_hh, Field::$visit);
        }
    };
}

#[diagnostic::do_not_recommend]
impl<In: Axis, Hidden: Axis, E> Field for StackWeights<In, Hidden, E> {
    fn __visit(&self, walk: &mut Shared) {
        visit!(self, walk, __visit, &);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        visit!(self, walk, __visit_mut, &mut);
    }
}
