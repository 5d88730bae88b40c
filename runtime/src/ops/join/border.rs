//! Padding that is copied from the tensor itself, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Error, Margin, Result, Scalar};

/// How an axis continues past its ends. The examples lengthen `a b c d` by two at each end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// Zeros: `0 0 | a b c d | 0 0`.
    Zeros,
    /// A mirror image, in which the end appears once: `c b | a b c d | c b`. Each margin must be shorter than the axis.
    Reflect,
    /// Copies of the end: `a a | a b c d | d d`. The axis must not be empty.
    #[doc(alias = "replicate", alias = "edge")]
    Repeat,
    /// The other end, as on a ring: `c d | a b c d | a b`. No margin may be longer than the axis.
    #[doc(alias = "wrap")]
    Circular,
}

impl Border {
    /// The longest margin that an axis of this size can fill.
    pub(crate) fn longest_margin(self, len: usize) -> usize {
        match self {
            Self::Zeros => usize::MAX,
            Self::Reflect => len.saturating_sub(1),
            Self::Repeat if len > 0 => usize::MAX,
            Self::Repeat | Self::Circular => len,
        }
    }

    /// Where the margins of an axis of size `len` come from. Of one that is too long, some positions are off the axis.
    /// Zeros come from nowhere.
    fn margins(self, len: usize, before: usize, after: usize) -> Option<[Margin; 2]> {
        let (first, step) = match self {
            Self::Zeros => return None,
            Self::Reflect => ([before, len.wrapping_sub(2)], -1),
            Self::Repeat => ([0, len.wrapping_sub(1)], 0),
            Self::Circular => ([len.wrapping_sub(before), 0], 1),
        };
        Some([Margin { len: before, first: first[0], step }, Margin { len: after, first: first[1], step }])
    }
}

impl Raw {
    /// Surrounds the elements with copies of their own. Each entry of `margins` is an axis, and the counts before and
    /// after. [`Named::check_border`](crate::named::Named::check_border) refuses by name what would fail here.
    pub fn pad_with(&self, margins: &[(usize, usize, usize)], border: Border) -> Result<Raw> {
        let mut wanted = margins.iter().filter(|&&(_, before, after)| before.max(after) > 0);
        wanted.try_fold(self.unchanged(), |x, &(axis, before, after)| {
            match border.margins(x.dims()[axis], before, after) {
                Some(margins) => Extend { axis, margins }.run(&x),
                None => x.pad(&[(axis, before, after)], Scalar::Int(0)),
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Extend {
    axis: usize,
    margins: [Margin; 2],
}

impl Extend {
    fn run(self, x: &Raw) -> Result<Raw> {
        let extended = match kernels::extend(&x.array, self.axis, self.margins)? {
            Some(extended) => extended,
            None => x.detach().take_list(self.axis, &self.sources(x)?)?.array,
        };
        Ok(record(self, &[x], extended))
    }

    /// For each position of the result, the position in `x` that it copies.
    fn sources(self, x: &Raw) -> Result<Raw> {
        let ([before, after], place) = (self.margins, x.place());
        let end = before.len + x.dims()[self.axis];
        let dims = [end.checked_add(after.len).ok_or(Error::TooLarge)?];
        let number = |value: i64| Expr::constant(Scalar::Int(value), DType::I64, &dims, place);
        let position = Expr::position(&dims, 0, place)?;
        let within = |margin: Margin, start: usize| {
            let step = margin.step as i64;
            position.clone() * number(step) + number((margin.first as i64).wrapping_sub(step * start as i64))
        };
        let is_below = |bound: usize| position.clone().binary(Binary::Lt, number(bound as i64));
        let rest = is_below(end).select(position.clone() - number(before.len as i64), within(after, end));
        is_below(before.len).select(within(before, 0), rest).eval()
    }
}

impl Op for Extend {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (Self { axis, margins: [before, after] }, len) = (*self, saved.outline(0).dims[self.axis]);
        let mut share = upstream.slice(axis, before.len, len, 1).copy()?;
        for (margin, start) in [(before, 0), (after, before.len + len)] {
            if margin.len == 0 || share.count() == 0 {
                continue;
            }
            let part = upstream.slice(axis, start, margin.len, 1);
            let part = match margin.step {
                _ if margin.len == 1 => part,
                0 => Expr::leaf(&part).sum(AxisSet::one(axis))?.insert(axis, 1),
                ..0 => part.flip(axis)?,
                _ => part,
            };
            let first = margin.first.min(margin.source(margin.len - 1));
            share.add_to_region(|whole| whole.slice(axis, first, part.dims()[axis], 1), &part)?;
        }
        sink.add(0, share)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.run(&tangents.or_zeros(0)?)
    }
}
