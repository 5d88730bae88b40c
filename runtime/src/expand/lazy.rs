//! Every operand becomes a `Lazy` or a `Plain`, so that traits can tell the two apart even while a literal's type
//! is still `{float}`. They have the same methods, and the expansion calls them without knowing which it has.

use super::refused;
use crate::autograd::Raw;
use crate::named::{Chain, Sizes, check};
use crate::tensor::element::{Number, SameElement, Widens};
use crate::{Device, Element, Shape, Tensor};
use shapewise_kernels::{Array, DType, Dims, Place};
use std::cell::Cell;
use std::marker::PhantomData;

/// An element-wise chain that has not run. Its type does not grow with the chain.
// An expansion uses each of these once, but sometimes through a reference: hence the cell.
pub struct Lazy<S, E, D>(Cell<Option<Chain>>, PhantomData<(S, E, D)>);

/// A value of type `N` that is not a tensor, held as `N` or `&N`.
pub struct Plain<N: ?Sized, H>(pub(super) H, PhantomData<N>);

#[inline]
pub fn plain<N>(value: N) -> Plain<N, N> {
    Plain::new(value)
}

impl<S, E, D> Lazy<S, E, D> {
    pub(crate) fn new(chain: Chain) -> Self {
        Self(Cell::new(Some(chain)), PhantomData)
    }

    pub(crate) fn chain(&self) -> Chain {
        self.0.take().expect("an expansion uses a chain once")
    }

    /// A number on this chain's device. The chain stays as it is.
    pub(super) fn beside_number(&self, number: impl Number<E>) -> Lazy<(), E, D>
    where
        E: Element,
    {
        let chain = self.chain();
        let constant = chain.number(number.widen(), E::DTYPE);
        self.0.set(Some(chain));
        Lazy::new(constant)
    }

    pub fn shape(&self) -> PhantomData<S> {
        PhantomData
    }

    /// Takes on the shape of a result. The chain itself is aligned when it meets the other operands.
    pub fn shaped<R>(self, _: PhantomData<R>) -> Lazy<R, E, D> {
        Lazy::new(self.chain())
    }

    /// What a method is called on.
    pub fn open(self) -> Self {
        self
    }

    pub fn place(&self) -> &Self {
        self
    }

    pub fn borrowed(&self) -> Self {
        Self::new(self.chain())
    }

    /// What an editor is to look a method up on.
    pub fn shown(&self) -> &Tensor<S, E, D> {
        super::unknown()
    }

    /// An argument for a method of this receiver.
    pub fn pass<A>(&self, argument: A) -> A {
        argument
    }

    /// Being inherent, this wins over `WrapPlain`.
    pub fn __shapewise_wrap(self) -> Self {
        self
    }

    #[track_caller]
    pub fn finish(self) -> Tensor<S, E, D>
    where
        S: Shape,
    {
        Tensor::from_raw(self.chain().run(S::AXES))
    }

    pub fn untyped(self) -> Self {
        self
    }

    // The bound is this way round so that an annotation can decide the type of a tensor being loaded.
    pub fn typed<Want: SameElement<E>>(self) -> Lazy<S, Want, D> {
        Lazy::new(self.chain())
    }

    #[track_caller]
    pub fn arrange<Want: Shape>(self, _: PhantomData<Want>) -> Tensor<Want, E, D> {
        Tensor::from_raw(self.chain().run(Want::AXES))
    }
}

impl<N: ?Sized, H> Plain<N, H> {
    pub(super) fn new(held: H) -> Self {
        Self(held, PhantomData)
    }

    pub fn shape(&self) -> PhantomData<()> {
        PhantomData
    }

    pub fn shaped<R>(self, _: PhantomData<R>) -> Self {
        self
    }

    pub fn open(self) -> H {
        self.0
    }

    #[track_caller]
    pub fn pass<A: Settles>(&self, argument: A) -> A::Value {
        argument.settle()
    }

    pub fn shown(&self) -> &N {
        super::unknown()
    }

    pub fn sift(self) -> Self {
        self
    }

    pub fn step(self) -> Self {
        self
    }

    pub fn finish(self) -> H {
        self.0
    }
}

impl<'a, N: ?Sized> Plain<N, &'a N> {
    pub fn place(&self) -> &'a N {
        self.0
    }
}

impl<N> Plain<N, N> {
    pub fn borrowed(&self) -> Plain<N, &N> {
        Plain::new(&self.0)
    }
}

/// A number under an annotation, as in `[] = 1.0`.
pub trait AnnotatedNumber<N>: Sized {
    fn typed<E: Element>(self) -> Lazy<(), E, Device>
    where
        N: Number<E>;

