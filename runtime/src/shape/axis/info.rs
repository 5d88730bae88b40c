//! What is left of an axis at run time.

use super::{Dim, One};
use crate::shape::size::Size;
use std::fmt;

/// An axis's identity, name and declared size. The untyped code finds positions by comparing these.
#[derive(Clone, Copy, Debug)]
pub struct AxisInfo {
    /// A hash of the place of declaration, since two modules may each have a `B`. `TypeId` would serve, if
    /// constants could compare it.
    id: u64,
    /// As declared, and so the same for an axis and its twin.
    pub(crate) name: &'static str,
    /// How many times `Twin<..>` wraps the name.
    twins: u8,
    pub(crate) fixed: Option<usize>,
    /// The axes of which it is declared the product, if it is.
    pub(crate) factors: &'static [AxisInfo],
}

/// FNV-1a.
const fn hash(mut state: u64, text: &str) -> u64 {
    let mut bytes = text.as_bytes();
    while let [first, rest @ ..] = bytes {
        (state, bytes) = ((state ^ *first as u64).wrapping_mul(0x0100_0000_01b3), rest);
    }
    state
}

impl AxisInfo {
    /// Describes a declared axis.
    pub const fn declare<S: Size>(name: &'static str, place: &str) -> Self {
        Self {
            id: hash(hash(hash(0xcbf2_9ce4_8422_2325, place), " "), name),
            name,
            twins: 0,
            fixed: S::FIXED,
            factors: &[],
        }
    }

    /// The same axis, declared as the product of these.
    #[must_use]
    pub const fn product_of(self, factors: &'static [Self]) -> Self {
        Self { factors, ..self }
    }

    pub(crate) const fn twin(self) -> Self {
        Self { id: hash(self.id, " twin"), twins: self.twins + 1, factors: &[], ..self }
    }

    /// Stops the build if an axis is repeated. This backs up the macro's lint, in generic code and plain calls.
    pub(crate) const fn assert_distinct(mut axes: &[Self]) {
        while let [first, rest @ ..] = axes {
            let mut others = rest;
            while let [other, more @ ..] = others {
                if first.id == other.id {
                    first.refuse_twice();
                }
                others = more;
            }
            axes = rest;
        }
    }

    const fn refuse_twice(&self) -> ! {
        let (open, close) = if self.twins == 0 { ("", "") } else { ("Twin<", ">") };
        let mut parts: &[&str] = &[
            "a tensor would have the axis `",
            open,
            self.name,
            close,
            "` twice: `rename` or `twin` one of the two",
        ];
        let (mut message, mut len) = ([0; 256], 0);
        while let [part, rest @ ..] = parts
            && len + part.len() <= message.len()
        {
            message.split_at_mut(len).1.split_at_mut(part.len()).0.copy_from_slice(part.as_bytes());
            (len, parts) = (len + part.len(), rest);
        }
        match str::from_utf8(message.split_at(len).0) {
            Ok(message) => panic!("{}", message),
            Err(_) => unreachable!(),
        }
    }
}

impl PartialEq for AxisInfo {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Display for AxisInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let twins = usize::from(self.twins);
        write!(f, "{}{}{}", "Twin<".repeat(twins), self.name, ">".repeat(twins))
    }
}

/// Prints axes in the form `[B=32, D=768]`. One whose size is not known has only its name.
pub(crate) fn write_shape(
    f: &mut fmt::Formatter<'_>,
    axes: impl Iterator<Item = (AxisInfo, Option<usize>)>,
) -> fmt::Result {
    f.write_str("[")?;
    for (at, (axis, size)) in axes.enumerate() {
        write!(f, "{}{axis}", if at == 0 { "" } else { ", " })?;
        // The bare `1` is its own size.
        if let Some(size) = size.filter(|_| axis != One::INFO) {
            write!(f, "={size}")?;
        }
    }
    f.write_str("]")
}
