//! Operators that a tensor lacks.

use super::{Accumulate, Tensors};
use crate::Tensor;
use crate::tensor::UseLenOrSizes;

#[diagnostic::on_unimplemented(
    message = "a tensor is indexed by axis name, with `select`, `slice` and `take`",
    label = "which axis is this position on?",
    note = "write `x.select(B, 0)`, `x.slice(T, 2..5)` or `tensor!(table.take(Vocab, ids))`; `.item()` reads a scalar",
    note = "a mask reads with `take_where`, writes with `fill_where`, and chooses with `if_else`",
    note = "error index: indexing-by-position"
)]
pub trait Subscript {
    /// Stays unknown, so that `x[0] = 1.0` is one error.
    type Piece;
}

#[doc(hidden)]
impl<S, E, D, At: Subscript> std::ops::Index<At> for Tensor<S, E, D> {
    type Output = At::Piece;

    fn index(&self, _: At) -> &At::Piece {
        unreachable!("nothing implements `Subscript`")
    }
}

#[diagnostic::on_unimplemented(
    message = "there is no `shape` to index: ask for an axis by name, with `len`",
    label = "which axis is at this position?",
    note = "write `x.len(B)`; `x.sizes()` lists all sizes",
    note = "error index: indexing-by-position"
)]
pub trait ShapeSubscript {}

#[doc(hidden)]
impl<At: ShapeSubscript> std::ops::Index<At> for UseLenOrSizes {
    type Output = usize;

    fn index(&self, _: At) -> &usize {
        &0
    }
}

macro_rules! accumulate {
    ($($number:ty: $tensor:ty),*) => {$(
        #[doc(hidden)]
        impl<S, E, D> std::ops::AddAssign<$tensor> for $number where Tensors: Accumulate<S> {
            fn add_assign(&mut self, _: $tensor) {}
        }
    )*};
}
// With impls for `f64` too, a total that starts as `0.0` would match none, and get rustc's own message.
accumulate!(f32: Tensor<S, E, D>, f32: &Tensor<S, E, D>);
