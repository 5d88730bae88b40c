//! Gradients that the user supplies.

use super::guard::{check_outline, guarded};
use super::tensors::{Erased, Inputs, Tensors, raws, untyped};
use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use crate::shape::axis::AxisInfo;
use crate::{Element, Float, Placement, Shape, Tensor};
use shapewise_kernels::{Error, Result};
use std::panic::Location;
use std::sync::{Mutex, PoisonError};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// These elements, as the result of an operation on `inputs` whose gradient is `gradient`.
    ///
    /// `inputs` is `&x`, or a tuple such as `(&x, &y)`. In the backward pass, `gradient` gets the result's gradient,
    /// and returns one for each input, with that input's type. How the elements were computed no longer counts.
    /// `gradient` runs at most once. For [`grad`](Self::grad) and a [`jacobian`](crate::jacobian), which pass through
    /// a graph again, use [`with_vjp`](Self::with_vjp).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// /// Rounds, but lets the gradient pass where `x` is small.
    /// fn quantize(x: &Tensor![N]) -> Tensor![N] {
    ///     let small = tensor!(x.abs() <= 1.0);
    ///     x.round().with_gradient(x, move |grad| tensor!(small.if_else(grad, 0.0)))
    /// }
    /// let x = tensor!([N] = [0.7, 2.2]).requires_grad();
    /// assert_eq!(quantize(&x).sum(N).backward().of(&x).to_vec(), [1.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// `backward` panics if a gradient's run-time sizes or device are not its input's.
    #[doc(alias = "Function")]
    #[track_caller]
    pub fn with_gradient<X, G: Tensors + 'static>(
        &self,
        inputs: X,
        gradient: impl FnOnce(Self) -> G + Send + 'static,
    ) -> Self
    where
        X: Inputs<Gradients = G>,
        E: Float,
    {
        let gradient = Mutex::new(Some(gradient));
        let rule = move |upstream| {
            let gradient = gradient.lock().unwrap_or_else(PoisonError::into_inner).take()?;
            Some(untyped(&gradient(Self::from_raw(upstream))))
        };
        self.named("with_gradient").gives(attach(&self.raw, &Erased::all(&inputs), Box::new(rule), false))
    }

    /// As [`with_gradient`](Self::with_gradient), with a rule that may run any number of times.
    ///
    /// If the rule is written in tensor operations, every other derivative follows from it. Higher ones see the
    /// tracked tensors that it captures, so it should capture the inputs themselves, and not detached values.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let x = tensor!([] = 2.0).requires_grad();
    /// let input = x.clone();
    /// let cube = tensor!([] = 8.0).with_vjp(&x, move |grad| tensor!(grad * input.square() * 3.0));
    /// assert_eq!((cube.grad(&x).item(), cube.grad(&x).grad(&x).item()), (12.0, 12.0));
    /// ```
    #[doc(alias = "custom_vjp")]
    #[track_caller]
    pub fn with_vjp<X, G: Tensors + 'static>(
        &self,
        inputs: X,
        rule: impl Fn(Self) -> G + Send + Sync + 'static,
    ) -> Self
    where
        X: Inputs<Gradients = G>,
        E: Float,
    {
        let rule = move |upstream| Some(untyped(&rule(Self::from_raw(upstream))));
        self.named("with_vjp").gives(attach(&self.raw, &Erased::all(&inputs), Box::new(rule), false))
    }

    /// This tensor, but the gradient that comes back to the result goes through `hook`, which may read it and
    /// replace it. Other uses of this tensor are not affected, and nor is [`jvp`](crate::jvp).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// let x = tensor!([N] = [0.25, 4.0]).requires_grad();
    /// let clipped = x.map_gradient(|grad| grad.clamp(-1.0, 1.0));
    /// assert_eq!(clipped.square().sum(N).backward().of(&x).to_vec(), [0.5, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// The backward pass panics if `hook` changes the run-time sizes or the device.
    #[doc(alias = "register_hook", alias = "hook")]
    #[track_caller]
    pub fn map_gradient(&self, hook: impl Fn(Self) -> Self + Send + Sync + 'static) -> Self
    where
        E: Float,
    {
        let rule = move |upstream| Some(vec![hook(Self::from_raw(upstream)).raw]);
        self.named("map_gradient").gives(attach(&self.raw, &Erased::all(&self), Box::new(rule), true))
    }
}

/// Maps the result's gradient to one for each input, or to `None` if it can run no more.
type Rule = Box<dyn Fn(Raw) -> Option<Vec<Raw>> + Send + Sync>;

#[track_caller]
fn attach(output: &Raw, inputs: &[Erased], rule: Rule, is_hook: bool) -> Raw {
    let (axes, defined) = (inputs.iter().map(|input| input.axes).collect(), Location::caller());
    record(CustomRule { rule, axes, defined, is_hook }, &raws(inputs), output.array.clone())
}

struct CustomRule {
    rule: Rule,
    axes: Vec<&'static [AxisInfo]>,
    defined: &'static Location<'static>,
    is_hook: bool,
}

impl Op for CustomRule {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let title = || format!("the gradient defined at {}", self.defined);
        let shares = guarded(saved, vec![upstream], title, |mut upstream| {
            (self.rule)(upstream.remove(0)).ok_or_else(|| {
                Error::Invalid(format!(
                    "{} has already run, and one that is given to `with_gradient` runs only once; give it to `with_vjp`",
                    title()
                ))
            })
        })?;
        shares.into_iter().zip(&self.axes).enumerate().try_for_each(|(input, (share, axes))| {
            check_outline(
                format_args!("the gradient defined at {}", self.defined),
                axes,
                &share,
                ("input", saved.outline(input)),
            )?;
            sink.add(input, share)
        })
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        if self.is_hook { tangents.or_zeros(0) } else { saved.jvp_from_vjp(tangents) }
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn prefers_backward(&self) -> bool {
        true
    }
}
