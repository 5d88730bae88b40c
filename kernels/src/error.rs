//! What a kernel can refuse, and why.

use std::fmt;

use crate::{DType, Place};

/// The result of a kernel.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a kernel gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An index is negative, or not less than the length of the axis.
    IndexOutOfRange {
        /// The offending index.
        index: i64,
        /// The length of the axis it indexes.
        len: usize,
    },
    /// An earlier operation on a GPU was given bad data, and its check was [deferred](crate::deferring_checks).
    Deferred(String),
    /// An integer was divided by zero.
    DivisionByZero,
    /// The allocator refused a buffer.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
        /// Where it was asked for.
        place: Place,
    },
    /// A size does not fit in the address space.
    TooLarge,
    /// Two operands live in different places.
    Places(Place, Place),
    /// A matrix has no inverse. It is the first such of its batch, counted in row-major order.
    Singular(usize),
    /// A matrix has no Cholesky factor. It is counted likewise.
    NotPositiveDefinite(usize),
    /// A write was aimed at memory that is shared, read-only or reachable by two positions.
    Shared,
    /// An operation is not defined on an element type.
    Unsupported {
        /// The operation's name.
        op: &'static str,
        /// The element type.
        dtype: DType,
    },
    /// The arguments do not fit together.
    Invalid(String),
    /// CUDA is missing or failed.
    Cuda(String),
    /// The processes of a job disagree, or one does not answer.
    Processes(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IndexOutOfRange { index, len } => write!(f, "index {index} is out of range for size {len}"),
            Self::DivisionByZero => f.write_str("integer division by zero"),
            Self::OutOfMemory { bytes, place } => {
                write!(f, "out of memory: cannot allocate {bytes} bytes on {place}")
            }
            Self::TooLarge => f.write_str("the tensor is too large: its size overflows the address space"),
            Self::Places(a, b) => write!(f, "the operands are on different devices: {a} and {b}"),
            Self::Singular(_) => f.write_str("the matrix is singular"),
            Self::NotPositiveDefinite(_) => f.write_str("the matrix is not positive definite"),
            Self::Shared => f.write_str("the destination is shared, read-only or overlaps itself"),
            Self::Unsupported { op, dtype } => write!(f, "`{op}` is not defined for {dtype}"),
            Self::Invalid(why) | Self::Deferred(why) | Self::Processes(why) => f.write_str(why),
            Self::Cuda(why) => write!(f, "CUDA: {why}"),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    /// The failure of a lone matrix, as that of the one at `index` of a batch.
    pub(crate) fn in_matrix(self, index: usize) -> Self {
        match self {
            Self::Singular(_) => Self::Singular(index),
            Self::NotPositiveDefinite(_) => Self::NotPositiveDefinite(index),
            other => other,
        }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::invalid(format_args!($($message)*)));
        }
    };
}
pub(crate) use ensure;

/// Writes a warning to standard error.
#[cold]
pub fn warn(message: &str) {
    eprintln!("shapewise: warning: {message}");
}

#[cold]
pub(crate) fn invalid(message: fmt::Arguments<'_>) -> Error {
    Error::Invalid(message.to_string())
}
