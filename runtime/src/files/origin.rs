//! Where a tensor comes from or goes to, so that every error can say so.

use crate::{Error, ErrorKind};
use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// What a parser found wrong. Its caller knows the file, and makes it an [`Error`].
pub(super) type Parsed<T> = Result<T, String>;

/// As [`Parsed`], for a parser that also reads the file.
pub(super) type Reading<T> = Result<T, Problem>;

pub(super) enum Problem {
    Damaged(String),
    Io(io::Error),
    /// An error that says already where it is from.
    Explained(Error),
}

impl From<String> for Problem {
    fn from(problem: String) -> Self {
        Self::Damaged(problem)
    }
}

impl From<&str> for Problem {
    fn from(problem: &str) -> Self {
        Self::Damaged(problem.into())
    }
}

impl From<io::Error> for Problem {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Explained(error)
    }
}

/// As much of a file's text as a message quotes. A name may be as long as the header.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    const MOST_CHARACTERS: usize = 500;
    text.char_indices()
        .nth(MOST_CHARACTERS)
        .map_or(text.into(), |(end, _)| format!("{}...", &text[..end]).into())
}

/// A file, or one tensor in it.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    path: Arc<Path>,
    tensor: Option<Arc<str>>,
}

impl Origin {
    pub fn file(path: &Path) -> Self {
        Self { path: path.into(), tensor: None }
    }

    pub fn tensor(&self, name: &str) -> Self {
        Self { path: self.path.clone(), tensor: Some(name.into()) }
    }

    /// The tensor's name. The only tensor of a file is named after the file.
    pub fn name(&self) -> Arc<str> {
        self.tensor
            .clone()
            .unwrap_or_else(|| self.path.file_stem().unwrap_or_default().to_string_lossy().into())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self, kind: ErrorKind, problem: impl fmt::Display) -> Error {
        Error::new(kind, format!("{self}: {problem}"))
    }

    pub fn damaged(&self, problem: impl fmt::Display) -> Error {
        self.error(ErrorKind::Format, problem)
    }

    pub fn explain(&self, problem: Problem) -> Error {
        match problem {
            Problem::Damaged(problem) => self.damaged(problem),
            Problem::Io(cause) => self.io("read", cause),
            Problem::Explained(error) => error,
        }
    }

    pub fn io(&self, action: &str, cause: io::Error) -> Error {
        let kind = match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(shapewise_kernels::Error::Deferred(_)) => ErrorKind::Value,
            _ if cause.kind() == io::ErrorKind::OutOfMemory => ErrorKind::Memory,
            _ => ErrorKind::Io,
        };
        self.error(kind, format_args!("cannot {action}: {cause}")).with_source(cause)
    }

    pub fn kernel(&self, cause: shapewise_kernels::Error) -> Error {
        self.error(if is_about_memory(&cause) { ErrorKind::Memory } else { ErrorKind::Device }, cause)
    }
}

pub(super) fn is_about_memory(cause: &shapewise_kernels::Error) -> bool {
    use shapewise_kernels::Error::{OutOfMemory, TooLarge};
    matches!(cause, OutOfMemory { .. } | TooLarge)
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.tensor.as_ref().map_or(Ok(()), |name| write!(f, ", tensor `{}`", excerpt(name).escape_debug()))
    }
}
