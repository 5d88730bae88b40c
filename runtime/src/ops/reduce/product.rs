//! Products of floating-point elements, whose partial products can be far out of range where the whole is not.

use crate::autograd::{Raw, grad_enabled};
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, DType, Dims, Place, Reduce, Result, Scalar, Unary};

/// No partial product of this many factors from `f32` can leave the range of `f64`.
const FEW: usize = 6;
/// The power of two that one level stands for. A product of two numbers within a level of 1 is a normal `f64`.
const LEVEL: i32 = 500;

/// Numbers of any size: `part * 2^(LEVEL * level)`, with both in `f64`.
struct Unbounded {
    part: Raw,
    level: Raw,
}

impl Unbounded {
    fn of(x: &Raw) -> Result<Self> {
        let x = Expr::leaf(x).cast(DType::F64);
        let zero = x.number(0.0);
        let once = Self::levelled(x, zero)?;
        Self::levelled(Expr::leaf(&once.part), Expr::leaf(&once.level))
    }

    /// Brings a part that is within two levels of 1 to within one.
    fn levelled(part: Expr, level: Expr) -> Result<Self> {
        let (step, size) = (2f64.powi(LEVEL), part.clone().unary(Unary::Abs));
        // A zero would sink by a level each time, and take the derivatives by it out of range.
        let is_small = size
            .clone()
            .with(Binary::Lt, step.recip())
            .binary(Binary::And, size.clone().with(Binary::Gt, 0.0));
        let is_large = size.with(Binary::Gt, step);
        let choose = |large, small, otherwise| {
            part.number(otherwise).fill_where(is_large.clone(), large).fill_where(is_small.clone(), small)
        };
        let level = (level + choose(1.0, -1.0, 0.0)).eval()?;
        Ok(Self { part: (choose(step.recip(), step, 1.0) * part).eval()?, level })
    }

    fn times(&self, other: &Self) -> Result<Self> {
        let part = Expr::leaf(&self.part) * Expr::leaf(&other.part);
        Self::levelled(part, Expr::leaf(&self.level) + Expr::leaf(&other.level))
    }

    fn view(&self, view: impl Fn(&Raw) -> Raw) -> Self {
        Self { part: view(&self.part), level: view(&self.level) }
    }

    /// The two halves of an axis, which a 1 fills up if its length is odd.
    fn halves(&self, axis: usize) -> Result<[Self; 2]> {
        let len = self.part.dims()[axis];
        let padded = |x: &Raw, value| x.pad(&[(axis, 0, len % 2)], Scalar::Int(value));
        let even = Self { part: padded(&self.part, 1)?, level: padded(&self.level, 0)? };
        Ok([0, 1].map(|half| even.view(|x| x.slice(axis, half * len.div_ceil(2), len.div_ceil(2), 1))))
    }

    /// The product along an axis that is not empty.
    fn product(self, axis: usize) -> Result<Self> {
        if self.part.dims()[axis] == 1 {
            return Ok(self.view(|x| x.select(axis, 0)));
        }
        let [low, high] = self.halves(axis)?;
        low.times(&high)?.product(axis)
    }

    /// For each element, the product of the others. To divide the whole would fail at a zero and at an infinity.
    fn others(&self, axis: usize) -> Result<Self> {
        let len = self.part.dims()[axis];
        if len == 1 {
            return Ok(Self {
                part: Expr::leaf(&self.part).number(1.0).eval()?,
                level: self.level.zeros_like()?,
            });
        }
        let [low, high] = self.halves(axis)?;
        let other_pairs = low.times(&high)?.others(axis)?;
        let (low, high) = (other_pairs.times(&high)?, other_pairs.times(&low)?);
        let join = |low, high| Raw::concat(&[low, high], axis).map(|whole| whole.slice(axis, 0, len, 1));
        Ok(Self { part: join(low.part, high.part)?, level: join(low.level, high.level)? })
    }

    /// The nearest `f64`. Four levels are beyond its range either way.
    fn rounded(&self) -> Expr {
        let (level, step) = (Expr::leaf(&self.level), 2f64.powi(LEVEL));
        (1..=4).map(f64::from).fold(Expr::leaf(&self.part), |x, count| {
            let (is_above, is_below) =
                (level.clone().with(Binary::Ge, count), level.clone().with(Binary::Le, -count));
            x.number(1.0).fill_where(is_above, step).fill_where(is_below, step.recip()) * x
        })
    }
}

