//! What a tile reads along one axis, and where that lies in its stage.

use crate::Sliding;

/// A run of positions that an image and a stage both have.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Run {
    pub(super) in_image: usize,
    pub(super) in_stage: usize,
    pub(super) len: usize,
}

/// Cell `q` reads position `q * step + shift` for each tap, and has `phases` positions of the result.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    sliding: Sliding,
    backward: bool,
    /// The cells in a tile.
    pub(super) cells: usize,
    pub(super) step: usize,
    pub(super) phases: usize,
    least_shift: isize,
    /// The greatest shift less the least.
    pub(super) halo: usize,
}

impl Reach {
    /// That of a window, or `backward` that of its gradient.
    pub(super) fn new(sliding: Sliding, backward: bool, cells: usize) -> Self {
        let (step, phases) = if backward { (1, sliding.stride) } else { (sliding.stride, 1) };
        let reach = Self { sliding, backward, cells, step, phases, least_shift: 0, halo: 0 };
        let (first, last) = (reach.tap(0).1, reach.tap(sliding.size - 1).1);
        Self { least_shift: first.min(last), halo: first.abs_diff(last), ..reach }
    }

    /// The tile's own positions in the result.
    pub(super) fn of_result(self) -> Self {
        Self::new(Sliding::NONE, false, self.cells * self.phases)
    }

    /// The phase that a tap adds to, and its shift.
    pub(super) fn tap(&self, tap: usize) -> (usize, isize) {
        let shift = (tap * self.sliding.dilation) as isize - self.sliding.padding[0] as isize;
        match (self.backward, self.phases as isize) {
            (false, _) => (0, shift),
            (true, 1) => (0, -shift),
            (true, phases) => (shift.rem_euclid(phases) as usize, -shift.div_euclid(phases)),
        }
    }

    pub(super) fn taps(&self) -> usize {
        self.sliding.size
    }

    /// The positions from the first that one tap reads to the last.
    fn span(&self) -> usize {
        (self.cells - 1) * self.step + 1
    }

    /// How many separate runs are staged: one for each tap, if they are too far apart to share one.
    pub(super) fn runs(&self) -> usize {
        if self.taps() * self.span() < self.span() + self.halo { self.taps() } else { 1 }
    }

    /// The positions in the stage.
    pub(super) fn staged(&self) -> usize {
        (self.taps() * self.span()).min(self.span() + self.halo)
    }

    /// The position in the stage that a tap reads for the first cell.
    pub(super) fn offset(&self, tap: usize) -> usize {
        if self.runs() > 1 { tap * self.span() } else { self.tap(tap).1.abs_diff(self.least_shift) }
    }

    /// The positions from one tile to the next.
    pub(super) fn pitch(&self) -> usize {
        self.cells * self.step
    }

    /// The part of one of a tile's runs that lies within an image of `len` positions. The rest is padding.
    pub(super) fn run(&self, tile: usize, run: usize, len: usize) -> Run {
        let (shift, in_stage, whole) = match self.runs() {
            1 => (self.least_shift, 0, self.staged()),
            _ => (self.tap(run).1, run * self.span(), self.span()),
        };
        let start = (tile * self.pitch()) as isize + shift;
        let [first, end] = [start, start + whole as isize].map(|at| at.clamp(0, len as isize));
        let skipped = (first - start).max(0) as usize;
        Run { in_image: first as usize, in_stage: in_stage + skipped, len: (end - first) as usize }
    }

    /// Whether a tile reads any padding.
    pub(super) fn overhangs(&self, tile: usize, len: usize) -> bool {
        let start = (tile * self.pitch()) as isize + self.least_shift;
        start < 0 || start as usize + self.span() + self.halo > len
    }
}
