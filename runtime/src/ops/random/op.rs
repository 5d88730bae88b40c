//! Samples from a counter-based sequence.

use crate::autograd::{Raw, repeatable};
use crate::fuse::Expr;
use crate::named::Window;
use shapewise_kernels::{
    AxisSet, Binary, DType, Distribution, Draw, Place, Reduce, Result, Scalar, Unary, {self as kernels},
};
use std::fmt::{self, Display};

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

    /// What a draw for the whole has in this part, so that no number of processes changes it. Only the part's range of
    /// the first axis is drawn, but all of each later one.
    fn within(&mut self, part: &Window, draw: impl FnOnce([u64; 2], &[usize]) -> Result<Raw>) -> Result<Raw> {
        let [key, counter] = self.advance_over(&part.whole);
        let Some(first) = part.whole.iter().position(|&len| len != 1).filter(|_| !part.is_all()) else {
            return Ok(part.cut(draw([key, counter], &part.whole)?.into_array())?.into());
        };
        let before = part.whole[first + 1..]
            .iter()
            .fold(part.starts[first] as u64, |at, &len| at.wrapping_mul(len as u64));
        let mut slab = *part;
        (slab.whole[first], slab.starts[first]) = (part.dims[first], 0);
        Ok(slab.cut(draw([key, counter.wrapping_add(before)], &slab.whole)?.into_array())?.into())
    }

    /// The state, for the description of a draw that processes share.
    pub fn noted(&self) -> impl Display + use<> {
        let Self { key, counter } = *self;
        fmt::from_fn(move |f| write!(f, ", from a generator in the state {:?}", [key, counter]))
    }

    pub fn sample(&mut self, from: Distribution, part: &Window, dtype: DType, place: Place) -> Result<Raw> {
        self.within(part, |[key, counter], dims| {
            kernels::random(from, key, counter, dims, dtype, place).map(Raw::from)
        })
    }

    /// A function of uniform samples. It is composed where the device has no kernel for it.
    fn draw(draw: Draw, [key, counter]: [u64; 2], dims: &[usize], place: Place) -> Result<Raw> {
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
    pub fn mask(&mut self, probability: f64, part: &Window, place: Place) -> Result<Raw> {
        self.within(part, |state, dims| Self::draw(Draw::Below(probability as f32), state, dims, place))
    }

    /// Whole numbers from `low` up to, but without, `low + span`. The span is at most 2^32, so that the 53 bits of
    /// a sample leave no bias to speak of.
    pub fn integers(&mut self, low: i64, span: u64, part: &Window, place: Place) -> Result<Raw> {
        self.within(part, |state, dims| Self::draw(Draw::Integers { low, span }, state, dims, place))
    }

    /// The numbers below `len` in random order.
    pub fn permutation(&mut self, len: usize, place: Place) -> Result<Raw> {
        Self::draw(Draw::Permutation, self.advance_over(&[len]), &[len], place)
    }

    /// Positions along `axis`, each drawn with the probabilities `softmax(logits)`. Each row's largest logit
    /// is [required](Expr::require_finite) to be finite.
    pub fn categorical(&mut self, logits: &Raw, axis: usize, part: &Window) -> Result<Raw> {
        let (logits, row) = (logits.detach(), AxisSet::one(axis));
        let peak = logits.wide().reduce(Reduce::Max, row)?;
        Expr::leaf(&peak).require_finite()?;
        // The first running total to pass a uniform point: one sample a row, and never a class of weight zero.
        let weights = (logits.wide() - Expr::repeated(&peak, logits.dims(), row)).unary(Unary::Exp);
        // Only the CPU has a kernel that widens them as it reads.
        let weights = if logits.place() == Place::Cpu { weights } else { weights.cast(DType::F64) }.eval()?;
        let unit = self.sample(Distribution::Uniform, &part.without(axis), DType::F64, logits.place())?;
        if let Some(chosen) = kernels::choose(&weights.array, &unit.array, axis)? {
            return Ok(chosen.into());
        }
        let totals = weights.cast(DType::F64)?.cumsum(axis, false)?;
        let point = (Expr::leaf(&unit) * Expr::leaf(&totals.select(axis, logits.dims()[axis] - 1))).eval()?;
        let passed = Expr::leaf(&totals).binary(Binary::Le, Expr::repeated(&point, logits.dims(), row));
        passed.cast(DType::I64).sum(row)
    }
}
