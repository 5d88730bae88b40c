//! Spreading an axis over processes, and bringing it together again.

mod op;
pub(crate) mod rules;
pub(crate) mod stored;

use crate::named::{Sizes, Window};

use crate::shape::axis::{Axes, World};
use crate::{Element, Placement, Shape, Tensor};
use rules::{GathersAxis, ShardsAxis};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Keeps this process's part of an axis, which becomes a [`Shard`](crate::Shard). Every process must hold the same tensor.
    ///
    /// The first processes get one position more if the size does not divide evenly, and the last may get none. The result
    /// is a view. To hold no more than the part, make the tensor with a `Shard` in its shape.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 3 }
    /// let x: Tensor![Shard<B>, F] = ones((B::of(5), F)).shard(B);
    /// assert_eq!(x.sum(Shard::<B>).to_vec(), [5.0; 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the processes' tensors differ in size.
    #[doc(alias = "distribute_tensor", alias = "scatter")]
    #[track_caller]
    pub fn shard<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, E, D>
    where
        Self: ShardsAxis<A, World, Out, At>,
    {
        self.sharded("shard", Axes::of(axis))
    }

    /// As [`shard`](Self::shard), across one [group](crate::processes) of a grid.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::processes::{Inner, Outer};
    ///
    /// axes! { B, H = 4 }
    /// let x: Tensor![Shard<B, Outer>, Shard<H, Inner>] = ones((B::of(5), H)).shard_across(B, Outer).shard_across(H, Inner);
    /// assert_eq!(x.sum_all().item(), 20.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If the processes' tensors differ in size.
    #[track_caller]
    pub fn shard_across<A, G, Out: Shape, At>(&self, axis: A, _group: G) -> Tensor<Out, E, D>
    where
        Self: ShardsAxis<A, G, Out, At>,
    {
        self.sharded("shard_across", Axes::of(axis))
    }

    #[track_caller]
    fn sharded<Out: Shape>(&self, op: &'static str, axis: Axes) -> Tensor<Out, E, D> {
        let x = self.named(op);
        let (at, whole) = (x.position(axis), x.sizes().window(op, "").whole);
        let mut parts = x.raw.shape();
        parts[at] = Out::AXES[at].part_of(parts[at]);
        let window = Window::of_new(op, Axes::sized(Out::AXES, &whole).with_parts(&parts), "");
        x.gives_across(x.raw.own_part(at, window.starts[at], window.dims[at]))
    }

    /// All of a sharded axis, on every process.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let scores = tensor!([Shard<B>] = [3.0, 1.0, 2.0]);
    /// let sorted: Tensor![B] = tensor!(scores.all_gather(Shard<B>).sort(B));
    /// assert_eq!(sorted.to_vec(), [1.0, 2.0, 3.0]);
    /// ```
    #[doc(alias = "unshard", alias = "full_tensor")]
    #[track_caller]
    pub fn all_gather<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, E, D>
    where
        Self: GathersAxis<A, Out, At>,
    {
        let x = self.named("all_gather");
        x.gives_across(x.gathered(x.spanned_set(Axes::spanning(axis))))
    }

    /// This process's part of a sharded axis under the plain name, outside any graph, as for writing it to a file of its own.
    ///
    /// It is the one way to a tensor that differs between processes while its type does not say so. Nothing that is computed
    /// from it counts the other parts.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # use shapewise::processes::{Group, World};
    /// axes! { B }
    /// let own: Tensor![B; i64] = index(Shard::<B>::of(2 * World.size())).local_part(Shard::<B>);
    /// assert_eq!(own.to_vec(), [0, 1].map(|at| 2 * World.rank() as i64 + at));
    /// ```
    #[doc(alias = "to_local")]
    #[track_caller]
    pub fn local_part<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, E, D>
    where
        Self: GathersAxis<A, Out, At>,
    {
        let x = self.named("local_part");
        let at = x.spanned(Axes::spanning(axis))[0];
        if let Some(len) = S::AXES[at].fixed {
            x.fail(format_args!(
                "`{}` is declared with size {len}, which a part does not have; `rename` `{}` to the shard of a run-time axis",
                Out::AXES[at],
                S::AXES[at]
            ));
        }
        x.gives_across(x.raw.detach())
    }

    /// Takes each process's own tensor as its part of a longer axis, outside any graph, as when each reads its own data.
    ///
    /// The parts follow each other in the order of the ranks, and may have any sizes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # use shapewise::processes::{Group, World};
    /// axes! { B }
    /// let x: Tensor![Shard<B>] = ones(B::of(3)).as_shard(B, World);
    /// assert_eq!(x.len(Shard::<B>), 3 * World.size());
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis has a fixed size, or the processes' other sizes differ.
    #[doc(alias = "from_local")]
    #[track_caller]
    pub fn as_shard<A, G, Out: Shape, At>(&self, axis: A, _group: G) -> Tensor<Out, E, D>
    where
        Self: ShardsAxis<A, G, Out, At>,
    {
        let x = self.named("as_shard");
        let at = x.position(Axes::of(axis));
        if let Some(len) = S::AXES[at].fixed {
            x.fail(format_args!(
                "`{}` is declared with size {len}, which its parts together would exceed; `rename` it to a run-time axis",
                S::AXES[at]
            ));
        }
        // Asking where the part lies also compares the other sizes.
        Sizes { axes: Out::AXES, dims: x.raw.dims() }.window(x.op, "");
        x.gives_across(x.raw.detach())
    }
}
