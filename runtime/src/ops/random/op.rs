//! Samples from a counter-based sequence.

use crate::autograd::{Raw, repeatable};
use crate::fuse::Expr;
use shapewise_kernels::{
    AxisSet, Binary, DType, Distribution, Draw, Place, Reduce, Result, Scalar, Unary, {self as kernels},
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

    fn advance_over(&mut self, dims: &[usize]) -> [u64; 2] {
        self.advance(dims.iter().fold(1, |count: u64, &len| count.wrapping_mul(len as u64)))
    }

    pub fn sample(&mut self, from: Distribution, dims: &[usize], dtype: DType, place: Place) -> Result<Raw> {
        let [key, counter] = self.advance_over(dims);
        kernels::random(from, key, counter, dims, dtype, place).map(Raw::from)
    }

    /// A function of uniform samples. It is composed where the device has no kernel for it.
    fn draw(&mut self, draw: Draw, dims: &[usize], place: Place) -> Result<Raw> {
        let [key, counter] = self.advance_over(dims);
        if let Some(drawn) = kernels::draw(draw, key, counter, dims, place)? {
            return Ok(drawn.into());
        }
        let unit =
            |dtype| kernels::random(Distribution::Uniform, key, counter, dims, dtype, place).map(Raw::from);
        match draw {
            Draw::Below(limit) => Expr::leaf(&unit(DType::F32)?).with(Binary::Lt, limit.into()).eval(),
            Draw::Integers { low, span } => {
                let low = Expr::constant(Scalar::Int(low), DType::I64, dims, place);
                ((Expr::leaf(&unit(DType::F64)?) * span as f64).cast(DType::I64) + low).eval()
            }
            Draw::Permutation => unit(DType::F64)?.argsort(0, false),
        }
    }

    /// A mask whose elements are true with this probability.
    pub fn mask(&mut self, probability: f64, dims: &[usize], place: Place) -> Result<Raw> {
        self.draw(Draw::Below(probability as f32), dims, place)
    }

    /// Whole numbers from `low` up to, but without, `low + span`. The span is at most 2^32, so that the 53 bits of
    /// a sample leave no bias to speak of.
    pub fn integers(&mut self, low: i64, span: u64, dims: &[usize], place: Place) -> Result<Raw> {
        self.draw(Draw::Integers { low, span }, dims, place)
    }

    /// The numbers below `len` in random order.
    pub fn permutation(&mut self, len: usize, place: Place) -> Result<Raw> {
        self.draw(Draw::Permutation, &[len], place)
    }

    /// Positions along `axis`, each drawn with the probabilities `softmax(logits)`. Each row's largest logit
    /// is [required](Expr::require_finite) to be finite.
    pub fn categorical(&mut self, logits: &Raw, axis: usize) -> Result<Raw> {
        let (logits, row) = (logits.detach(), AxisSet::one(axis));
        let peak = logits.wide().reduce(Reduce::Max, row)?;
        Expr::leaf(&peak).require_finite()?;
        // The first running total to pass a uniform point: one sample a row, and never a class of weight zero.
        let weights = (logits.wide() - Expr::repeated(&peak, logits.dims(), row)).unary(Unary::Exp);
        // Only the CPU has a kernel that widens them as it reads.
        let weights = if logits.place() == Place::Cpu { weights } else { weights.cast(DType::F64) }.eval()?;
        let unit = self.sample(Distribution::Uniform, peak.dims(), DType::F64, logits.place())?;
        if let Some(chosen) = kernels::choose(&weights.array, &unit.array, axis)? {
            return Ok(chosen.into());
        }
        let totals = weights.cast(DType::F64)?.cumsum(axis, false)?;
        let point = (Expr::leaf(&unit) * Expr::leaf(&totals.select(axis, logits.dims()[axis] - 1))).eval()?;
        let passed = Expr::leaf(&totals).binary(Binary::Le, Expr::repeated(&point, logits.dims(), row));
        passed.cast(DType::I64).sum(row)
    }
}
