//! A likely mistake.

use std::fmt;
use std::panic::Location;

/// A likely mistake that an [`audit`](super::audit) has found. It prints as its place in the source and its message.
#[derive(Clone, PartialEq, Eq)]
pub struct Finding {
    pub(super) kind: FindingKind,
    pub(super) location: &'static Location<'static>,
    pub(super) message: String,
}

/// What sort of mistake a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Probabilities went into an operation that takes logits, such as `cross_entropy` or a second `softmax`.
    ProbabilitiesAsLogits,
    /// Positions on one axis, as from `argmax`, were looked up on another.
    PositionsOnAnotherAxis,
    /// A tensor was written to, and dropped before anything read it.
    UnreadWrite,
    /// A loss was computed from a gradient that is a constant, so nothing is learned through it.
    ConstantGradient,
    /// A slice, a concatenation or padding did not keep to the parts of an axis that is a product.
    CutAcrossParts,
    /// A matrix that must be symmetric was not.
    AsymmetricMatrix,
}

impl Finding {
    /// What sort of mistake it is.
    #[must_use]
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// The place in the source.
    #[must_use]
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// What happened, and how to mend it.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}

// A failed `assert_eq!(findings, [])` shows this.
impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {self}", self.kind)
    }
}
