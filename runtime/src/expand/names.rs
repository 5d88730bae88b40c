//! The value of an axis, from its type: `axis::<B, _>().__shapewise_marked()`.

use super::habits::Tensors;
use crate::shape::rules::{Decoy, Never};

/// `Out` is `A`, and stays unknown if that is refused, which silences the call that it is passed to.
#[diagnostic::on_unimplemented(
    message = "`{A}` is not an axis",
    label = "a generic axis needs the bound `{A}: Axis`",
    note = "any other axis is declared with `axes!`",
    note = "error index: not-an-axis"
)]
pub trait Names<A, Out> {
    fn value() -> Out;
}
#[diagnostic::do_not_recommend]
impl<A: Default> Names<A, A> for Tensors {
    #[inline]
    fn value() -> A {
        A::default()
    }
}
#[diagnostic::do_not_recommend]
impl<A: Never + Default> Names<A, (Decoy, A)> for Tensors {
    fn value() -> (Decoy, A) {
        unreachable!("nothing implements `Never`")
    }
}

/// The value of an axis, which a generic parameter does not otherwise have.
#[inline]
pub fn axis<A, Out>() -> Out
where
    Tensors: Names<A, Out>,
{
    Tensors::value()
}

/// Follows [`axis`]. An independent axis has an inherent method of this name, which gives its marked value.
pub trait Unmarked: Sized {
    #[doc(hidden)]
    #[inline]
    fn __shapewise_marked(self) -> Self {
        self
    }
}
impl<A> Unmarked for A {}
