//! Scatters that combine values, by position.

use super::settings::{Reduction, ScatterBy};
use super::targets::Targets;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record, wide};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{self as kernels, Binary, DType, Pick, Result, Source, Unary};

impl Raw {
    pub(super) fn scatter_reduce(
        &self,
        axis: usize,
        ids: &Raw,
        values: &Raw,
        out: &[Source],
        by: ScatterBy,
    ) -> Result<Raw> {
        let (targets, dims) = (Targets::new(self.dims(), axis, ids, out), self.dims());
        let hits =
            (by.reduction == Reduction::Mean || !by.include_self).then(|| targets.hits()).transpose()?;
        let is_left_out = match hits.as_ref().filter(|_| !by.include_self) {
            Some(hits) => Some(targets.spread(Expr::leaf(hits).cast(DType::Bool), dims).eval()?),
            None => None,
        };
        let start = |own: Expr, neutral: f64| match &is_left_out {
            Some(is_left_out) => own.fill_where(Expr::leaf(is_left_out), neutral).eval_fresh(),
            None => own.eval_fresh(),
        };
        let sum = |dtype: DType| -> Result<Raw> {
            let mut total = start(Expr::leaf(self).cast(dtype), 0.0)?;
            total.add_at(axis, ids, &values.cast(dtype)?, out)?;
            Ok(total)
        };
        let (pick, neutral) = match (by.reduction, &hits) {
            (Reduction::Max, _) => (Pick::Max, f64::NEG_INFINITY),
            (Reduction::Min, _) => (Pick::Min, f64::INFINITY),
            (Reduction::Mean, Some(hits)) => {
                let dtype = wide(self.dtype());
                let count = (Expr::leaf(hits) + f64::from(by.include_self)).with(Binary::Max, 1.0);
                return mean(sum(dtype)?, targets.spread(count.cast(dtype), dims), self.dtype());
            }
            _ => return sum(self.dtype()),
        };
        let mut result = start(Expr::leaf(&self.detach()), neutral)?.array;
        kernels::scatter_pick(&mut result, axis, &ids.array, &values.array, out, pick)?;
        let op = ScatterExtreme { axis, out: out.iter().copied().collect() };
        Ok(match &is_left_out {
            Some(is_left_out) => record(op, &[self, ids, values, is_left_out], result),
            None => record(op, &[self, ids, values], result),
        })
    }
}

/// The counts are positive.
fn mean(mut total: Raw, count: Expr, dtype: DType) -> Result<Raw> {
    if !dtype.is_float() {
        let was_rounded_up = Expr::leaf(&total).binary(Binary::Rem, count.clone()).with(Binary::Lt, 0.0);
        return (Expr::leaf(&total) / count - was_rounded_up.cast(dtype)).eval();
    }
    if total.dtype() != dtype {
        return (Expr::leaf(&total) / count).cast(dtype).eval();
    }
    total.write_all(Some(Binary::Div), count)?;
    Ok(total)
}

/// The start, the positions, the values, and perhaps where the start is left out. Equal extremes share the gradient
/// evenly, and a NaN is an extreme.
struct ScatterExtreme {
    axis: usize,
    out: Sources,
}

impl Op for ScatterExtreme {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (&Self { axis, ref out }, ids, y) = (self, saved.input(1), saved.result().detach());
        let (dtype, counted) = (y.dtype(), wide(y.dtype()));
        let is_extreme = |input: usize, extreme: &Raw| {
            let x = saved.input(input).detach();
            x.wide()
                .binary(Binary::Eq, extreme.wide())
                .binary(Binary::Or, x.wide().binary(Binary::Ne, x.wide()))
        };
        let start_wins = match saved.optional(3) {
            Some(is_left_out) => {
                is_extreme(0, &y).binary(Binary::And, Expr::leaf(&is_left_out).unary(Unary::Not))
            }
            None => is_extreme(0, &y),
        };
        let value_wins = is_extreme(2, &y.take_trusted(axis, &ids, out)?).cast(counted).eval()?;
        let mut ties = start_wins.clone().cast(counted).eval()?;
        kernels::trusting_indices(ids.place(), || ties.add_at(axis, &ids, &value_wins, out))?;
        let each = (upstream.wide() / Expr::leaf(&ties)).cast(dtype).eval()?;
        drop((ties, upstream));
        let share =
            |wins: Expr, each: &Raw| wins.select(Expr::leaf(each), Expr::leaf(each).number(0.0)).eval();
        sink.add_with(2, || {
            share(Expr::leaf(&value_wins).with(Binary::Ne, 0.0), &each.take_trusted(axis, &ids, out)?)
        })?;
        sink.add_with(0, || share(start_wins, &each))
    }
}
