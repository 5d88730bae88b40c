//! Values made from nothing but sizes, and from a seed.

use shapewise_kernels::{
    self as kernels, Array, AxisSet, Binary, DType, Distribution, Place, Reduce, Result, Scalar, Unary,
};

use super::{Expr, Raw};

impl Expr {
    /// Each element's position along `axis`, as `i64`.
    pub fn position(dims: &[usize], axis: usize, place: Place) -> Result<Expr> {
        if dims.contains(&0) {
            return Ok(Expr::constant(Scalar::Int(0), DType::I64, dims, place));
        }
        Ok(Expr::leaf(&Array::iota(dims[axis], place)?.into()).broadcast(dims, &[axis]))
    }
}

impl Raw {
    pub fn zeros_like(&self) -> Result<Raw> {
        Array::full(self.dims(), Scalar::Int(0), self.dtype(), self.place()).map(Raw::from)
    }

    /// Ones where the row equals the column, and zeros elsewhere.
    pub fn eye(rows: usize, columns: usize, dtype: DType, place: Place) -> Result<Raw> {
        let position = |axis| Expr::position(&[rows, columns], axis, place);
        position(0)?.binary(Binary::Eq, position(1)?).cast(dtype).eval()
    }

    /// `len` evenly spaced numbers. Each half counts from its own end, so both ends are exact.
    pub fn linspace(start: f64, end: f64, len: usize, dtype: DType, place: Place) -> Result<Raw> {
        let last = len.saturating_sub(1) as f64;
        let step = (end - start) / last.max(1.0);
        let at = Expr::position(&[len], 0, place)?.cast(DType::F64);
        let (rising, falling) = (at.clone() * step + start, (at.clone() - last) * step + end);
        at.with(Binary::Le, last / 2.0).select(rising, falling).cast(dtype).eval()
    }
}

/// A position in a counter-based random sequence. These two numbers are a generator's whole state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub key: u64,
    pub counter: u64,
}

impl Stream {
    pub fn bits(&mut self) -> u64 {
        let bits = kernels::random_bits(self.key, self.counter);
        self.counter = self.counter.wrapping_add(1);
        bits
    }

    pub fn sample(&mut self, from: Distribution, dims: &[usize], dtype: DType, place: Place) -> Result<Raw> {
        let samples = Raw::from(kernels::random(from, self.key, self.counter, dims, dtype, place)?);
        self.counter = self.counter.wrapping_add(samples.count() as u64);
        Ok(samples)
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
