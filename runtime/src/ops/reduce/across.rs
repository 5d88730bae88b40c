//! Reductions over axes of which other processes hold parts.

use crate::autograd::{Collective, Raw, wide};
use crate::fuse::Expr;
use crate::named::Window;
use shapewise_kernels::{AxisSet, DType, Reduce, Result, Scalar, Unary};

impl Expr {
    /// How many of this process's elements go into each of the result's.
    pub fn count_over(&self, over: AxisSet) -> usize {
        over.iter().fold(1, |count: usize, axis| count.saturating_mul(self.dims()[axis]))
    }

    /// The sum, never in half precision.
    pub fn sum_across(self, over: AxisSet, collective: &Collective) -> Result<Raw> {
        self.widened().sum(over)?.summed_across(collective)
    }

    /// The mean of `count` elements in all, as `f64`, in which the parts' weights lose nothing. A mean of means does
    /// not overflow where a sum would.
    pub fn mean_across(self, over: AxisSet, count: usize, collective: &Collective) -> Result<Raw> {
        let (how, weight) = match self.count_over(over) {
            _ if count == 0 => (Reduce::Mean, 1.0),
            0 => (Reduce::Sum, 1.0),
            own => (Reduce::Mean, own as f64 / count as f64),
        };
        (Expr::leaf(&self.widened().fold(how, over)?).cast(DType::F64) * weight)
            .eval()?
            .summed_across(collective)
    }

    /// The largest or the smallest, outside the graph. MPI leaves open what these do with NaN, so each process compares.
    pub fn extreme_across(self, how: Reduce, over: AxisSet, collective: &Collective) -> Result<Raw> {
        let (rows, own) = (usize::from(self.count_over(over) > 0), self.fold(how, over)?.detach());
        Expr::leaf(&own.insert(0, rows).gathered(0, collective)?).fold(how, AxisSet::one(0))
    }

    /// Any reduction but a product.
    pub fn reduce_across(self, how: Reduce, over: AxisSet, collective: &Collective) -> Result<Raw> {
        let dtype = self.dtype();
        match how {
            Reduce::Sum => self.sum_across(over, collective)?.cast(dtype),
            Reduce::Mean => {
                let count = collective.total(self.count_over(over))?;
                self.mean_across(over, count, collective)?.cast(dtype)
            }
            _ if !self.is_tracked() => self.extreme_across(how, over, collective),
            _ => {
                let x = self.eval()?;
                let y = Expr::leaf(&x.detach()).extreme_across(how, over, collective)?;
                // Ties share the gradient evenly, wherever they are, as they would that of their mean.
                let wins = x.detach().equals(&y, over);
                let ties = wins.clone().cast(wide(dtype)).sum_across(over, collective)?;
                let terms =
                    wins.select(x.wide() / Expr::repeated(&ties, x.dims(), over), x.wide().number(0.0));
                Ok(terms.sum_across(over, collective)?.disguised_as(y.array))
            }
        }
    }
}

impl Raw {
    /// As [`arg_reduce`](Self::arg_reduce), for this part of a whole that has elements along `over`.
    pub(crate) fn arg_reduce_across(
        &self,
        over: &[usize],
        how: Reduce,
        part: &Window,
        collective: &Collective,
    ) -> Result<Raw> {
        let (x, set) = (self.detach(), over.iter().copied().collect());
        let number =
            |number: usize| Expr::constant(Scalar::Int(number as i64), DType::I64, x.dims(), x.place());
        let mut position = number(0);
        for &axis in over {
            let own = Expr::position(x.dims(), axis, x.place())?.cast(DType::I64);
            position = position * number(part.whole[axis]) + own + number(part.starts[axis]);
        }
        let loses = x.equals(&Expr::leaf(&x).extreme_across(how, set, collective)?, set).unary(Unary::Not);
        loses.select(number(i64::MAX as usize), position).extreme_across(Reduce::Min, set, collective)
    }
}
