//! The sum and the product of an iterator's tensors.

use crate::named::fail;
use crate::shape::axis::Axes;
use crate::{Arithmetic, Placement, Shape, Tensor};
use shapewise_kernels::{Binary, Scalar};
use std::borrow::Borrow;
use std::iter::{Product, Sum};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    #[track_caller]
    fn combine(
        name: &'static str,
        op: Binary,
        identity: i64,
        mut items: impl Iterator<Item: Borrow<Self>>,
    ) -> Self {
        let Some(first) = items.next() else { return Self::of_no_items(name, identity) };
        let mut total = first.borrow().clone();
        for item in items {
            total = total.binary(op, item.borrow());
        }
        total
    }

    #[track_caller]
    fn of_no_items(name: &'static str, identity: i64) -> Self {
        let axes = Axes::named(S::AXES);
        let unknown = match (axes.iter().find(|(_, size)| size.is_none()), D::DEFAULT) {
            (None, Some(place)) => return Self::filled(name, axes, Scalar::Int(identity), place),
            (Some((axis, _)), _) => format!("the size of `{axis}`"),
            (None, None) => "the device".into(),
        };
        fail(name, format_args!("there are no tensors to take {unknown} from; `fold` from one that has it"))
    }
}

macro_rules! folds {
    ($($(#[$doc:meta])* $Trait:ident $method:ident $op:ident $identity:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        ///
        /// If the tensors differ in size. If there are none, and an axis is not fixed or the device is `Cuda`.
        #[diagnostic::do_not_recommend]
        impl<S: Shape, E: Arithmetic, D: Placement> $Trait for Tensor<S, E, D> {
            #[track_caller]
            fn $method<I: Iterator<Item = Self>>(items: I) -> Self {
                Self::combine(stringify!($method), Binary::$op, $identity, items)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S: Shape, E: Arithmetic, D: Placement> $Trait<&'a Self> for Tensor<S, E, D> {
            #[track_caller]
            fn $method<I: Iterator<Item = &'a Self>>(items: I) -> Self {
                Self::combine(stringify!($method), Binary::$op, $identity, items)
            }
        }
    )*};
}
folds! {
    /// Adds tensors element by element, and keeps their graphs. The sum of none is zeros, on the CPU.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { F = 2 }
    /// let total: Tensor![F] = [ones(F), arange(F)].iter().sum();
    /// assert_eq!(total.to_vec(), [1.0, 2.0]);
    /// ```
    Sum sum Add 0;
    /// Multiplies tensors element by element, and keeps their graphs. The product of none is ones, on the CPU.
    Product product Mul 1;
}
