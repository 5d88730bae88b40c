//! The offsets that the loops follow through a stage. They are the same for every part of a call.

use std::ops::{Deref, DerefMut};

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
    pub(super) fn of_box(lens: [usize; 3], strides: [usize; 3]) -> Result<Self> {
        let mut table = Self::zeros(lens.iter().product())?;
        for (i, plane) in table.chunks_exact_mut(lens[1] * lens[2]).enumerate() {
            for (j, row) in plane.chunks_exact_mut(lens[2]).enumerate() {
                let start = i * strides[0] + j * strides[1];
                row.iter_mut().enumerate().for_each(|(k, offset)| *offset = start + k * strides[2]);
            }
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
    /// Its place among the phases, and its row and column in a cell.
    pub(super) index: usize,
    pub(super) at: [usize; 2],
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
    /// The phases in a row of a cell.
    across: usize,
}

impl Taps {
    /// For this many `channels` of the source.
    pub(super) fn new(tiling: &Tiling, source: &Arrangement, channels: usize) -> Result<Self> {
        let [rows, columns] = &tiling.reach;
        let window = || (0..rows.taps()).flat_map(|i| (0..columns.taps()).map(move |j| (i, j)));
        let phase_of = |(i, j)| rows.tap(i).0 * columns.phases + columns.tap(j).0;
        let mut ends = Table::zeros(rows.phases * columns.phases)?;
        window().for_each(|tap| ends[phase_of(tap)] += 1);
        let count = ends.iter_mut().fold(0, |start, len| start + std::mem::replace(len, start));
        let (mut taps, mut places) = (Table::zeros(count)?, Table::zeros(count)?);
        for (number, tap @ (i, j)) in window().enumerate() {
            let end = &mut ends[phase_of(tap)];
            (taps[*end], places[*end]) = (number, source.offset([rows.offset(i), columns.offset(j)]));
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
        Ok(Self { ends, taps, terms, channels, across: columns.phases })
    }

    /// The phases, with the terms of the first `channels`.
    pub(super) fn phases(&self, channels: usize) -> impl ExactSizeIterator<Item = Phase<'_>> {
        self.ends.iter().enumerate().map(move |(index, &end)| {
            let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let terms = &self.terms[start * self.channels..][..(end - start) * channels];
            Phase {
                index,
                at: [index / self.across, index % self.across],
                taps: &self.taps[start..end],
                terms,
            }
        })
    }
}
