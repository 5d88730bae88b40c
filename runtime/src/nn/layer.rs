//! Layers in a row.

use super::{Mode, Module};
use crate::{Float, Placement, Shape, Tensor};
use std::fmt;

/// A step of a [`Sequential`], from `X` to `Y`.
///
/// For the library's layers, the compiler infers `I`. For your own, leave it out:
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 4 }
///
/// #[derive(Module)]
/// struct Residual(nn::Linear<D, D>);
///
/// impl<N: Axis> nn::Layer<Tensor![N, D], Tensor![N, D]> for Residual {
///     fn apply(&self, x: &Tensor![N, D], _: Mode) -> Tensor![N, D] {
///         x + self.0.forward(x).relu()
///     }
/// }
///
/// let net = nn::Sequential((Residual(nn::Linear::new(D, D, &mut seeded(0))), nn::LayerNorm::new(D)));
/// let y: Tensor![B, D] = net.forward(&ones((B::of(3), D)), Mode::eval());
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layer that takes `{X}`",
    note = "a type of your own needs `impl nn::Layer`, and a closure, such as one that calls attention, goes in `nn::Function(..)`",
    note = "error index: training-arguments"
)]
pub trait Layer<X, Y, I = ()> {
    /// The forward pass.
    #[track_caller]
    fn apply(&self, x: &X, mode: Mode<'_>) -> Y;
}

/// Layers that run one after another: a tuple of up to 12, or a `Vec` of one type. Longer rows nest.
///
/// Names count every position, as in PyTorch's `nn.Sequential`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, Feature = 4, Hidden = 8, Class = 3 }
/// let rng = &mut seeded(0);
/// let net = nn::Sequential((
///     nn::Linear::new(Feature, Hidden, rng),
///     nn::Relu,
///     nn::Dropout::new(0.1),
///     nn::Linear::new(Hidden, Class, rng),
/// ));
/// let logits: Tensor![B, Class] = net.forward(&ones((B::of(2), Feature)), Mode::train(rng));
/// assert_eq!(net.parameters()[2].name(), "3.weight");
/// ```
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct Sequential<L>(pub L);

impl<L> Sequential<L> {
    /// The same as `Sequential(layers)`.
    #[must_use]
    pub const fn new(layers: L) -> Self {
        Self(layers)
    }

    /// Runs each layer on the result of the one before.
    #[track_caller]
    pub fn forward<X, Y, I>(&self, x: &X, mode: Mode<'_>) -> Y
    where
        X: Enters<L, Y, I>,
    {
        x.enter(&self.0, mode)
    }
}

/// [`Layer`] from the input's side. An error on this bound does not list the impls for tuples of every length.
pub trait Enters<L, Y, I> {
    #[track_caller]
    fn enter(&self, layer: &L, mode: Mode<'_>) -> Y;
}

impl<X, L: Layer<X, Y, I>, Y, I> Enters<L, Y, I> for X {
    fn enter(&self, layer: &L, mode: Mode<'_>) -> Y {
        layer.apply(self, mode)
    }
}

impl<L: Layer<X, Y, I>, X, Y, I> Layer<X, Y, I> for Sequential<L> {
    fn apply(&self, x: &X, mode: Mode<'_>) -> Y {
        self.0.apply(x, mode)
    }
}

impl<L: Layer<X, X, I>, X: Clone, I> Layer<X, X, I> for Vec<L> {
    fn apply(&self, x: &X, mode: Mode<'_>) -> X {
        let mut x = x.clone();
        for layer in self {
            x = layer.apply(&x, mode);
        }
        x
    }
}

/// `$layer`, at position `$at`, maps `$from` to `$to`.
macro_rules! rows {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] ($layer:ident $at:tt $from:ident $to:ident $i:ident) $($rest:tt)*) => {
        rows!(@ $to $($done)* ($layer $at $from $to $i));
        rows!([$($done)* ($layer $at $from $to $i)] $($rest)*);
    };
    (@run $row:ident $x:ident $mode:ident $first:tt $($at:tt)*) => {{
        let y = $row.$first.apply($x, $mode);
        // Each input is moved into its step, so that it is freed there.
        $(let y = $row.$at.apply(&{ y }, $mode);)*
        y
    }};
    (@ $last:ident $(($layer:ident $at:tt $from:ident $to:ident $i:ident))*) => {
        impl<X0, $($layer: Layer<$from, $to, $i>, $to, $i),*> Layer<X0, $last, ($(($to, $i),)*)> for ($($layer,)*) {
            #[allow(clippy::let_and_return)]
            fn apply(&self, x: &X0, mode: Mode<'_>) -> $last {
                rows!(@run self x mode $($at)*)
            }
        }
    };
}
rows!([] (A 0 X0 X1 I1) (B 1 X1 X2 I2) (C 2 X2 X3 I3) (D 3 X3 X4 I4) (E 4 X4 X5 I5) (F 5 X5 X6 I6) (G 6 X6 X7 I7)
    (H 7 X7 X8 I8) (J 8 X8 X9 I9) (K 9 X9 X10 I10) (L 10 X10 X11 I11) (M 11 X11 X12 I12));

/// A function as a step of a [`Sequential`], as for pooling. It has no parameters.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, D = 4 }
/// let net = nn::Sequential((nn::LayerNorm::new(D), nn::Function(|x: &Tensor![B, T, D]| x.mean(T))));
/// let y: Tensor![B, D] = net.forward(&ones((B::of(2), T::of(5), D)), Mode::eval());
/// assert!(format!("{net:?}").contains("Function(..)"));
/// ```
#[derive(Clone, Copy, Module)]
#[module(crate = crate)]
pub struct Function<F>(#[module(skip)] pub F);

// A closure is not `Debug`, and a derive would take that from every model that holds one.
impl<F> fmt::Debug for Function<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").finish_non_exhaustive()
    }
}

impl<F: Fn(&X) -> Y, X, Y> Layer<X, Y> for Function<F> {
    fn apply(&self, x: &X, _: Mode<'_>) -> Y {
        (self.0)(x)
    }
}

macro_rules! activations {
    ($($name:ident $method:ident)*) => {$(
        #[doc = concat!("[`", stringify!($method), "`](Tensor::", stringify!($method), ") as a step of a [`Sequential`].")]
        #[derive(Clone, Copy, Debug, Default, Module)]
        #[module(crate = crate)]
        pub struct $name;

        impl $name {
            #[doc = concat!("The same as `", stringify!($name), "`.")]
            #[must_use]
            pub const fn new() -> Self {
                Self
            }
        }

        impl<S: Shape, E: Float, D: Placement> Layer<Tensor<S, E, D>, Tensor<S, E, D>> for $name {
            fn apply(&self, x: &Tensor<S, E, D>, _: Mode<'_>) -> Tensor<S, E, D> {
                x.$method()
            }
        }
    )*};
}
activations!(Relu relu Gelu gelu Silu silu Tanh tanh Sigmoid sigmoid);
