//! The error that data from outside gives.

use std::fmt;

/// The result of reading data from outside the program: files, vectors and devices.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why data from outside the program, or a request that depends on it, was refused.
///
/// The message names the cause. It is meant for people; programs should look at [`kind`](Self::kind).
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rank, an axis name or a size is not the one expected.
    Shape,
    /// The element type is not the one expected, or is not supported.
    ElementType,
    /// A device is missing or unusable.
    Device,
    /// There is not enough memory, or a size does not fit in `usize`.
    Memory,
    /// The operation would have had to copy, and was asked not to.
    WouldCopy,
    /// A value does not allow the operation, as with a singular matrix or a name that is used twice.
    Value,
    /// A gradient does not exist.
    Gradient,
    /// The operating system could not read or write a file.
    Io,
    /// A file is damaged, or is not in the format expected.
    Format,
    /// A tensor is not there: a file lacks the name, or a file and a model do not hold the same names.
    Missing,
    /// The processes of a job disagree, or one does not answer.
    Processes,
}

impl ErrorKind {
    /// The kind of a kernel's failure, where that does not depend on what the caller was doing.
    pub(crate) fn of_kernel(cause: &shapewise_kernels::Error) -> Option<Self> {
        use shapewise_kernels::Error::{Deferred, Invalid, OutOfMemory, Processes, TooLarge};
        match cause {
            OutOfMemory { .. } | TooLarge => Some(Self::Memory),
            Invalid(_) | Deferred(_) => Some(Self::Value),
            Processes(_) => Some(Self::Processes),
            _ => None,
        }
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), source: None }))
    }

    /// A kernel's failure, after the words for what could not be done.
    pub(crate) fn of_kernel(failed: impl fmt::Display, cause: &shapewise_kernels::Error) -> Self {
        Self::new(ErrorKind::of_kernel(cause).unwrap_or(ErrorKind::Device), format!("{failed}: {cause}"))
    }

    pub(crate) fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Box::new(source));
        self
    }

    /// The broad cause.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `unwrap` and `?` in `main` print this form, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.0.message, self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
