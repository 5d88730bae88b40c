//! Lets a step go ahead on a GPU before the host knows whether it is to be skipped.
//!
//! Each write then chooses between its new and its old values on the device. The counts of updates live there too.
//! Parameters with one count share one array for it, so a step needs a few more launches, whatever the model's size.

use crate::autograd::{Raw, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Array, Binary, DType, Element, Place, Result, Scalar, Unary};

/// A number of updates.
#[derive(Clone)]
pub(super) enum Count {
    Known(u64),
    /// An `i64` scalar.
    OnDevice(Raw),
}

impl Default for Count {
    fn default() -> Self {
        Self::Known(0)
    }
}

impl Count {
    /// The number, for which a GPU is waited for.
    pub fn read(&self) -> Result<u64> {
        match self {
            Self::Known(count) => Ok(*count),
            Self::OnDevice(count) => Ok(i64::from_scalar(count.array().scalar()?).cast_unsigned()),
        }
    }

    /// The number as an `i64` scalar, wherever it is.
    pub fn to_raw(&self) -> Result<Raw> {
        match self {
            Self::Known(count) => Array::from_slice(&[], &[count.cast_signed()]).map(Raw::from),
            Self::OnDevice(count) => Ok(count.clone()),
        }
    }

    /// Whether the two are equal, as far as the host can tell.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => a == b,
            (Self::OnDevice(a), Self::OnDevice(b)) => a.is_alias(b),
            _ => false,
        }
    }
}

/// One step's condition, with what has been computed from it.
pub(super) struct Gate {
    /// The [pending verdict](super::screen::Verdict::Pending) on each device that has needed it. If there is none, the
    /// step is certain.
    verdicts: Vec<Raw>,
    /// Each count from before the step, with what it has become.
    counts: Vec<(Count, Raw)>,
    /// Adam's factors for each of the latter, in each type.
    factors: Vec<(Raw, [Raw; 2])>,
}

/// A step's verdict on one device, unless the step is certain.
pub(super) struct Condition(Option<Raw>);

impl Condition {
    /// As [`Raw::update`], but a skipped step leaves the elements as they are.
    pub fn update(&self, target: &mut Raw, next: impl FnOnce(Expr) -> Expr) -> Result<()> {
        let Some(verdict) = &self.0 else { return target.update(next) };
        target.update(|old| {
            let passed = Expr::leaf(verdict).broadcast(old.dims(), &[]).cast(DType::Bool);
            passed.select(next(old.clone()), old)
        })
    }
}

impl Gate {
    pub fn new(pending: Option<Raw>) -> Self {
        Self { verdicts: pending.into_iter().collect(), counts: Vec::new(), factors: Vec::new() }
    }

    /// The device that decides, or the CPU.
    pub fn place(&self) -> Place {
        self.verdicts.first().map_or(Place::Cpu, Raw::place)
    }

    /// Counts this step, unless it is skipped, for something that is at `place`.
    pub fn advance(&mut self, count: &mut Count, place: Place) -> Result<Condition> {
        let Some(first) = self.verdicts.first() else {
            *count = Count::Known(count.read()? + 1);
            return Ok(Condition(None));
        };
        let verdict = match self.verdicts.iter().find(|verdict| verdict.place() == place) {
            Some(verdict) => verdict.clone(),
            None => self.verdicts.push_mut(first.to(place)?).clone(),
        };
        let next = match self.counts.iter().find(|(old, new)| old.is(count) && new.place() == place) {
            Some((_, new)) => new.clone(),
            None => {
                let old = match &*count {
                    Count::Known(old) => {
                        Expr::constant(Scalar::Int(old.cast_signed()), DType::I64, &[], place)
                    }
                    Count::OnDevice(old) => Expr::leaf(&old.to(place)?),
                };
                let new = (old + Expr::leaf(&verdict).cast(DType::I64)).eval()?;
                self.counts.push_mut((count.clone(), new)).1.clone()
            }
        };
        *count = Count::OnDevice(next);
        Ok(Condition(Some(verdict)))
    }

    /// What Adam multiplies its step and the root of its mean square by, after `count` updates of `parameter`. They make
    /// up for means that started at zero.
    pub fn adam_factors(
        &mut self,
        count: &Count,
        betas: [f64; 2],
        rate: f64,
        parameter: &Raw,
    ) -> Result<[Expr; 2]> {
        let (dtype, dims) = (wide(parameter.dtype()), parameter.dims());
        let count = match count {
            Count::OnDevice(count) => count,
            Count::Known(count) => {
                let [first, second] = betas.map(|beta| 1.0 - beta.powf(*count as f64));
                let constant = |factor| Expr::constant(Scalar::Float(factor), dtype, dims, parameter.place());
                return Ok([rate / first, second.sqrt().recip()].map(constant));
            }
        };
        let known =
            self.factors.iter().position(|(of, [factor, _])| of.is_alias(count) && factor.dtype() == dtype);
        let at = known.unwrap_or(self.factors.len());
        if known.is_none() {
            let steps = Expr::leaf(count).cast(DType::F64);
            let [first, second] =
                betas.map(|beta| steps.number(1.0) - steps.number(beta).binary(Binary::Pow, steps.clone()));
            let (first, second) = (steps.number(rate) / first, second.unary(Unary::Sqrt).unary(Unary::Recip));
            self.factors.push((count.clone(), [first.cast(dtype).eval()?, second.cast(dtype).eval()?]));
        }
        Ok(self.factors[at].1.each_ref().map(|factor| Expr::leaf(factor).broadcast(dims, &[])))
    }
}
