//! What is left of an axis at run time.

use super::{Dim, One};
use crate::shape::size::Size;
use shapewise_kernels::processes::Groups;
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
    /// The processes that each hold a part of it.
    pub(crate) group: Groups,
    /// How many equal blocks it has, each of which is sharded by itself. Only a layer's weights have several.
    pub(crate) blocks: u8,
    /// The size of all of it.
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
            group: Groups::NONE,
            blocks: 1,
            fixed: S::FIXED,
            factors: &[],
        }
    }

    /// The same axis, declared as the product of these. It is sharded if the first of them is.
    #[must_use]
    pub const fn product_of(self, factors: &'static [Self]) -> Self {
        Self { factors, group: factors[0].group, ..self }
    }

    pub(crate) const fn sharded(self, group: Groups) -> Self {
        assert!(self.group.is_empty(), "an axis cannot be sharded twice: shard it across `World`");
        Self { group, ..self }
    }

    pub(crate) const fn in_blocks(self, blocks: u8) -> Self {
        Self { blocks, ..self }
    }

    /// The axis of which this is a part, or this one.
    pub(crate) const fn unsharded(self) -> Self {
        Self { group: Groups::NONE, ..self }
    }

    pub(crate) const fn is_sharded(&self) -> bool {
        !self.group.is_empty()
    }

    /// The groups across which any of these is sharded.
    #[inline]
    pub(crate) const fn groups(mut axes: &[Self]) -> Groups {
        let mut all = Groups::NONE;
        while let [first, rest @ ..] = axes {
            (all, axes) = (all.union(first.group), rest);
        }
        all
    }

    /// How many of `len` positions this process holds. A product is cut between rows of its later factors.
    pub(crate) fn part_of(&self, len: usize) -> usize {
        let row = self.factors.split_first().and_then(|(first, later)| {
            let fixed = later.iter().try_fold(1, |row: usize, factor| row.checked_mul(factor.fixed?));
            fixed.or_else(|| len.checked_div(first.fixed?))
        });
        let row = row.filter(|&row| row > 0 && len.is_multiple_of(row)).unwrap_or(1);
        self.group.share(len / row).len() * row
    }

    pub(crate) const fn twin(self) -> Self {
        Self { id: hash(self.id, " twin"), twins: self.twins + 1, factors: &[], ..self }
    }

    /// Stops the build if an axis is repeated, or two are sharded across the same processes. This backs up the macro's
    /// lint, in generic code and plain calls.
    pub(crate) const fn assert_distinct(mut axes: &[Self]) {
        while let [first, rest @ ..] = axes {
            let mut others = rest;
            while let [other, more @ ..] = others {
                if first.group.overlaps(other.group) {
                    first.refuse(
                        "a tensor would have `",
                        "` and another axis sharded across the same processes: `all_gather` one, or shard one \
                         across `Outer` and the other across `Inner`",
                    );
                } else if first.id == other.id && first.group.bits() == other.group.bits() {
                    first.refuse(
                        "a tensor would have the axis `",
                        "` twice: `rename` or `twin` one of the two",
                    );
                }
                others = more;
            }
            axes = rest;
        }
    }

    /// Stops the build with the name of the whole axis between two texts.
    pub(crate) const fn refuse(&self, before: &str, after: &str) -> ! {
        let (open, close) = if self.twins == 0 { ("", "") } else { ("Twin<", ">") };
        let mut parts: &[&str] = &[before, open, self.name, close, after];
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
        self.id == other.id && self.group == other.group
    }
}

impl fmt::Display for AxisInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let twins = usize::from(self.twins);
        let name = format_args!("{}{}{}", "Twin<".repeat(twins), self.name, ">".repeat(twins));
        match self.group {
            _ if self.factors.first().is_some_and(Self::is_sharded) => name.fmt(f),
            Groups::NONE => name.fmt(f),
            Groups::WORLD => write!(f, "Shard<{name}>"),
            group => write!(f, "Shard<{name}, {group}>"),
        }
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