    fn untyped(self) -> Lazy<(), f32, Device>
    where
        N: Number<f32>,
    {
        self.typed()
    }
}
impl<N: Widens> AnnotatedNumber<N> for Plain<N, N> {
    fn typed<E: Element>(self) -> Lazy<(), E, Device> {
        Lazy::new(Chain::constant(self.0.widen(), E::DTYPE, Sizes { axes: &[], dims: &[] }, Place::Cpu))
    }
}

#[diagnostic::on_unimplemented(
    message = "an annotation takes a tensor, a number or a literal, not `{Self}`",
    label = "this gives axes to a value that has none",
    note = "make a tensor from a vector with `Tensor::from_vec((B::of(n), D), values)?`, and unwrap a `Result` with `?`",
    note = "error index: not-a-tensor"
)]
pub trait Annotatable<Unknown> {}

/// Anything else under an annotation. What comes of it is unknown, so that the axes raise no second error.
pub trait AnnotatedOther<N, Unknown> {
    fn typed<E>(&self) -> Lazy<Unknown, E, Device>
    where
        N: Annotatable<Unknown>,
    {
        refused()
    }

    fn untyped(&self) -> Lazy<Unknown, f32, Device>
    where
        N: Annotatable<Unknown>,
    {
        self.typed()
    }
}
impl<N, Unknown> AnnotatedOther<N, Unknown> for Plain<N, N> {}

pub trait WrapPlain: Sized {
    #[doc(hidden)]
    fn __shapewise_wrap(self) -> Plain<Self, Self> {
        plain(self)
    }
}
impl<N> WrapPlain for N {}

/// An operand, as an ordinary value.
pub trait Settles {
    type Value;
    fn settle(self) -> Self::Value;
}
impl<S: Shape, E, D> Settles for Lazy<S, E, D> {
    type Value = Tensor<S, E, D>;
    #[track_caller]
    fn settle(self) -> Self::Value {
        self.finish()
    }
}
impl<N> Settles for Plain<N, N> {
    type Value = N;
    fn settle(self) -> N {
        self.0
    }
}

/// A tensor that is about to start a chain. Its types come from the call as it was written, through `Out`.
pub struct Pending(pub(crate) Chain);

pub(super) const HIDDEN: &str =
    "a trait's by-value method hides the tensor's own of that name; call it outside `tensor!`";

pub trait Resumes {
    const DTYPE: DType;
    fn resume(chain: Chain) -> Self;
}
impl<S, E: Element, D> Resumes for Lazy<S, E, D> {
    const DTYPE: DType = E::DTYPE;
    fn resume(chain: Chain) -> Self {
        Self::new(chain)
    }
}
impl<N> Resumes for Plain<N, N> {
    const DTYPE: DType = DType::F32;
    fn resume(_: Chain) -> Self {
        panic!("{HIDDEN}")
    }
}

/// The entries of a literal.
pub struct Entries<'a, N>(&'a [N]);

pub fn entries<N>(entries: &[N]) -> Entries<'_, N> {
    Entries(entries)
}

impl<N> Entries<'_, N> {
    /// An empty list shows no length for the axes inside it, which get their declared size, or none.
    #[track_caller]
    pub fn literal<S: Shape, E: Element>(self, lens: &[usize]) -> Tensor<S, E>
    where
        N: Number<E>,
    {
        let dims: Dims = S::AXES
            .iter()
            .enumerate()
            .map(|(at, axis)| lens.get(at).copied().or(axis.fixed).unwrap_or(0))
            .collect();
        let sizes = Sizes { axes: S::AXES, dims: &dims };
        // The macro's lint can prove nothing of a generic axis.
        if let Some((axis, _)) =
            sizes.iter().find(|(axis, len)| axis.fixed.is_some_and(|fixed| fixed != *len))
        {
            crate::named::fail(
                "[..] =",
                format_args!("the literal is {sizes}, but `{axis}` is declared with another size"),
            );
        }
        let elements = self.0.iter().map(|entry| E::from_scalar(entry.widen()));
        // A short literal goes through the stack into a pooled buffer, so that a control loop allocates nothing.
        let mut few = [E::default(); 32];
        let array = match few.get_mut(..self.0.len()) {
            Some(few) => {
                few.iter_mut().zip(elements).for_each(|(slot, element)| *slot = element);
                Array::from_slice(&dims, few)
            }
            None => Array::from_vec(&dims, elements.collect()),
        };
        Tensor::from_whole("[..] =", Raw::from(check("[..] =", sizes, array)))
    }
}
