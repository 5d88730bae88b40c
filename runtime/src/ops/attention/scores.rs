//! The scores and the weights of attention, in plain operations.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, Dims, Place, Result, Unary, Weighting};

/// A bias with only the axes that it has, in the order of the scores'.
#[derive(Clone)]
pub struct Bias {
    pub values: Raw,
    /// The axes of the scores that it lacks.
    pub shared: AxisSet,
}

impl Bias {
    /// Axis `i` of `bias` is axis `positions[i]` of the scores, which have this rank.
    pub fn new(bias: &Raw, positions: &[usize], rank: usize) -> Self {
        let order: Dims = (0..rank).filter_map(|axis| positions.iter().position(|&at| at == axis)).collect();
        Self {
            values: bias.permute(&order),
            shared: (0..rank).filter(|axis| !positions.contains(axis)).collect(),
        }
    }

    /// A view with the scores' sizes, outside any graph.
    pub fn spread(&self, dims: &[usize]) -> Result<Raw> {
        Expr::repeated(&self.values.detach(), dims, self.shared).eval()
    }
}

/// The operands that hold something for each pair of a query and a key.
#[derive(Default)]
pub struct Pairs {
    /// `[.., t, s]`, true where a key is visible.
    pub mask: Option<Raw>,
    pub bias: Option<Bias>,
}

/// The sizes of the scores of `queries` `[.., t, d]` and `keys` `[.., s, d]`.
pub fn score_dims(queries: &Raw, keys: &Raw) -> Dims {
    let (mut dims, last) = (queries.shape(), queries.rank() - 1);
    dims[last] = keys.dims()[last - 1];
    dims
}

/// A rectangle of the scores.
pub struct Tile {
    pub weighting: Weighting,
    pub dims: Dims,
    pub place: Place,
    /// The first query and the first key.
    pub corner: [usize; 2],
    /// The queries and the keys of all the scores.
    pub whole: [usize; 2],
}

impl Tile {
    /// The least and the greatest that a column less a row which sees it can be, where a setting bounds that.
    pub fn diagonals(&self) -> [Option<i64>; 2] {
        let Weighting { causal, window, .. } = self.weighting;
        let [lowest, highest] = self.weighting.diagonals(self.whole[0], self.whole[1]);
        let shift = self.corner[0] as i64 - self.corner[1] as i64;
        [window.map(|_| lowest + shift), (causal || window.is_some()).then_some(highest + shift)]
    }

    /// Whether each pair passes the `conditions`, causality and the window, unless all do.
    pub fn visible(&self, mut conditions: Vec<Expr>) -> Result<Option<Expr>> {
        let (diagonals, rank) = (self.diagonals(), self.dims.len());
        if diagonals != [None; 2] {
            let [query, key] = [rank - 2, rank - 1].map(|axis| Expr::position(&self.dims, axis, self.place));
            let (query, key) = (query?, key?);
            for (bound, op) in diagonals.into_iter().zip([Binary::Ge, Binary::Le]) {
                conditions.extend(bound.map(|bound| key.clone().binary(op, query.clone() + bound as f64)));
            }
        }
        Ok(conditions.into_iter().reduce(|a, b| a.binary(Binary::And, b)))
    }

    /// The scores as fractions of the soft cap, if there is one.
    pub fn levels(&self, products: &Raw) -> Option<Expr> {
        let Weighting { scale, soft_cap, .. } = self.weighting;
        soft_cap.map(|cap| (Expr::leaf(products) * (scale / cap)).unary(Unary::Tanh))
    }

    pub fn scores(&self, products: &Raw, bias: Option<Expr>) -> Expr {
        let capped = self.levels(products).zip(self.weighting.soft_cap).map(|(levels, cap)| levels * cap);
        let scores = capped.unwrap_or_else(|| Expr::leaf(products) * self.weighting.scale);
        bias.into_iter().fold(scores, |scores, bias| scores + bias.widened())
    }

    /// What dropout does to the weights, and to their gradients.
    pub fn dropout(&self) -> Result<impl Fn(Expr) -> Expr + use<>> {
        let kept = match self.weighting.dropout {
            Some(dropout) => {
                Some((Raw::from(dropout.kept(&self.dims, self.corner, self.place)?), dropout.gain()))
            }
            None => None,
        };
        Ok(move |x: Expr| match &kept {
            Some((kept, gain)) => Expr::leaf(kept).select(x.number(*gain), x.number(0.0)) * x,
            None => x,
        })
    }
}

/// Whether each element of a bias leaves its key visible.
pub fn allows(bias: Expr) -> Expr {
    bias.with(Binary::Ne, f64::NEG_INFINITY)
}

/// `x` with `stand_in` wherever it is not visible.
pub fn hidden(x: Expr, visible: Option<&Expr>, stand_in: f64) -> Expr {
    let Some(visible) = visible else { return x };
    let stand_in = x.number(stand_in);
    visible.clone().select(x, stand_in)
}
