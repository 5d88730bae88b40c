//! Operations whose gradient the user supplies.

use crate::engine::Raw;
use crate::named::Named;
use crate::{Element, Float, Placement, Shape, Tensor};
use shapewise_kernels::{Dims, Error, Place};
use std::panic::Location;

/// The inputs of [`with_gradient`](Tensor::with_gradient): a borrowed tensor, or a tuple of up to four.
#[diagnostic::on_unimplemented(
    message = "expected a borrowed floating-point tensor or a tuple of them, found `{Self}`",
    note = "write `&x`, or `(&x, &y)`"
)]
pub trait Inputs {
    type Gradients;
    fn operands(&self) -> Vec<Input<'_>>;
    fn erase(gradients: Self::Gradients) -> Vec<Erased>;
}

pub struct Input<'a>(Named<'a>);
pub struct Erased(Raw);

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Float, D> Inputs for &Tensor<S, E, D> {
    type Gradients = Tensor<S, E, D>;

    fn operands(&self) -> Vec<Input<'_>> {
        vec![Input(self.named("with_gradient"))]
    }

    fn erase(gradient: Self::Gradients) -> Vec<Erased> {
        vec![Erased(gradient.raw)]
    }
}

macro_rules! tuples {
    ($(($($input:ident $at:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($input: Inputs),*> Inputs for ($($input,)*) {
            type Gradients = ($($input::Gradients,)*);

            fn operands(&self) -> Vec<Input<'_>> {
                [$(self.$at.operands()),*].into_iter().flatten().collect()
            }

            fn erase(gradients: Self::Gradients) -> Vec<Erased> {
                [$($input::erase(gradients.$at)),*].into_iter().flatten().collect()
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// These elements, as the result of an operation on `inputs` whose gradient is `gradient`.
    ///
    /// `inputs` is `&x`, or a tuple such as `(&x, &y)`. In the backward pass, `gradient` gets the result's gradient,
    /// and returns one for each input, with that input's type. How the elements were computed no longer counts.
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
    #[doc(alias = "custom_vjp", alias = "Function")]
    #[track_caller]
    pub fn with_gradient<X, G: 'static>(
        &self,
        inputs: X,
        gradient: impl FnOnce(Self) -> G + Send + 'static,
    ) -> Self
    where
        X: Inputs<Gradients = G>,
        E: Float,
    {
        // A plain function, so that the rule does not borrow what `X` does.
        let erase: fn(G) -> Vec<Erased> = X::erase;
        let operands = inputs.operands();
        self.named("with_gradient")
            .gives(attach(&self.raw, &operands, move |grad| erase(gradient(Self::from_raw(grad)))))
    }
}

#[track_caller]
fn attach(
    output: &Raw,
    inputs: &[Input<'_>],
    gradient: impl FnOnce(Raw) -> Vec<Erased> + Send + 'static,
) -> Raw {
    let expected: Vec<(_, Dims, Place)> =
        inputs.iter().map(|Input(input)| (input.axes, input.raw.dims().into(), input.raw.place())).collect();
    let defined = Location::caller();
    Raw::custom(output, &inputs.iter().map(|Input(input)| input.raw).collect::<Vec<_>>(), move |grad| {
        let checked = gradient(grad).into_iter().zip(expected).map(|(Erased(share), (axes, dims, place))| {
            if share.dims() == &dims[..] && share.place() == place {
                return Ok(share);
            }
            let [found, wanted] = [share.dims(), &dims].map(|dims| crate::named::Sizes { axes, dims });
            let found = format!("{found} on {}", share.place());
            Err(Error::Invalid(format!(
                "the gradient defined at {defined} is {found}, but its input is {wanted} on {place}"
            )))
        });
        checked.collect()
    })
}
