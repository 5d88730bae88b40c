//! Medians and quantiles, by position. They look elements up, and so have the derivatives of `take`.

use super::settings::Between;
use crate::autograd::{Raw, wide};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, Array, AxisSet, DType, Dims, Reduce, Result, Unary};

impl Raw {
    /// The elements that a stable sort along `axis` would put at a list of ranks, or the first NaN. The ranks may be on the CPU.
    fn at_ranks(&self, axis: usize, ranks: &Raw) -> Result<Raw> {
        if let Some(ranks) = ranks.array.as_slice::<i64>() {
            let ranks = Vec::from_iter(ranks.iter().map(|&rank| rank as usize));
            if let Some(ids) = kernels::rank_positions(&self.array, axis, &ranks)? {
                return self.take_along(axis, &ids.into());
            }
        }
        let mut ids = self.argsort(axis, false)?.take_list(axis, &ranks.to(self.place())?)?;
        if self.dtype().is_float() && ids.count() > 0 {
            let over = AxisSet::one(axis);
            let has_nan = Expr::leaf(&self.detach()).unary(Unary::IsNan).fold(Reduce::Max, over)?;
            let [has_nan, first_nan] =
                [has_nan, self.arg_reduce(&[axis], true)?].map(|row| Expr::repeated(&row, ids.dims(), over));
            ids = has_nan.select(first_nan, Expr::leaf(&ids)).eval()?;
        }
        self.take_along(axis, &ids)
    }

    fn dims_without(&self, over: &[usize]) -> Dims {
        over.iter().copied().collect::<AxisSet>().others_of(self.dims())
    }

    /// The axes are not empty.
    pub fn median(&self, over: &[usize]) -> Result<Raw> {
        let (rows, axis) = self.as_one_axis(over)?;
        let middle = Array::from_slice(&[1], &[(rows.dims()[axis] as i64 - 1) / 2])?;
        rows.at_ranks(axis, &middle.into())?.reshape(&self.dims_without(over))
    }

    /// The axes are not empty. Those of `q`, which may be on the CPU, come first in the result.
    pub(super) fn quantile(&self, over: &[usize], q: &Raw, between: Between) -> Result<Raw> {
        let (rows, axis) = self.as_one_axis(over)?;
        let (last, count) = (rows.dims()[axis] - 1, q.count());
        // In its own precision, the `f32` 0.3 of 10 is exactly 3, as its author meant.
        let precision = if last < 1 << f32::MANTISSA_DIGITS { wide(q.dtype()) } else { DType::F64 };
        let rank = (Expr::leaf(&q.reshape(&[count])?).cast(precision) * last as f64).eval()?;
        let rounded = |how| Expr::leaf(&rank.detach()).unary(how);
        let whole = |how| rounded(how).cast(DType::I64).eval();
        let picked = |ranks: Raw| rows.at_ranks(axis, &ranks).map(|picked| picked.move_axis(axis, 0));
        let found = match between {
            Between::Lower => picked(whole(Unary::Floor)?)?.contiguous()?,
            Between::Higher => picked(whole(Unary::Ceil)?)?.contiguous()?,
            Between::Nearest => picked(whole(Unary::Round)?)?.contiguous()?,
            Between::Linear | Between::Midpoint => {
                let both = picked(Raw::concat(&[whole(Unary::Floor)?, whole(Unary::Ceil)?], 0)?)?;
                let [low, high] = [0, count].map(|start| both.slice(0, start, count, 1).wide());
                let weight = if between == Between::Midpoint {
                    low.number(0.5)
                } else {
                    let weight = (Expr::leaf(&rank) - rounded(Unary::Floor)).cast(low.dtype()).eval()?;
                    Expr::leaf(&weight.to(self.place())?).broadcast(low.dims(), &[0])
                };
                low.weighted_mean(high, weight).cast(self.dtype()).eval()?
            }
        };
        found.reshape(&q.dims().iter().chain(&*self.dims_without(over)).copied().collect::<Dims>())
    }
}
