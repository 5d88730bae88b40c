//! Combining values at positions that are given by data.

mod op;
pub(crate) mod settings;
pub(crate) mod targets;

use crate::ops::index::rules::{IndexedAlong, Indices, TakesValues};
use crate::ops::scatter::settings::ScatterBy;
use crate::shape::axis::Axes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Arithmetic, SameElement};
use crate::{Placement, Shape, Tensor};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// As [`scatter_add`](Self::scatter_add), but the values that meet at a position are combined as [`ScatterBy`] says.
    /// A position that no index names keeps its element.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Node = 3, Edge, F = 2 }
    /// tensor! {
    ///     let to: [Edge; i64] = [2, 0, 2];
    ///     let messages: [Edge, F] = [[-1.0, 5.0], [3.0, 4.0], [-2.0, 6.0]];
    ///     let by = ScatterBy::max().exclude_self();
    ///     let strongest: [Node, F] = zeros([Node, F]).scatter_reduce(Node, to, messages, by);
    /// }
    /// assert_eq!(strongest.to_vec(), [3.0, 4.0, 0.0, 0.0, -1.0, 6.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "index_reduce", alias = "scatter_max", alias = "scatter_min", alias = "scatter_mean")]
    #[track_caller]
    pub fn scatter_reduce<A, R: Shape, V: Shape, Others, At, ValuesAt>(
        &self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        values: &Tensor<V, impl SameElement<E>, impl SameDevice<D>>,
        by: ScatterBy,
    ) -> Self
    where
        Self: IndexedAlong<A, V, Others, At>,
        Others: TakesValues<R, V, ValuesAt>,
    {
        let x = self.named("scatter_reduce");
        let (ids, values) = (ids.named(x.op), values.named(x.op));
        let at = x.scattered_along(Axes::of(axis), ids, Some(values));
        let out = &x.sources(ids, shapewise_kernels::AxisSet::one(at), V::AXES)[..V::RANK];
        x.gives(x.look_up(at, || x.raw.scatter_reduce(at, ids.raw, values.raw, out, by)))
    }
}
