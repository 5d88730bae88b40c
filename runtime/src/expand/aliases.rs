//! What `Tensor![..]` expands to. Clippy counts a tuple as a level of nesting, and with one it would call a
//! user's `(Tensor![B, T], Tensor![B, T])` too complex.

use crate::{Device, One, Tensor};

pub type Tensor0<E = f32, Dev = Device> = Tensor<(), E, Dev>;
pub type Tensor1<A, E = f32, Dev = Device> = Tensor<(A,), E, Dev>;
pub type Tensor2<A, B, E = f32, Dev = Device> = Tensor<(A, B), E, Dev>;
pub type Tensor3<A, B, C, E = f32, Dev = Device> = Tensor<(A, B, C), E, Dev>;
pub type Tensor4<A, B, C, D, E = f32, Dev = Device> = Tensor<(A, B, C, D), E, Dev>;
pub type Tensor5<A, B, C, D, F, E = f32, Dev = Device> = Tensor<(A, B, C, D, F), E, Dev>;
pub type Tensor6<A, B, C, D, F, G, E = f32, Dev = Device> = Tensor<(A, B, C, D, F, G), E, Dev>;
pub type Tensor7<A, B, C, D, F, G, H, E = f32, Dev = Device> = Tensor<(A, B, C, D, F, G, H), E, Dev>;
pub type Tensor8<A, B, C, D, F, G, H, I, E = f32, Dev = Device> = Tensor<(A, B, C, D, F, G, H, I), E, Dev>;

/// The `1` of a shape, for an editor.
pub type Numbered<const N: usize> = One;

/// What a malformed `Tensor![..]` expands to, with its error as `N`.
pub type Refused<const N: usize> = <[(); N] as IntoIterator>::Item;