fn is_normal(x: &Raw) -> Expr {
    let size = Expr::leaf(x).unary(Unary::Abs);
    size.clone().with(Binary::Ge, f64::MIN_POSITIVE).binary(Binary::And, size.with(Binary::Lt, f64::INFINITY))
}

impl Expr {
    /// The product over some axes of a chain that is not tracked.
    pub fn product(self, over: AxisSet) -> Result<Raw> {
        let (dtype, axes) = (self.dtype(), over.iter().collect::<Dims>());
        let count = axes.iter().fold(1, |count: usize, &axis| count.saturating_mul(self.dims()[axis]));
        let is_safe = self.dims().contains(&0) || count <= if dtype == DType::F64 { 2 } else { FEW };
        // The CPU can look whether a plain product stayed in range, where a GPU would have to wait.
        if is_safe || self.place() == Place::Cpu {
            let plain = self.clone().cast(DType::F64).fold(Reduce::Prod, over)?;
            if is_safe || is_normal(&plain).holds()? {
                return plain.cast(dtype);
            }
            // A logarithm far out of range settles a product too, and so does one that is not finite.
            let x = self.clone().widened();
            let log = x.clone().unary(Unary::Abs).unary(Unary::Ln).sum(over)?;
            let is_near = Expr::leaf(&log)
                .unary(Unary::Abs)
                .with(Binary::Lt, if dtype == DType::F64 { 800.0 } else { 200.0 });
            if is_normal(&plain).binary(Binary::Or, is_near.unary(Unary::Not)).holds()? {
                let is_negative = (x.clone() + x.clone().unary(Unary::Recip)).with(Binary::Lt, 0.0);
                let sign = x.number(1.0).fill_where(is_negative, -1.0).fold(Reduce::Prod, over)?;
                let far = (Expr::leaf(&log).unary(Unary::Exp) * Expr::leaf(&sign)).cast(DType::F64);
                return is_normal(&plain).select(Expr::leaf(&plain), far).cast(dtype).eval();
            }
        }
        let whole = axes.iter().try_rfold(Unbounded::of(&self.eval()?)?, |x, &axis| x.product(axis))?;
        whole.rounded().cast(dtype).eval()
    }
}

impl Raw {
    /// For each element, the product of the others over some axes, in `f64`. There must be some elements.
    pub fn product_of_others(&self, over: AxisSet) -> Result<Expr> {
        if let Some(others) = self.others_by_division(over)? {
            return Ok(others);
        }
        let others = |x: &Raw, axis| Unbounded::of(x)?.others(axis)?.rounded().eval();
        Ok(Expr::leaf(&self.along(&over.iter().collect::<Dims>(), others)?))
    }

    /// The same, from the product of the elements that are not 0, if that is sure to be right. It has no derivatives.
    fn others_by_division(&self, over: AxisSet) -> Result<Option<Expr>> {
        if !self.is_looked_at() || grad_enabled() {
            return Ok(None);
        }
        let (x, is_zero) = (self.wide(), || self.wide().with(Binary::Eq, 0.0));
        let nonzero = || x.clone().fill_where(is_zero(), 1.0).cast(DType::F64);
        let whole = nonzero().product(over)?;
        // Beyond the range of `f64`, a product of narrower elements is beyond their range without any one of them.
        let is_narrow = self.dtype() != DType::F64;
        if !(is_normal(&whole).holds()? || (is_narrow && x.clone().unary(Unary::IsFinite).holds()?)) {
            return Ok(None);
        }
        let zeros = is_zero().cast(x.dtype()).sum(over)?;
        let repeated = |each: &Raw| Expr::repeated(each, self.dims(), over);
        if Expr::leaf(&zeros).with(Binary::Eq, 0.0).holds()? {
            return Ok(Some(repeated(&whole) / x.cast(DType::F64)));
        }
        let meets_zero = repeated(&zeros).binary(Binary::Gt, is_zero().cast(x.dtype()));
        Ok(Some((repeated(&whole) / nonzero()).fill_where(meets_zero, 0.0)))
    }
}
