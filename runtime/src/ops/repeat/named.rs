//! Checks the counts of a repetition, and composes it of views and look-ups.

use super::rules::{How, Times};
use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::Axes;
use shapewise_kernels::{self as kernels, AxisSet, Error, Layout, MAX_RANK, Result};

impl Named<'_> {
    #[track_caller]
    pub(super) fn repeat_interleave(self, axis: Axes, Times(times): Times<'_>, new: Option<Axes>) -> Raw {
        let at = self.position(axis);
        let repeated = match times {
            How::All(times) => repeat_all(self.raw, at, times),
            How::Each(counts) => {
                self.meet(counts, AxisSet::EMPTY);
                match kernels::repeated_positions(counts.raw.array()) {
                    Err(Error::IndexOutOfRange { index, .. }) => self.fail(format_args!(
                        "a position of axis `{}` in {} cannot be repeated {index} times",
                        self.axes[at],
                        self.sizes()
                    )),
                    positions => positions.and_then(|positions| self.raw.take_list(at, &positions.into())),
                }
            }
        };
        self.renamed(self.check(repeated), at, new)
    }
}

fn repeat_all(x: &Raw, axis: usize, times: usize) -> Result<Raw> {
    let mut dims = x.shape();
    dims[axis] = dims[axis].checked_mul(times).ok_or(Error::TooLarge)?;
    Layout::contiguous(&dims)?;
    let repeated = if x.rank() < MAX_RANK {
        x.insert(axis + 1, times)
    } else {
        let (outer, inner) = x.dims().split_at(axis + 1);
        x.reshape(&[outer.iter().product(), inner.iter().product()])?.insert(1, times)
    };
    repeated.contiguous()?.reshape(&dims)
}
