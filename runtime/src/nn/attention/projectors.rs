//! Multi-head attention with its types erased.

use super::Heads;
use crate::autograd::{Raw, inverse};
use crate::fuse::Expr;
use crate::named::Named;
use crate::nn::weight::{affine, shifted};
use crate::ops::attention::scores::{Bias, Pairs};
use crate::ops::attention::settings::Settings;
use crate::ops::packed::op::Matrix;
use crate::shape::axis::{Axes, AxisInfo, Dim};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{self as kernels, AxisSet, Dims, Weighting};
use std::ops::Range;

/// What the queries attend to.
#[derive(Clone, Copy)]
pub(super) enum Memory<'a> {
    Itself,
    /// With the position of the queries' time axis, if the settings need one.
    Other(Named<'a>, Option<usize>),
}

/// A weight and a bias for each way.
pub(super) struct Projectors<'a> {
    pub inward: (&'a Raw, Option<&'a Raw>),
    pub outward: (&'a Matrix, Option<&'a Raw>),
    pub heads: usize,
    /// The processes that share out the heads.
    pub group: Groups,
}

/// The scores are `[batch, beam, head, row, key]`. The batch is the axes that the queries and the memory both have,
/// and a beam is those that only the queries have and that are not their rows.
const RANK: usize = 5;

/// For each axis of the scores, the named axes that are folded into it, with their sizes.
struct Folds([Vec<(AxisInfo, usize)>; RANK]);

impl Folds {
    fn dims(&self) -> [usize; RANK] {
        self.0.each_ref().map(|fold| fold.iter().map(|&(_, len)| len).product())
    }

    /// A mask or a bias, with those axes of the scores of which it has a part.
    fn gather(&self, operand: Named<'_>, heads: Range<usize>) -> kernels::Result<Bias> {
        // The keys come last, and have the first claim to a name.
        let find = |axis: &AxisInfo| {
            let mut places = (0..RANK).rev().flat_map(|at| (0..self.0[at].len()).map(move |part| (at, part)));
            places
                .find(|&(at, part)| self.0[at][part].0 == *axis)
                .expect("the shape rules have placed this axis")
        };
        let places = Vec::from_iter(operand.axes.iter().map(find));
        let shared: AxisSet = (0..RANK).filter(|at| places.iter().all(|(fold, _)| fold != at)).collect();
        let parts = |end: usize| (0..end).filter(|&at| !shared.contains(at)).flat_map(|at| &self.0[at]);
        let positions: Dims = places.iter().map(|&(at, part)| parts(at).count() + part).collect();
        let own =
            operand.sizes().find(Heads::INFO).map(|at| operand.raw.slice(at, heads.start, heads.len(), 1));
        let spread = Expr::leaf(own.as_ref().unwrap_or(operand.raw))
            .broadcast(&parts(RANK).map(|&(_, len)| len).collect::<Dims>(), &positions);
        Ok(Bias { values: spread.eval()?.reshape(&shared.others_of(&self.dims()))?, shared })
    }
}

