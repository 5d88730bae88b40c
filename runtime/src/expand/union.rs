//! Works out the result of `dot`, `take` and `searchsorted`. Each `step` probes one axis of the second operand, and keeps it if
//! the first lacks it.

use super::lazy::Lazy;
use crate::autograd::Raw;
use crate::named::Named;
use crate::ops::dot::factor::Factor;
use crate::ops::dot::rules::{Contracts, NoDiagonal};
use crate::ops::index::rules::Indices;
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::{At, Extends, Has, NamesAxesToMix, Replace};
use crate::shape::{After, Concat, Uncons};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Computes, SameElement};
use crate::tensor::rules::DropsAxis;
use crate::{Shape, Tensor};
use std::marker::PhantomData;

/// The call that is waiting for its result's axes.
struct Call<'a> {
    left: Lazy<(), (), ()>,
    left_axes: &'static [AxisInfo],
    right: Named<'a>,
    over: Axes,
}

/// The steps pass on types only; the call stays in the temporary that `__shapewise_wrap` borrows.
pub struct Sift<'a, Plan, Base, Todo, New = ()>(&'a Call<'a>, PhantomData<(Plan, Base, Todo, New)>);
pub struct Started<'a, Plan, Base, Todo>(Call<'a>, PhantomData<(Plan, Base, Todo)>);

impl<Plan, Base, Todo> Started<'_, Plan, Base, Todo> {
    /// Waits for both shapes, for the reason that [`known`](super::known) does.
    pub fn sift(&self) -> After<Base, After<Todo, Sift<'_, Plan, Base, Todo>>> {
        Sift(&self.0, PhantomData)
    }

    /// Being inherent, this wins over `WrapPlain`.
    pub fn __shapewise_wrap(self) -> Self {
        self
    }
}

pub trait Shared<I>: Sized {
    type Next;
    fn step(self) -> Self::Next;
}
impl<Plan, Base, New> Shared<()> for Sift<'_, Plan, Base, (), New> {
    type Next = Self;
    fn step(self) -> Self {
        self
    }
}
impl<'a, Plan, Base: Has<Todo::Head, At<I>>, Todo: Uncons, New, const I: usize> Shared<At<I>>
    for Sift<'a, Plan, Base, Todo, New>
{
    type Next = Sift<'a, Plan, Base, Todo::Tail, New>;
    fn step(self) -> Self::Next {
        Sift(self.0, PhantomData)
    }
}

pub trait Fresh {
    type Next;
    fn step(self) -> Self::Next;
}
impl<'a, Plan, Base, Todo: Uncons, New: Concat<(Todo::Head,)>> Fresh for &Sift<'a, Plan, Base, Todo, New> {
    type Next = Sift<'a, Plan, Base, Todo::Tail, New::Out>;
    fn step(self) -> Self::Next {
        Sift(self.0, PhantomData)
    }
}

pub struct Dot<KeptR, E, D>(PhantomData<(KeptR, E, D)>);
pub struct Take<S, At, E, D>(PhantomData<(S, At, E, D)>);

impl<S: Shape, E, D> Lazy<S, E, D> {
    fn start<'a, Plan, Base, Todo>(&self, right: Named<'a>, over: Axes) -> Started<'a, Plan, Base, Todo> {
        Started(Call { left: Lazy::new(self.chain()), left_axes: S::AXES, right, over }, PhantomData)
    }

    /// rustc blames the argument that has the first of a bound's parameters, which is why `R` waits for `W`.
    pub fn dot<'a, W, R, F, G, Over, KeptL, KeptR, At, K>(
        &self,
        other: &'a Tensor<W, impl SameElement<K, F>, impl SameDevice<D, G>>,
        over: impl NamesAxesToMix<Over>,
    ) -> Started<'a, Dot<KeptR, F, G>, KeptL, KeptR>
    where
        W: Factor<R, Over>,
        S: Contracts<After<W, R>, Over, KeptL, KeptR, At>,
        E: Computes<K>,
    {
        self.start(other.as_factor(), Axes::spanning(over))
    }

    pub fn take<'a, A, R: Shape, Base, At>(
        &self,
        axis: A,
        ids: &'a Tensor<R, impl Indices<At>, impl SameDevice<D>>,
    ) -> Started<'a, Take<S, At, E, D>, Base, R>
    where
        Self: DropsAxis<A, Base, At>,
    {
        self.start(ids.named("take"), Axes::spanning(axis))
    }

    pub fn searchsorted<'a, A, R: Shape, Base, At>(
        &self,
        axis: A,
        values: &'a Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Started<'a, Take<S, At, i64, D>, Base, R>
    where
        Self: DropsAxis<A, Base, At>,
    {
        self.start(values.named("searchsorted"), Axes::of(axis))
    }

    pub fn searchsorted_right<'a, A, R: Shape, Base, At>(
        &self,
        axis: A,
        values: &'a Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Started<'a, Take<S, At, i64, D>, Base, R>
    where
        Self: DropsAxis<A, Base, At>,
    {
        self.start(values.named("searchsorted_right"), Axes::of(axis))
    }
}

impl Call<'_> {
    #[track_caller]
    fn run(&self, out: &'static [AxisInfo]) -> Raw {
        let raw = self.left.chain().run(self.left_axes);
        let left = Named { op: self.right.op, raw: &raw, axes: self.left_axes };
        let result = match left.op {
            "dot" => left.dot_factor(self.right, self.over, out),
            "take" => left.take(self.over, self.right, out),
            search => left.search(self.over, self.right, out, search == "searchsorted_right"),
        };
        left.record(result, out)
    }
}

impl<KeptR, E, D, Base, New> Sift<'_, Dot<KeptR, E, D>, Base, (), New> {
    #[track_caller]
    pub fn finish<Union, Out: Shape>(self) -> Tensor<Out, E, D>
    where
        Base: Extends<New, Union>,
        Union: NoDiagonal<Base, KeptR, Out>,
    {
        Tensor::from_raw(self.0.run(Out::AXES))
    }
}

impl<S, A, I, E, D, Base, New> Sift<'_, Take<S, (A, I, ()), E, D>, Base, (), New> {
    #[track_caller]
    pub fn finish<Room, Out: Shape>(self) -> Tensor<Out, E, D>
    where
        Base: Extends<New, Room>,
        Room: Shape<Then<S>: Replace<A, New, Out, I>>,
    {
        Tensor::from_raw(self.0.run(Out::AXES))
    }
}
