//! The arithmetic of one parameter's update. Each buffer takes one fused pass, in place.

use super::conditional_step::{Condition, Count, Gate};
use crate::autograd::{Raw, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Array, Binary, DType, Result, Scalar, Unary};

#[derive(Clone, Copy, Debug)]
pub(super) enum Rule {
    Sgd { momentum: f64, nesterov: bool },
    Adam { betas: [f64; 2], eps: f64, decoupled: bool },
}

/// What a rule remembers of one parameter.
#[derive(Clone, Default)]
pub(super) struct History {
    /// How often this parameter was updated.
    pub steps: Count,
    /// As [`Rule::buffer_names`] lists them; never in half precision.
    pub buffers: [Option<Raw>; 3],
}

impl Rule {
    pub fn adam(decoupled: bool) -> Self {
        Self::Adam { betas: [0.9, 0.999], eps: 1e-8, decoupled }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sgd { .. } => "Sgd",
            Self::Adam { decoupled: false, .. } => "Adam",
            Self::Adam { decoupled: true, .. } => "AdamW",
        }
    }

    /// The buffers that a parameter of this element type needs, by their names in a checkpoint.
    pub fn buffer_names(self, dtype: DType) -> [Option<&'static str>; 3] {
        let residual = (wide(dtype) != dtype).then_some("residual");
        match self {
            Self::Sgd { momentum, .. } => [(momentum > 0.0).then_some("momentum_buffer"), None, residual],
            Self::Adam { .. } => [Some("exp_avg"), Some("exp_avg_sq"), residual],
        }
    }

    /// The largest gradient from which this rule's state and its change to a parameter of this type stay finite.
    pub fn largest_gradient(self, dtype: DType, rate: f64) -> f64 {
        let state = largest(wide(dtype));
        match self {
            // The margin is for the rounding of the square, and for weight decay.
            Self::Adam { .. } => 0.99 * state.sqrt(),
            Self::Sgd { momentum, .. } => {
                (state / rate.max(1.0)).min(largest(dtype) / rate.abs()) * (1.0 - momentum)
            }
        }
    }

    /// Makes the buffers that are missing, and brings the others to the parameter's device.
    fn prepare(self, parameter: &Raw, history: &mut History) -> Result<()> {
        let (dtype, place) = (parameter.dtype(), parameter.place());
        for (name, buffer) in self.buffer_names(dtype).into_iter().zip(&mut history.buffers) {
            *buffer = match (name, &*buffer) {
                (None, _) => None,
                (_, None) => Some(Array::full(parameter.dims(), Scalar::Int(0), wide(dtype), place)?.into()),
                (_, Some(kept)) if kept.place() != place => Some(kept.to(place)?),
                _ => continue,
            };
        }
        Ok(())
    }

    pub fn apply(
        self,
        parameter: &mut Raw,
        grad: &Raw,
        history: &mut History,
        rate: f64,
        decay: f64,
        gate: &mut Gate,
    ) -> Result<()> {
        self.prepare(parameter, history)?;
        let condition = gate.advance(&mut history.steps, parameter.place())?;
        let (penalty, shrink) = match self {
            Self::Adam { decoupled: true, .. } => (0.0, 1.0 - rate * decay),
            _ => (decay, 1.0),
        };
        let slope = |value: &dyn Fn() -> Expr| {
            if penalty > 0.0 { grad.wide() + value() * penalty } else { grad.wide() }
        };
        let current = || parameter.detach().wide();
        match (self, &mut history.buffers) {
            (Self::Adam { betas: [a, b], eps, .. }, [Some(mean), Some(square), residual]) => {
                condition.update(mean, |old| old * a + slope(&current) * (1.0 - a))?;
                condition.update(square, |old| old * b + slope(&current).unary(Unary::Square) * (1.0 - b))?;
                let [stride, warmth] = gate.adam_factors(&history.steps, [a, b], rate, parameter)?;
                let spread =
                    Expr::leaf(square).unary(Unary::Sqrt) * warmth + eps.max(least_eps(square.dtype()));
                descend(parameter, residual, &condition, |old| {
                    old * shrink - Expr::leaf(mean) / spread * stride
                })
            }
            (Self::Sgd { momentum, nesterov }, [Some(velocity), _, residual]) => {
                condition.update(velocity, |old| old * momentum + slope(&current))?;
                descend(parameter, residual, &condition, |old| {
                    let velocity = Expr::leaf(velocity);
                    let direction =
                        if nesterov { slope(&|| old.clone()) + velocity * momentum } else { velocity };
                    old - direction * rate
                })
            }
            (_, [.., residual]) => descend(parameter, residual, &condition, |old| {
                let direction = slope(&|| old.clone());
                old - direction * rate
            }),
        }
    }
}

/// The largest finite number of a floating-point type.
fn largest(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => half::f16::MAX.into(),
        DType::BF16 => half::bf16::MAX.into(),
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    }
}

/// The square of a smaller gradient vanishes in this type. With a smaller `eps`, Adam would then divide by zero.
fn least_eps(dtype: DType) -> f64 {
    if dtype == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }.sqrt()
}

/// Gives the parameter its next value. In half precision most updates would round to nothing, so what rounding
/// takes is kept in `residual`, and counts towards the next one.
fn descend(
    parameter: &mut Raw,
    residual: &mut Option<Raw>,
    condition: &Condition,
    next: impl FnOnce(Expr) -> Expr,
) -> Result<()> {
    let Some(exact) = residual else { return condition.update(parameter, next) };
    condition.update(exact, |lost| next(lost + parameter.detach().wide()))?;
    condition.update(parameter, |old| Expr::leaf(exact).cast(old.dtype()))?;
    // A parameter that is infinite by design, such as a masked logit, loses nothing.
    let kept = || parameter.detach().wide();
    condition
        .update(exact, |exact| (exact.clone() - kept()).fill_where(exact.binary(Binary::Eq, kept()), 0.0))
}
