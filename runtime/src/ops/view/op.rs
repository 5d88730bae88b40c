//! Operations that change only the layout, and the copies that stand in when no layout will do.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, inverse, record};
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Dims, Layout, Result};

impl Raw {
    /// Moves one axis so that it stands at `to`.
    pub fn move_axis(&self, from: usize, to: usize) -> Raw {
        let mut order: Dims = (0..self.rank()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.permute(&order)
    }

    /// Swaps the last two axes.
    pub fn transposed(&self) -> Raw {
        self.move_axis(self.rank() - 1, self.rank() - 2)
    }

    fn region(&self, region: Region) -> Raw {
        record(region, &[self], self.array.view(region.of(self.array.layout())))
    }

    pub fn select(&self, axis: usize, at: usize) -> Raw {
        self.region(Region::Select { axis, at })
    }

    pub fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Raw {
        if len == self.dims()[axis] {
            return self.unchanged();
        }
        self.region(Region::Slice { axis, start, len, step })
    }

    /// The elements whose positions along `a` and `b` are equal; the diagonal stands where `a` stood.
    pub fn diagonal(&self, a: usize, b: usize) -> Raw {
        self.region(Region::Diagonal(a, b))
    }

    /// A new axis at `at`, along which everything repeats.
    pub fn insert(&self, at: usize, len: usize) -> Raw {
        record(Insert { at, len }, &[self], self.array.view(self.array.layout().insert(at, len)))
    }

    /// Replaces `axis` by two: which window, and the position within it.
    pub fn windows(&self, axis: usize, size: usize, step: usize, dilation: usize) -> Raw {
        let view = self.array.view(self.array.layout().windows(axis, size, step, dilation));
        record(Windows { axis, size, step, dilation }, &[self], view)
    }

    /// Adds each element of `windows` where [`Raw::windows`] would read it. This value must be writable.
    pub fn add_windows(&mut self, windows: &Raw, axis: usize, step: usize, dilation: usize) -> Result<()> {
        let size = windows.dims()[axis + 1];
        // Windows overlap, but neither one window nor a step's worth of positions in all windows repeats an element.
        let run = if dilation == 1 { step } else { 1 };
        let (walked, run) =
            if size.div_ceil(run) <= windows.dims()[axis] { (axis + 1, run) } else { (axis, 1) };
        let all = windows.dims()[walked];
        (0..all).step_by(run).try_for_each(|at| {
            let len = run.min(all - at);
            let pick = |whole: &Layout| whole.windows(axis, size, step, dilation).slice(walked, at, len, 1);
            self.add_to_region(pick, &windows.slice(walked, at, len, 1))
        })
    }

    /// The same elements in row-major order under other sizes, if that takes no copy.
    pub fn try_reshape(&self, dims: &[usize]) -> Option<Raw> {
        if dims == self.dims() {
            return Some(self.unchanged());
        }
        Some(record(Reshape, &[self], self.array.view(self.array.layout().reshape(dims)?)))
    }

    pub fn reshape(&self, dims: &[usize]) -> Result<Raw> {
        match self.try_reshape(dims) {
            Some(view) => Ok(view),
            None => {
                // An empty value has the count of any sizes with a 0, even of those that overflow.
                Layout::contiguous(dims)?;
                Ok(self.copy()?.try_reshape(dims).expect("a row-major array takes any sizes of its count"))
            }
        }
    }

    /// A fresh, row-major copy.
    pub fn copy(&self) -> Result<Raw> {
        Ok(self.disguised_as(self.array.copy()?))
    }

    pub fn contiguous(&self) -> Result<Raw> {
        if self.array.layout().is_contiguous() { Ok(self.unchanged()) } else { self.copy() }
    }

    /// Runs an operation that works along one axis, and keeps its sizes, over several axes taken as one.
    pub fn along(&self, over: &[usize], f: impl FnOnce(&Raw, usize) -> Result<Raw>) -> Result<Raw> {
        if let [axis] = over {
            return f(self, *axis);
        }
        let order = self.order_ending(over);
        let moved = self.permute(&order);
        let (outer, inner) = moved.dims().split_at(order.len() - over.len());
        let rows = moved.reshape(&[outer.iter().product(), inner.iter().product()])?;
        Ok(f(&rows, 1)?.reshape(moved.dims())?.permute(&inverse(&order)))
    }

    /// Merges some axes, in the order given, into one where the earliest stood, and says where that is.
    pub fn as_one_axis(&self, over: &[usize]) -> Result<(Raw, usize)> {
        let at = over.iter().copied().min().unwrap_or(0);
        let later = (at..self.rank()).filter(|axis| !over.contains(axis));
        let moved = self.permute(&(0..at).chain(over.iter().copied()).chain(later).collect::<Dims>());
        let mut dims = over.iter().copied().collect::<AxisSet>().others_of(self.dims());
        dims.insert(at, Layout::contiguous(&moved.dims()[at..at + over.len()])?.count());
        Ok((moved.reshape(&dims)?, at))
    }

    /// All the axes, with these moved to the end.
    pub fn order_ending(&self, last: &[usize]) -> Dims {
        (0..self.rank()).filter(|axis| !last.contains(axis)).chain(last.iter().copied()).collect()
    }
}

/// A view that holds each element at most once.
#[derive(Clone, Copy)]
enum Region {
    Select { axis: usize, at: usize },
    Slice { axis: usize, start: usize, len: usize, step: usize },
    Diagonal(usize, usize),
}

impl Region {
    #[inline]
    fn of(self, whole: &Layout) -> Layout {
        match self {
            Self::Select { axis, at } => whole.select(axis, at),
            Self::Slice { axis, start, len, step } => whole.slice(axis, start, len, step),
            Self::Diagonal(a, b) => whole.diagonal(a, b),
        }
    }
}

impl Op for Region {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        match *self {
            Self::Select { axis, .. } if saved.outline(0).dims[axis] == 1 => {
                sink.add(0, upstream.insert(axis, 1))
            }
            // A first share needs no sum, and so no wider type.
            _ if sink.is_first(0) => {
                let mut whole = saved.outline(0).full(0.0)?;
                whole.make_writable()?;
                whole.write(
                    &self.of(whole.array.layout()),
                    None,
                    Expr::leaf(&upstream).cast(whole.dtype()),
                )?;
                sink.add(0, whole)
            }
            _ => sink.total(0)?.add_to_region(|whole| self.of(whole), &upstream),
        }
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        Ok(tangents.or_zeros(0)?.region(*self))
    }
}

struct Insert {
    at: usize,
    len: usize,
}

impl Op for Insert {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        match self.len {
            1 => sink.add(0, upstream.select(self.at, 0)),
            _ => sink.add(0, Expr::leaf(&upstream).sum(AxisSet::one(self.at))?),
        }
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        Ok(tangents.or_zeros(0)?.insert(self.at, self.len))
    }
}

struct Windows {
    axis: usize,
    size: usize,
    step: usize,
    dilation: usize,
}

impl Op for Windows {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.total(0)?.add_windows(&upstream, self.axis, self.step, self.dilation)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        Ok(tangents.or_zeros(0)?.windows(self.axis, self.size, self.step, self.dilation))
    }
}

struct Reshape;

impl Op for Reshape {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.reshape(&saved.outline(0).dims)?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.reshape(&saved.result_outline().dims)
    }
}
