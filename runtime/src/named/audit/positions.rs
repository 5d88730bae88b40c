//! Positions on one axis that are looked up on another.

use super::FindingKind;
use super::facts::{Meaning, Origin};
use super::session::{Timed, with};
use crate::named::Named;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::Dims;
use std::collections::BTreeSet;

/// Where some positions were found.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Positions {
    origin: Origin,
    /// The axes of the tensor that was searched.
    searched: &'static [AxisInfo],
    /// Those of them that the positions count through, in row-major order.
    along: Dims,
    len: usize,
}

impl Positions {
    pub fn on(origin: Origin, searched: &'static [AxisInfo], dims: &[usize], along: &[usize]) -> Meaning {
        let len = along.iter().fold(1usize, |len, &at| len.saturating_mul(dims[at]));
        Meaning::Positions(Self { origin, searched, along: along.into(), len })
    }

    pub fn axes(&self) -> impl Iterator<Item = AxisInfo> {
        self.along.iter().map(|&at| self.searched[at])
    }

    /// Whether `op` may look these up on an axis of another name.
    fn suit(&self, op: &str, axis: AxisInfo, len: usize) -> bool {
        if self.searched.contains(&axis) {
            return false;
        }
        match (self.along.len(), axis.factors) {
            // An embedding is a table with a name of its own, for whatever it is fed.
            (1, _) => op == "Embedding" && len >= self.len,
            (_, []) => len == self.len,
            (_, factors) => self.axes().eq(factors.iter().copied()),
        }
    }
}

/// Axes go by their declared names here, so an axis and its twin are one.
#[derive(Default)]
pub(super) struct Lookups {
    /// The axes whose positions the program has shown to correspond, each way round.
    matches: BTreeSet<(&'static str, &'static str)>,
    /// The axis that some positions were on, if it is one, and that on which they were looked up.
    suspects: Vec<(Option<&'static str>, &'static str, Timed)>,
}

impl Lookups {
    /// A `rename` after the look-up excuses it too.
    pub fn findings(&self) -> impl Iterator<Item = &Timed> {
        let unexcused =
            self.suspects.iter().filter(|(from, to, _)| !from.is_some_and(|from| self.connects(from, to)));
        unexcused.map(|(.., finding)| finding)
    }

    fn connects(&self, from: &'static str, to: &str) -> bool {
        let (mut reached, mut pending) = (BTreeSet::from([from]), vec![from]);
        while let Some(axis) = pending.pop() {
            let next = self.matches.iter().filter(|&&(a, b)| a == axis && reached.insert(b));
            pending.extend(next.map(|&(_, b)| b));
        }
        reached.contains(to)
    }
}

/// Notes that the positions of two axes correspond, as they do after a `rename`.
pub(crate) fn matches(a: AxisInfo, b: AxisInfo) {
    with(|session, _| session.lookups.matches.extend([(a.name, b.name), (b.name, a.name)]));
}

impl Named<'_> {
    /// Notes that the operation's next result holds positions along these axes of this operand.
    #[track_caller]
    pub fn finds_positions(self, along: &[usize]) {
        with(|session, line| {
            let origin = Origin { op: self.op, line };
            session.call(self.op).gives = Some(Positions::on(origin, self.axes, self.raw.dims(), along));
        });
    }

    /// Notes that this operand is looked up on an axis of size `len`.
    #[track_caller]
    pub fn points_into(self, axis: AxisInfo, len: usize) {
        with(|session, line| {
            let Meaning::Positions(found) = session.facts_of(self.raw).meaning else { return };
            let own = Vec::from_iter(found.axes());
            if own == [axis] || found.suit(self.op, axis, len) {
                return;
            }
            let (op, origin) = (self.op, found.origin);
            let (from, message) = if let [from] = own[..] {
                let message = format!(
                    "`{op}` uses positions on `{axis}`, but {origin} gave positions on `{from}`; use the same axis in \
                     both, or, if the two do correspond, `rename` one to the other"
                );
                (Some(from.name), message)
            } else {
                let from = Vec::from_iter(own.iter().map(ToString::to_string)).join(" * ");
                let message = format!(
                    "`{op}` uses positions on `{axis}`, but {origin} gave positions on `{from}`; `merge` those axes, \
                     in that order, and look the positions up on the result"
                );
                (None, message)
            };
            let finding = session.suspect(FindingKind::PositionsOnAnotherAxis, line, message);
            session.lookups.suspects.push((from, axis.name, finding));
        });
    }
}
