//! Samples from a counter-based sequence.

use crate::autograd::{Raw, repeatable};
use crate::fuse::Expr;
use shapewise_kernels::{
    AxisSet, Binary, DType, Distribution, Place, Reduce, Result, Scalar, Unary, {self as kernels},
};

/// A position in a counter-based random sequence. These two numbers are a generator's whole state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub key: u64,
    pub counter: u64,
}

impl Stream {
    /// The state from which to draw `count` numbers. A function that is run again gets its first run's.
    fn advance(&mut self, count: u64) -> [u64; 2] {
        let own = [self.key, self.counter];
        repeatable(own).unwrap_or_else(|| {
            self.counter = self.counter.wrapping_add(count);
            own
        })
    }

    pub fn bits(&mut self) -> u64 {
        let [key, counter] = self.advance(1);
        kernels::random_bits(key, counter)
    }

    pub fn sample(&mut self, from: Distribution, dims: &[usize], dtype: DType, place: Place) -> Result<Raw> {
        let [key, counter] =
            self.advance(dims.iter().fold(1, |count: u64, &len| count.wrapping_mul(len as u64)));
        kernels::random(from, key, counter, dims, dtype, place).map(Raw::from)
    }

    /// Whole numbers from `low` up to, but without, `low + span`. The span is at most 2^32, so that the 53 bits of
    /// a sample leave no bias to speak of.
    pub fn integers(&mut self, low: i64, span: u64, dims: &[usize], place: Place) -> Result<Raw> {
        let unit = Expr::leaf(&self.sample(Distribution::Uniform, dims, DType::F64, place)?);
        ((unit * span as f64).cast(DType::I64) + Expr::constant(Scalar::Int(low), DType::I64, dims, place))
            .eval()
    }

    /// The numbers below `len` in random order.
    pub fn permutation(&mut self, len: usize, place: Place) -> Result<Raw> {
        self.sample(Distribution::Uniform, &[len], DType::F64, place)?.argsort(0, false)
    }

    /// Positions along `axis`, each drawn with the probabilities `softmax(logits)`. Each row's largest logit
    /// is [required](Expr::require_finite) to be finite.
    pub fn categorical(&mut self, logits: &Raw, axis: usize) -> Result<Raw> {
        let (logits, row) = (logits.detach(), AxisSet::one(axis));
        let peak = logits.wide().reduce(Reduce::Max, row)?;
        Expr::leaf(&peak).require_finite()?;
        // The first running total to pass a uniform point: one sample a row, and never a class of weight zero.
        let shifted = logits.wide() - Expr::repeated(&peak, logits.dims(), row);
        let totals = shifted.unary(Unary::Exp).cast(DType::F64).eval()?.cumsum(axis, false)?;
        let unit = self.sample(Distribution::Uniform, peak.dims(), DType::F64, logits.place())?;
        let point = (Expr::leaf(&unit) * Expr::leaf(&totals.select(axis, logits.dims()[axis] - 1))).eval()?;
        let passed = Expr::leaf(&totals).binary(Binary::Le, Expr::repeated(&point, logits.dims(), row));
        passed.cast(DType::I64).sum(row)
    }
}
