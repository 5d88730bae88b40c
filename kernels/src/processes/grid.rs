//! The processes as a grid with two directions, and the groups along those.

use std::fmt;
use std::ops::{BitOr, Range, Sub};
use std::sync::OnceLock;

use super::engine;
use crate::Result;
use crate::error::ensure;

/// The size of the inner direction. Its first use fixes it.
static INNER: OnceLock<usize> = OnceLock::new();

/// Gives the inner direction this many processes. Every process calls it.
pub fn arrange(inner: usize) -> Result<()> {
    let size = engine::world()[1];
    ensure!(inner > 0 && size.is_multiple_of(inner), "{size} processes do not divide into groups of {inner}");
    let fixed = *INNER.get_or_init(|| inner);
    ensure!(
        fixed == inner,
        "the processes are already in groups of {fixed}; arrange them before anything is sharded"
    );
    if size > 1 { engine::arrange() } else { Ok(()) }
}

/// Some directions of the grid. They stand for the processes that differ from this one only in those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Groups(u8);

impl Groups {
    /// This process alone.
    pub const NONE: Self = Self(0);
    /// Processes whose ranks are neighbours.
    pub const INNER: Self = Self(1);
    /// One process of each inner group.
    pub const OUTER: Self = Self(2);
    /// Every process.
    pub const WORLD: Self = Self(3);

    /// The set as a number below 4.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// The set that the lowest two bits stand for.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits & Self::WORLD.0)
    }

    /// Whether there is no direction.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the two have a direction in common.
    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The directions of either.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Those of the directions that have several processes.
    #[must_use]
    #[inline]
    pub fn active(self) -> Self {
        if self.is_empty() { self } else { self.of_several() }
    }

    fn of_several(self) -> Self {
        let is_active = |direction: &Self| self.overlaps(*direction) && direction.size() > 1;
        [Self::INNER, Self::OUTER].into_iter().filter(is_active).fold(Self::NONE, Self::union)
    }

    fn place(self) -> [usize; 2] {
        if self.is_empty() {
            return [0, 1];
        }
        let [rank, size] = engine::world();
        if self == Self::WORLD {
            return [rank, size];
        }
        let inner = *INNER.get_or_init(|| 1);
        if self == Self::INNER { [rank % inner, inner] } else { [rank / inner, size / inner] }
    }

    /// This process's number in the group.
    pub fn rank(self) -> usize {
        self.place()[0]
    }

    /// How many processes the group has.
    pub fn size(self) -> usize {
        self.place()[1]
    }

    /// This process's share of `len` positions. The first processes get one more if they do not divide evenly.
    pub fn share(self, len: usize) -> Range<usize> {
        let [rank, size] = self.place();
        let start = |rank: usize| rank * (len / size) + rank.min(len % size);
        start(rank)..start(rank + 1)
    }
}

impl BitOr for Groups {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl Sub for Groups {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Display for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["no group", "Inner", "Outer", "World"][usize::from(self.0)])
    }
}
