//! The offsets that the loops follow through a stage. They are the same for every part of a call.

use std::ops::{Deref, DerefMut};

use super::frame::{offset, positions, unravel};
use super::stage::Arrangement;
use super::tiling::Tiling;
use crate::Result;
use crate::pool::Scratch;

/// Numbers in pooled memory.
pub(super) struct Table {
    memory: Scratch,
    len: usize,
}

// SAFETY: it is written only through a unique reference.
unsafe impl Sync for Table {}

impl Table {
    pub(super) fn zeros(len: usize) -> Result<Self> {
        let memory = Scratch::of::<usize>(len)?;
        // SAFETY: the memory holds this many.
        unsafe { memory.start::<usize>().write_bytes(0, len) };
        Ok(Self { memory, len })
    }

    /// The offset of each position of a box with these sizes and strides, in row-major order.
    pub(super) fn of_box([lens @ .., len]: [usize; 4], [strides @ .., stride]: [usize; 4]) -> Result<Self> {
        let mut table = Self::zeros(lens.iter().product::<usize>() * len)?;
        for (row, at) in table.chunks_exact_mut(len).zip(positions(lens)) {
            let start = offset(at, strides);
            row.iter_mut().enumerate().for_each(|(column, offset)| *offset = start + column * stride);
        }
        Ok(table)
    }
}

impl Deref for Table {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        // SAFETY: this many are initialised.
        unsafe { std::slice::from_raw_parts(self.memory.start(), self.len) }
    }
}

impl DerefMut for Table {
    fn deref_mut(&mut self) -> &mut [usize] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.memory.start(), self.len) }
    }
}

/// What adds to one phase of each cell.
pub(super) struct Phase<'a> {
    /// Its place among the phases, and its plane, row and column in a cell.
    pub(super) index: usize,
    pub(super) at: [usize; 3],
    /// Its taps, by their row-major place in the window, in that order.
    pub(super) taps: &'a [usize],
    /// The offset in the source's stage of each of those taps, channel after channel.
    pub(super) terms: &'a [usize],
}

/// The window's taps, sorted by phase.
pub(super) struct Taps {
    /// Where each phase ends in `taps`.
    ends: Table,
    taps: Table,
    terms: Table,
    channels: usize,
    /// The planes, rows and columns of phases in a cell.
    phases: [usize; 3],
}

impl Taps {
    /// For this many `channels` of the source.
    pub(super) fn new(tiling: &Tiling, source: &Arrangement, channels: usize) -> Result<Self> {
        let (reach, phases) = (&tiling.reach, tiling.reach.map(|reach| reach.phases));
        let window = || positions(reach.map(|reach| reach.taps()));
        let phase_of =
            |tap: [usize; 3]| (0..3).fold(0, |at, axis| at * phases[axis] + reach[axis].tap(tap[axis]).0);
        let mut ends = Table::zeros(phases.iter().product())?;
        window().for_each(|tap| ends[phase_of(tap)] += 1);
        let count = ends.iter_mut().fold(0, |start, len| start + std::mem::replace(len, start));
        let (mut taps, mut places) = (Table::zeros(count)?, Table::zeros(count)?);
        for (number, tap) in window().enumerate() {
            let end = &mut ends[phase_of(tap)];
            (taps[*end], places[*end]) =
                (number, source.offset([0, 1, 2].map(|axis| reach[axis].offset(tap[axis]))));
            *end += 1;
        }

        let (mut terms, mut start) = (Table::zeros(count * channels)?, 0);
        let mut next = terms.iter_mut();
        for &end in ends.iter() {
            for channel in 0..channels {
                for (place, term) in places[start..end].iter().zip(&mut next) {
                    *term = channel * source.channel + place;
                }
            }
            start = end;
        }
        Ok(Self { ends, taps, terms, channels, phases })
    }

    /// The phases, with the terms of the first `channels`.
    pub(super) fn phases(&self, channels: usize) -> impl ExactSizeIterator<Item = Phase<'_>> {
        self.ends.iter().enumerate().map(move |(index, &end)| {
            let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let terms = &self.terms[start * self.channels..][..(end - start) * channels];
            Phase {
                index,
                at: if index == 0 { [0; 3] } else { unravel(index, self.phases) },
                taps: &self.taps[start..end],
                terms,
            }
        })
    }
}
