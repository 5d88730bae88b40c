//! The shape rules of the layers that run over whole sequences.

use super::{Direction, Layers};
use crate::nn::rules::FeedsEach;
use crate::shape::After;
use crate::shape::rules::{Covers, Extends, Replace, sealed};
use std::fmt::Debug;

/// In which directions an [`Lstm`](super::Lstm) or a [`Gru`](super::Gru) reads: [`OneWay`] or [`BothWays`].
pub trait Ways: Copy + Debug + Send + Sync + 'static {
    sealed!();
    /// What takes the place of the input's features.
    #[doc(hidden)]
    type Output<Hidden>;
    /// The first axes of the state.
    #[doc(hidden)]
    type Leading;
}

/// A recurrent layer reads from the first step to the last.
#[derive(Clone, Copy, Debug)]
pub enum OneWay {}

/// A recurrent layer also reads from the last step to the first. Its outputs and its state have the axis [`Direction`].
#[derive(Clone, Copy, Debug)]
pub enum BothWays {}

impl Ways for OneWay {
    sealed!(impl);
    type Output<Hidden> = (Hidden,);
    type Leading = (Layers,);
}

impl Ways for BothWays {
    sealed!(impl);
    type Output<Hidden> = (Direction, Hidden);
    type Leading = (Layers, Direction);
}

/// The axes `S` include `T` and `In`. `Out` has `Hidden` in place of `In`, after [`Direction`] if the layer reads both
/// ways. `State` has [`Layers`], perhaps `Direction`, the other axes of `S`, and `Hidden`.
pub trait Unrolls<S, T, In, Hidden, Out, State, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<W: Ways, S, T, In, Hidden, Out, State, Others, Same, Before, I, J, K>
    Unrolls<S, T, In, Hidden, Out, State, (T, Others, (Same, Before, I, J, K))> for W
where
    S: FeedsEach<(T, In), (T, In), Same, (Others, I, J)>,
    After<Others, S>: Replace<In, W::Output<Hidden>, Out, K>,
    After<Others, W::Leading>: Extends<Others, Before>,
    After<Others, Before>: Extends<(Hidden,), State>,
{
    sealed!(impl);
}

/// The lengths of sequences have only axes that pass through the layer, as `Earlier` found them.
pub trait LengthsFor<Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<L, T, Others, Found, Extra, I> LengthsFor<(T, Others, Found), (Extra, I)> for L
where
    Others: Covers<L, Extra, I>,
{
    sealed!(impl);
}
