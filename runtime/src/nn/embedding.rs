//! The look-up table.

use super::arguments::LayerAxis;
use super::matrix::LayerMatrix;
use super::weight::Weight;
use super::{Layer, Mode, Module};
use crate::named::Named;
use crate::shape::axis::Axes;
use crate::shape::rules::Extends;
use crate::{Axis, Float, Integer, Packed, Packing, Placement, Rng, Shape, Tensor, Twin};

/// A vector along `Out` for each position on `Vocab`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, Vocab = 50, D = 8 }
/// let embedding = nn::Embedding::new(Vocab, D, &mut seeded(0));
/// let vectors: Tensor![B, T, D] = embedding.forward(&tensor!([B, T; i64] = [[3, 49, 3]]));
/// ```
///
/// Its tensor is `weight` `[Vocab, Out]`, which may be [packed](Module::pack), and is then not trained.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct Embedding<Vocab: Axis, Out: Axis, E = f32> {
    weight: LayerMatrix<(Vocab, Out), E>,
}

impl<Vocab: Axis, Out: Axis> Embedding<Vocab, Out> {
    /// A table of standard normal samples.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        vocabulary: impl LayerAxis<Vocab, InAt>,
        output: impl LayerAxis<Out, OutAt, InAt>,
        rng: &mut Rng,
    ) -> Self {
        Self { weight: Weight::normal(&[vocabulary.__size(), output.__size()], rng).into() }
    }

    /// A layer with a packed table, which it shares.
    #[must_use]
    pub fn from_packed(weight: &Packed<Vocab, Out>) -> Self {
        Self { weight: weight.matrix().clone().into() }
    }
}

impl<Vocab: Axis, Out: Axis, E: Float> Embedding<Vocab, Out, E> {
    /// A layer with this table as its parameter. If it is a parameter already, it is tied.
    ///
    /// # Panics
    ///
    /// If it was computed from a marked tensor, even as a view. That cannot be tied, so `detach` it.
    #[must_use]
    #[track_caller]
    pub fn from_weight(weight: &Tensor<(Vocab, Out), E>) -> Self {
        Self { weight: Weight::adopt("from_weight", weight).into() }
    }

    /// A layer of another element type, with a parameter of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> Embedding<Vocab, Out, F> {
        Embedding { weight: self.weight.cast() }
    }

    /// The table. It is the parameter itself, so [`Gradients::of`](crate::Gradients::of) knows it. If it is packed,
    /// this is a copy of its values.
    pub fn weight(&self) -> Tensor<(Vocab, Out), E> {
        self.weight.tensor()
    }

    /// The format of the table, if it is packed.
    #[must_use]
    pub fn packing(&self) -> Option<Packing> {
        self.weight.matrix.packing()
    }

    /// The table, if it is packed.
    #[must_use]
    pub fn packed_weight(&self) -> Option<Packed<Vocab, Out>> {
        self.weight.packed()
    }

    /// The table of a layer whose two axes are, or may be, one, as in a bigram model: the twin is the vector's axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Vocab = 5 }
    /// let table: Tensor![Vocab, Twin<Vocab>] = nn::Embedding::new(Vocab, Vocab, &mut seeded(0)).twin_weight();
    /// ```
    pub fn twin_weight(&self) -> Tensor<(Vocab, Twin<Out>), E> {
        self.weight.tensor()
    }

    /// Looks each id up. `Out` comes after the axes of `ids`.
    ///
    /// # Panics
    ///
    /// If an id is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn forward<S, F: Integer, D: Placement, Y: Shape>(&self, ids: &Tensor<S, F, D>) -> Tensor<Y, E, D>
    where
        S: Shape + Extends<(Out,), Y>,
    {
        let ids = ids.named("Embedding");
        let (matrix, axes) = (&self.weight.matrix, <(Vocab, Out)>::AXES);
        ids.beside(&matrix.raw);
        if matrix.packed().is_some() {
            return ids.computes(ids.take_rows(matrix, axes).cast(E::DTYPE));
        }
        let table = Named { op: ids.op, raw: &matrix.raw, axes };
        ids.gives_across(table.take(Axes::spanning(Vocab::AXIS), ids, Y::AXES))
    }
}

impl<Vocab: Axis, Out: Axis, E: Float, S, F: Integer, D: Placement, Y: Shape>
    Layer<Tensor<S, F, D>, Tensor<Y, E, D>> for Embedding<Vocab, Out, E>
where
    S: Shape + Extends<(Out,), Y>,
{
    fn apply(&self, ids: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(ids)
    }
}
