//! Working on all gradients at once, between `backward` and a step.

use super::screen::{self, Verdict, Warnings};
use crate::autograd::{Collective, Raw, wide};
use crate::fuse::Expr;
use crate::named::{fail, raise_deferred, refusing};
use crate::nn::setting::not_negative;
use crate::{Gradients, Tensor};
use shapewise_kernels::{
    self as kernels, Array, AxisSet, Binary, DType, Place, Reduce, Result, Scalar, Screened, Unary,
};
use std::panic::Location;
use std::sync::LazyLock;

/// The same guard against a norm of zero as PyTorch's, so that runs agree.
const GUARD: f64 = 1e-6;
const ADVICE: &str = "to skip such a batch, look at `norm` first";
/// How many gradients of one layout a launch sums the squares of.
const SUMMED_TOGETHER: usize = 8;

/// Unwraps a kernel's result, or panics at the user's line.
#[track_caller]
pub(super) fn done<T>(op: &str, result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => {
            raise_deferred(&cause);
            fail(op, cause)
        }
    }
}

impl Gradients {
    /// The Euclidean norm of all the gradients, taken as one vector. On a GPU this waits for the value.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let (a, b) = (tensor!([] = 1.0).requires_grad(), tensor!([] = 1.0).requires_grad());
    /// assert_eq!(tensor!(3.0 * a + 4.0 * b).backward().norm(), 5.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn norm(&self) -> f64 {
        let total = done("norm", self.sum_of_squares(Raw::wide));
        // The square of a large gradient overflows, just when clipping matters most, and that of a tiny one vanishes.
        if !(total.is_infinite() || total < 1e-24) {
            return total.sqrt();
        }
        let scaled = |scale: f64| self.sum_of_squares(|grad| Expr::leaf(grad).cast(DType::F64) * scale);
        let scale = match done("norm", scaled(1.0)) {
            f64::INFINITY => 2f64.powi(-600),
            ..1e-290 if self.0.values().any(|grad| grad.dtype() == DType::F64) => 2f64.powi(600),
            total => return total.sqrt(),
        };
        done("norm", scaled(scale)).sqrt() / scale
    }

    fn sum_of_squares(&self, read: impl Fn(&Raw) -> Expr) -> Result<f64> {
        // The parts are added up on their device, so that there is one wait and not one for each.
        let mut total: Option<Raw> = None;
        for grad in self.0.distinct() {
            let part = read(grad).unary(Unary::Square).reduce(Reduce::Sum, AxisSet::all(grad.rank()))?;
            let part = Expr::leaf(&part).cast(DType::F64);
            total = Some(match total {
                Some(total) => (Expr::leaf(&total.to(grad.place())?) + part).eval()?,
                None => part.eval()?,
            });
        }
        let own = total
            .map_or_else(|| Array::from_slice(&[], &[0.0f64]).map(Raw::from), |total| total.to(Place::Cpu))?;
        Ok(self.with_other_parts(own)?.array().to_vec::<f64>()?[0])
    }

    /// Adds the sums of the processes that hold the other parts of sharded gradients.
    fn with_other_parts(&self, sum: Raw) -> Result<Raw> {
        let across = self.0.groups();
        match across.is_empty() {
            true => Ok(sum),
            false => {
                sum.summed_across(&Collective { what: "the gradients' norm".into(), across, varies: across })
            }
        }
    }

    /// Scales all gradients down together, if their [`norm`](Self::norm) is above `max`. It returns the norm from
    /// before, so on a GPU it waits; [`clip_norm_on_device`](Self::clip_norm_on_device) does not.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { F = 2 }
    /// let w = tensor!([F] = [1.5, 2.0]).requires_grad();
    /// let mut grads = w.square().sum(F).backward();
    /// assert_eq!(grads.clip_norm(1.0), 5.0);
    /// assert_close!(grads.of(&w), tensor!([F] = [0.6, 0.8]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `max` is negative or not finite, or a gradient is NaN or infinite: a step would then ruin the model. To skip
    /// such a batch, look at `norm` first.
    #[doc(alias = "clip_grad_norm_")]
    #[track_caller]
    pub fn clip_norm(&mut self, max: f64) -> f64 {
        self.clip_on_host("clip_norm", not_negative("the largest norm", max))
    }

    #[track_caller]
    fn clip_on_host(&mut self, op: &str, max: f64) -> f64 {
        let norm = self.norm();
        if !norm.is_finite() {
            fail(op, format_args!("the gradients' norm is {norm}; {ADVICE}"));
        }
        let factor = max / (norm + GUARD);
        if factor < 1.0 {
            self.map(op, |grad| grad * factor);
        }
        norm
    }

    /// As [`clip_norm`](Self::clip_norm), but the norm from before stays with the gradients, as a tensor. So a GPU
    /// is not waited for. To discard the norm, write `let _ =` before the call.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { F = 2 }
    /// let w = tensor!([F] = [1.5, 2.0]).requires_grad();
    /// let mut grads = w.square().sum(F).backward();
    /// let norm: Tensor![; f64] = grads.clip_norm_on_device(1.0);
    /// assert_eq!(norm.item(), 5.0);
    /// assert_close!(grads.of(&w), tensor!([F] = [0.6, 0.8]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `max` is negative or not finite, or a gradient is NaN or infinite. A GPU reports such a gradient at the
    /// [next read](crate::Placement::synchronize), and sets all gradients to zero. A step with them meanwhile is
    /// [skipped](super::Optimizer::skipped_steps).
    #[track_caller]
    pub fn clip_norm_on_device(&mut self, max: f64) -> Tensor<(), f64> {
        let (op, max) = ("clip_norm_on_device", not_negative("the largest norm", max));
        let Some(place) = self.0.values().map(Raw::place).find(|&place| place != Place::Cpu) else {
            let norm = Scalar::Float(self.clip_on_host(op, max));
            return Tensor::from_raw(done(op, Array::full(&[], norm, DType::F64, Place::Cpu)).into());
        };
        let norm = done(op, self.norm_at(place));
        let why = |_| format!("the gradients' norm is not finite; {ADVICE}");
        done(op, refusing(op, place, why, || Expr::leaf(&norm).require_finite()));
        done(op, self.shrink(&norm, max));
        self.0.clipped_norms.push(norm.clone());
        Tensor::from_raw(norm)
    }

    /// The squares are taken in `f64`, since nothing can be done again if they overflow.
    fn norm_at(&self, place: Place) -> Result<Raw> {
        let kind = |grad: &Raw| (grad.place(), grad.dtype(), *grad.array().layout());
        let mut groups: Vec<Vec<&Raw>> = Vec::new();
        for grad in self.0.distinct() {
            match groups.iter_mut().find(|group| kind(group[0]) == kind(grad)) {
                Some(group) => group.push(grad),
                None => groups.push(vec![grad]),
            }
        }
        let square = |grad: &Raw| Expr::leaf(grad).cast(DType::F64).unary(Unary::Square);
        let mut total = Expr::constant(Scalar::Int(0), DType::F64, &[], place);
        for grads in groups.iter().flat_map(|group| group.chunks(SUMMED_TOGETHER)) {
            let squares = grads[1..].iter().fold(square(grads[0]), |sum, grad| sum + square(grad));
            total =
                total + Expr::leaf(&squares.reduce(Reduce::Sum, AxisSet::all(grads[0].rank()))?.to(place)?);
        }
        let total = if self.0.groups().is_empty() {
            total
        } else {
            Expr::leaf(&self.with_other_parts(total.eval()?)?)
        };
        total.unary(Unary::Sqrt).eval()
    }

    /// Scales the gradients from this norm down to `max`, or to zero if it is not finite.
    fn shrink(&mut self, norm: &Raw, max: f64) -> Result<()> {
        let norm = || Expr::leaf(norm);
        let ratio = (norm().number(max) / (norm() + GUARD)).with(Binary::Min, 1.0);
        let exact = norm().unary(Unary::IsFinite).select(ratio, norm().number(0.0));
        let mut factors: Vec<Raw> = Vec::new();
        for grad in self.0.values_mut() {
            let (dtype, place, dims) = (grad.dtype(), grad.place(), grad.array().layout().shape());
            let known = factors.iter().position(|it| (it.dtype(), it.place()) == (wide(dtype), place));
            let at = known.unwrap_or(factors.len());
            if known.is_none() {
                factors.push(exact.clone().cast(wide(dtype)).eval()?.to(place)?);
            }
            let factor = || Expr::leaf(&factors[at]).broadcast(&dims, &[]);
            grad.update(|old| {
                (old.widened() * factor()).fill_where(factor().with(Binary::Eq, 0.0), 0.0).cast(dtype)
            })?;
        }
        Ok(())
    }

    /// Limits each element of each gradient to `-max..=max`.
    ///
    /// An infinity is clipped too, and a NaN stays, so that a step is skipped. Either gives a warning on standard error,
    /// the 1st, 2nd, 4th, 8th time and so on. On a GPU the warning comes with the next read.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let w = tensor!([] = -3.0).requires_grad();
    /// let mut grads = w.square().backward();
    /// grads.clip_value(1.0);
    /// assert_eq!(grads.of(&w).item(), -1.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If `max` is negative or not finite.
    #[doc(alias = "clip_grad_value_")]
    #[track_caller]
    pub fn clip_value(&mut self, max: f64) {
        let max = not_negative("the largest value", max);
        done("clip_value", self.warn_of_non_finite());
        self.map("clip_value", |grad| grad.with(Binary::Max, -max).with(Binary::Min, max));
    }

    #[track_caller]
    fn warn_of_non_finite(&self) -> Result<()> {
        static WARNINGS: LazyLock<Warnings> = LazyLock::new(Warnings::default);
        let line = Location::caller();
        let warn = || {
            WARNINGS.listener(move |_| {
                format!("`clip_value` at {line} met a gradient that is not finite: it clips an infinity, and leaves a NaN")
            })
        };
        let gradients =
            self.0.values().map(|grad| Screened { position: 0, array: grad.array(), limit: f64::MAX });
        let mut listener = None;
        let verdict = screen::screen(gradients, |place, gradients| {
            kernels::screen_on_gpu(gradients, place, listener.get_or_insert_with(warn).clone())
        })?;
        if let Verdict::Faulty(position) = verdict {
            screen::tell(&warn(), position);
        }
        Ok(())
    }

    /// Adds the gradients of another pass, as for a batch too large to run at once. Half precision adds up in `f32`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let w = tensor!([] = 1.0).requires_grad();
    /// let mut grads = tensor!(w * 2.0).backward();
    /// grads.accumulate(tensor!(w * 4.0).backward());
    /// grads.scale(0.5);
    /// assert_eq!(grads.of(&w).item(), 3.0);
    /// ```
    #[track_caller]
    pub fn accumulate(&mut self, other: Gradients) {
        done("accumulate", self.0.accumulate(other.0));
    }

    /// Multiplies every gradient by `factor`, as for the mean of [accumulated](Self::accumulate) passes.
    #[track_caller]
    pub fn scale(&mut self, factor: f64) {
        self.map("scale", |grad| grad * factor);
    }

    #[track_caller]
    fn map(&mut self, op: &str, f: impl Fn(Expr) -> Expr) {
        for grad in self.0.values_mut() {
            let dtype = grad.dtype();
            done(op, grad.update(|old| f(old.widened()).cast(dtype)));
        }
    }
}
