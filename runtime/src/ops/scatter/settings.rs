//! How a scatter combines the values that meet.

/// The settings of [`scatter_reduce`](crate::Tensor::scatter_reduce): PyTorch's `reduce` and `include_self`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Node, Edge }
/// let (x, to) = (tensor!([Node] = [9.0, 9.0]), tensor!([Edge; i64] = [0, 0]));
/// let values = tensor!([Edge] = [1.0, 2.0]);
/// let mean = ScatterBy::mean();
/// assert_eq!(x.scatter_reduce(Node, &to, &values, mean).to_vec(), [4.0, 9.0]);
/// assert_eq!(x.scatter_reduce(Node, &to, &values, mean.exclude_self()).to_vec(), [1.5, 9.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ScatterBy {
    pub(super) reduction: Reduction,
    pub(super) include_self: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
}

impl ScatterBy {
    const fn of(reduction: Reduction) -> Self {
        Self { reduction, include_self: true }
    }

    /// The sum, as in [`scatter_add`](crate::Tensor::scatter_add).
    pub const fn sum() -> Self {
        Self::of(Reduction::Sum)
    }

    /// The mean. That of integers is rounded down, as in PyTorch.
    pub const fn mean() -> Self {
        Self::of(Reduction::Mean)
    }

    /// The largest. NaN propagates, and ties share the gradient evenly.
    #[doc(alias = "amax")]
    pub const fn max() -> Self {
        Self::of(Reduction::Max)
    }

    /// The smallest. NaN propagates, and ties share the gradient evenly.
    #[doc(alias = "amin")]
    pub const fn min() -> Self {
        Self::of(Reduction::Min)
    }

    /// Leaves the tensor's own element out of the values that meet it. An element that no value meets is still kept.
    #[doc(alias = "include_self")]
    pub const fn exclude_self(self) -> Self {
        Self { include_self: false, ..self }
    }
}