impl Projectors<'_> {
    #[track_caller]
    pub fn attend(
        &self,
        x: Named<'_>,
        memory: Memory<'_>,
        features: AxisInfo,
        along: Axes,
        settings: &Settings<'_>,
    ) -> Raw {
        let (other, time) = match memory {
            Memory::Itself => (None, None),
            Memory::Other(memory, time) => (Some(memory), time),
        };
        let memory = other.unwrap_or(x);
        let (key, feature) = (memory.position(along), x.sizes().at(features));
        let (key_axis, keys) = (memory.axes[key], memory.raw.dims()[key]);
        x.meet(memory, x.sizes().find(key_axis).into_iter().collect());

        let is_shared = |at: &usize| x.axes[*at] != key_axis && memory.sizes().find(x.axes[*at]).is_some();
        let is_row = |at: &usize| time.is_none_or(|time| time == *at);
        let others = || (0..x.axes.len()).filter(|&at| at != feature);
        let own = || others().filter(|at| !is_shared(at));
        let (shared, beam, rows): (Dims, Dims, Dims) = (
            others().filter(is_shared).collect(),
            own().filter(|at| !is_row(at)).collect(),
            own().filter(is_row).collect(),
        );
        let order: Dims = [&shared[..], &beam, &rows, &[feature]].into_iter().flatten().copied().collect();
        let [batch, beams, row_count, len] = [&shared[..], &beam, &rows, &[feature]]
            .map(|axes| axes.iter().map(|&at| x.raw.dims()[at]).product());

        let own = self.group.share(self.heads);
        if !self.group.is_empty() {
            x.sizes().require_separate_groups(x.op, &[Heads::INFO.sharded(self.group)]);
            x.raw.settle(x.sizes().groups());
        }
        let mut pairs = Pairs::default();
        if settings.mask.is_some() || settings.bias.is_some() {
            let key_axis = if other.is_some() { key_axis } else { key_axis.twin() };
            let sized = |axes: &Dims| Vec::from_iter(axes.iter().map(|&at| (x.axes[at], x.raw.dims()[at])));
            let heads = vec![(Heads::INFO, own.len())];
            let folds = Folds([sized(&shared), sized(&beam), heads, sized(&rows), vec![(key_axis, keys)]]);
            if let Some(mask) = settings.mask {
                let mask = x.check(folds.gather(self.on_scores(x, mask, key_axis, keys), own.clone()));
                pairs.mask = Some(x.check(mask.spread(&folds.dims())));
            }
            if let Some(bias) = settings.bias {
                pairs.bias =
                    Some(x.check(folds.gather(self.on_scores(x, bias, key_axis, keys), own.clone())));
            }
        }

        let queries = x.raw.permute(&order);
        let memory = other.map(|memory| {
            let shared = shared.iter().map(|&at| memory.sizes().at(x.axes[at]));
            let order: Dims = shared.chain([key, memory.sizes().at(features)]).collect();
            memory.raw.permute(&order).reshape(&[batch, 1, keys, len])
        });
        let matrices =
            settings.batch_of(x, &[&shared[..], &beam].concat()).followed_by(own.clone(), self.heads);
        let weighting = settings.weighting(len / self.heads, &matrices);
        let run = |bias| {
            let folded = queries.reshape(&[batch, beams, row_count, len])?;
            let mixed = self.run(&folded, memory.transpose()?, own.len(), &pairs, weighting)?;
            self.outward.0.affine(&mixed, 3, bias)
        };
        let y = match self.group.active().is_empty() {
            true => run(self.outward.1),
            false => shifted(x.summed(x.check(run(None)), self.group, &[]), 3, self.outward.1),
        };
        x.check(y.and_then(|y| y.reshape(queries.dims()))).permute(&inverse(&order))
    }

    /// A mask or a bias, once its sizes and its device are checked.
    #[track_caller]
    fn on_scores<'a>(&self, x: Named<'_>, operand: Named<'a>, key_axis: AxisInfo, keys: usize) -> Named<'a> {
        let sizes = operand.sizes();
        for (axis, expected, what) in [(key_axis, keys, "keys"), (Heads::INFO, self.heads, "heads")] {
            if let Some(found) = sizes.find(axis).map(|at| sizes.dims[at]).filter(|&found| found != expected)
            {
                x.fail(format_args!(
                    "axis `{axis}` has size {expected} for the {what}, but {found} in {sizes}"
                ));
            }
        }
        x.on_scores(operand, key_axis)
    }

    /// `x` is `[batch, beam, row, feature]`, and the memory `[batch, 1, key, feature]`. The result has the features
    /// of this process's `heads`.
    fn run(
        &self,
        x: &Raw,
        memory: Option<Raw>,
        heads: usize,
        pairs: &Pairs,
        weighting: Weighting,
    ) -> kernels::Result<Raw> {
        let ((weight, bias), width) = (self.inward, x.dims()[3] / self.heads);
        let len = heads * width;
        // Those of queries, keys and values from `first` on, in one product.
        let project = |x: &Raw, first: usize, count: usize| {
            let part = |of: &Raw| of.slice(0, first * len, count * len, 1);
            let y = affine(x, 3, &part(weight), bias.map(part).as_ref())?;
            y.reshape(&[x.dims()[0], x.dims()[1], x.dims()[2], count, heads, width])
        };
        let take = |from: &Raw, part: usize| {
            let part = from.select(3, part).move_axis(3, 2);
            if part.dims()[1] == x.dims()[1] { part } else { part.select(1, 0).insert(1, x.dims()[1]) }
        };
        let (q, k, v) = match memory {
            None => project(x, 0, 3).map(|all| (take(&all, 0), take(&all, 1), take(&all, 2)))?,
            Some(memory) => {
                let pair = project(&memory, 1, 2)?;
                (take(&project(x, 0, 1)?, 0), take(&pair, 0), take(&pair, 1))
            }
        };
        let mixed = q.attention(&k, &v, pairs, weighting)?;
        mixed.move_axis(2, 3).reshape(&[x.dims()[0], x.dims()[1], x.dims()[2], len])
    }
}
