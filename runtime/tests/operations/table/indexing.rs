//! Indexing and writing.

use super::*;

/// `x` after a write to it.
pub(super) fn written<S: Shape, E: Element>(
    x: &Tensor<S, E>,
    write: impl FnOnce(&mut Tensor<S, E>),
) -> Tensor<S, E> {
    let mut x = x.clone();
    write(&mut x);
    x
}

records! {
    RECORDS:
    "take" any (x: [A, B], ids: [D, C; i64]) => tensor!(x.take(B, ids));
    "take/matched" any (x: [A, B], ids: [A, C; i32]) => tensor!(x.take(B, ids));
    "scatter_add" number (x: [A, B], ids: [C; i64], values: [A, C]) => tensor!(x.scatter_add(B, ids, values));
    "nonzero" bool (x: [A]) => x.nonzero(A, N);
    "one_hot" integer (ids: [A, B]) => ids.one_hot(C::of(4));
    "assign" any (x: [A, B], y: [A]) => written(&x, |x| x.view_mut().select(B, 1).assign(&y));
    "fill" any (x: [A, B]) => written(&x, |x| x.view_mut().select(B, 1).fill(E::of(1.0)));
    "mul/in_place" number (x: [A, B], y: [B]) => written(&x, |x| tensor!(*x *= y));
}
