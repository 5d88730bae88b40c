//! Distinct values and counts, by position. They are composed of sorts, look-ups and scatters.

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{self as kernels, Array, AxisSet, Binary, DType, Reduce, Result, Scalar};

/// What is wanted beside the distinct values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Beside {
    Nothing,
    Counts,
    Inverse,
}

/// From this many on, elements of one byte are counted and not sorted.
const MANY_BYTES: usize = 512;

impl Raw {
    /// How often each of `0..bins` comes over some axes, whose earliest the bins replace. Weights have this value's sizes.
    pub fn bincount(&self, over: AxisSet, bins: usize, weights: Option<Raw>) -> Result<Raw> {
        let weights = match weights {
            Some(weights) => weights,
            None => Raw::everywhere(Scalar::Int(1), DType::I64, self.dims(), self.place())?,
        };
        let (axis, mut dims) = (over.iter().next().unwrap_or(0), over.others_of(self.dims()));
        dims.insert(axis, bins);
        let mut kept = (0..dims.len()).filter(|&at| at != axis);
        let out = Sources::new(
            (0..self.rank()).map(|at| (if over.contains(at) { None } else { kept.next() }, Some(at))),
        );
        let mut totals = Raw::from(Array::full(&dims, Scalar::Int(0), weights.dtype(), self.place())?);
        totals.add_at(axis, self, &weights, &out)?;
        Ok(totals)
    }

    /// The distinct slices along `axis`, in order.
    pub(super) fn unique(&self, axis: usize, beside: Beside) -> Result<(Raw, Option<Raw>)> {
        let len = self.dims()[axis];
        let width = AxisSet::one(axis).others_of(self.dims()).iter().product();
        if width == 1 && self.dtype().size() == 1 && len >= MANY_BYTES {
            return self.unique_bytes(axis, beside);
        }
        let rows = self.detach().move_axis(axis, 0).reshape(&[len, width])?;
        let order = rows.order_of_rows()?;
        let is_start = rows.take_list(0, &order)?.starts_of_runs()?;
        let starts = Raw::from(kernels::nonzero(&is_start.array)?);
        let count = starts.count();
        let other = match beside {
            Beside::Nothing => None,
            Beside::Counts => {
                let ends = starts.pad(&[(0, 0, 1)], Scalar::Int(len as i64))?.slice(0, 1, count, 1);
                Some((Expr::leaf(&ends) - Expr::leaf(&starts)).eval()?)
            }
            Beside::Inverse => {
                let runs = kernels::cumsum(&is_start.cast(DType::I64)?.array, 0, false)?;
                let mut inverse = Raw::from(Array::full(&[len], Scalar::Int(-1), DType::I64, self.place())?);
                let out = Sources::new([(None, Some(0))]);
                kernels::trusting_indices(self.place(), || inverse.add_at(0, &order, &runs.into(), &out))?;
                Some(inverse)
            }
        };
        let firsts = order.take_list(0, &starts)?;
        drop((order, starts));
        Ok((self.take_list(axis, &firsts)?, other))
    }

    /// The positions that sort the rows of a matrix as words are sorted. Stable sorts do that, from the last column on.
    fn order_of_rows(&self) -> Result<Raw> {
        let mut columns = (0..self.dims()[1]).rev().map(|at| self.select(1, at));
        let Some(last) = columns.next() else { return Ok(Array::iota(self.dims()[0], self.place())?.into()) };
        columns.try_fold(last.argsort(0, false)?, |order, column| {
            order.take_list(0, &column.take_list(0, &order)?.argsort(0, false)?)
        })
    }

    /// Whether each row of a matrix is the first, or differs from the one before.
    fn starts_of_runs(&self) -> Result<Raw> {
        let (len, width) = (self.dims()[0], self.dims()[1]);
        let rows = if width == 1 { self.select(1, 0) } else { self.clone() };
        let [before, after] = [0, 1].map(|start| Expr::leaf(&rows.slice(0, start, len.saturating_sub(1), 1)));
        let differs = before.binary(Binary::Ne, after);
        let differs =
            if width == 1 { differs.eval()? } else { differs.fold(Reduce::Max, AxisSet::one(1))? };
        differs.pad(&[(0, len.min(1), 0)], Scalar::Bool(true))
    }

    /// As [`unique`](Self::unique), where each slice is one byte.
    fn unique_bytes(&self, axis: usize, beside: Beside) -> Result<(Raw, Option<Raw>)> {
        let (bytes, all) = (self.reshape(&[self.count()])?, AxisSet::one(0));
        let tally = if self.dtype() == DType::Bool {
            let trues = Expr::repeated(&Expr::leaf(&bytes).cast(DType::I64).sum(all)?, &[2], all);
            let falses = trues.number(bytes.count() as f64) - trues.clone();
            Expr::position(&[2], 0, self.place())?.cast(DType::Bool).select(trues, falses).eval()?
        } else {
            kernels::trusting_indices(self.place(), || bytes.cast(DType::I32)?.bincount(all, 256, None))?
        };
        let is_present = tally.cast(DType::Bool)?;
        let present = Raw::from(kernels::nonzero(&is_present.array)?);
        let other = match beside {
            Beside::Nothing => None,
            Beside::Counts => Some(tally.take_list(0, &present)?),
            Beside::Inverse => {
                let so_far = Raw::from(kernels::cumsum(&is_present.cast(DType::I64)?.array, 0, false)?);
                Some((Expr::leaf(&so_far) - 1.0).eval()?.take_list(0, &bytes.cast(DType::I32)?)?)
            }
        };
        let mut dims = self.shape();
        dims[axis] = present.count();
        Ok((present.cast(self.dtype())?.reshape(&dims)?, other))
    }
}
