//! Operations that change only the layout, and the copies that stand in when no layout will do.

use shapewise_kernels::{AxisSet, Dims, Layout, Place, Reduce, Result};

use super::{Expr, Raw};

/// The permutation that undoes `order`.
pub fn inverse(order: &[usize]) -> Dims {
    let mut undo = Dims::from(order);
    order.iter().enumerate().for_each(|(to, &from)| undo[from] = to);
    undo
}

pub(super) fn is_identity(order: &[usize]) -> bool {
    order.iter().enumerate().all(|(to, &from)| to == from)
}

impl Raw {
    /// Axis `i` of the result is axis `order[i]`.
    pub fn permute(&self, order: &[usize]) -> Raw {
        if is_identity(order) {
            return self.unchanged();
        }
        let (view, order) = (self.array.view(self.array.layout().permute(order)), Dims::from(order));
        Raw::derived(view, &[self], move |grad, sink| sink.add(0, grad.permute(&inverse(&order))))
    }

    /// Moves one axis so that it stands at `to`.
    pub fn move_axis(&self, from: usize, to: usize) -> Raw {
        let mut order: Dims = (0..self.rank()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.permute(&order)
    }

    /// Swaps the last two axes.
    pub(super) fn transposed(&self) -> Raw {
        self.move_axis(self.rank() - 1, self.rank() - 2)
    }

    /// A view that holds each element at most once.
    fn region(&self, pick: impl Fn(&Layout) -> Layout + Send + 'static) -> Raw {
        let (view, dims) = (self.array.view(pick(self.array.layout())), self.shape());
        Raw::derived(view, &[self], move |grad, sink| sink.add_region(0, &dims, pick, &grad))
    }

    pub fn select(&self, axis: usize, at: usize) -> Raw {
        if self.dims()[axis] > 1 {
            return self.region(move |layout| layout.select(axis, at));
        }
        let view = self.array.view(self.array.layout().select(axis, at));
        Raw::derived(view, &[self], move |grad, sink| sink.add(0, grad.insert(axis, 1)))
    }

    pub fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Raw {
        if len == self.dims()[axis] {
            return self.unchanged();
        }
        self.region(move |layout| layout.slice(axis, start, len, step))
    }

    /// The elements whose positions along `a` and `b` are equal; the diagonal stands where `a` stood.
    pub fn diagonal(&self, a: usize, b: usize) -> Raw {
        self.region(move |layout| layout.diagonal(a, b))
    }

    /// A new axis at `at`, along which everything repeats.
    pub fn insert(&self, at: usize, len: usize) -> Raw {
        Raw::derived(self.array.view(self.array.layout().insert(at, len)), &[self], move |grad, sink| {
            match len {
                1 => sink.add(0, grad.select(at, 0)),
                _ => sink.add(0, Expr::leaf(&grad).reduce(Reduce::Sum, AxisSet::one(at))?),
            }
        })
    }

    /// Replaces `axis` by two: which window, and the position within it.
    pub fn windows(&self, axis: usize, size: usize, step: usize, dilation: usize) -> Raw {
        let view = self.array.view(self.array.layout().windows(axis, size, step, dilation));
        let (dims, count) = (self.shape(), view.dims()[axis]);
        Raw::derived(view, &[self], move |grad, sink| {
            sink.total(0, &dims, &grad)?;
            // Windows overlap, but neither one window nor one position in all windows repeats an element.
            let (walked, turns) = if size <= count { (axis + 1, size) } else { (axis, count) };
            (0..turns).try_for_each(|at| {
                let pick = |layout: &Layout| layout.windows(axis, size, step, dilation).select(walked, at);
                sink.add_region(0, &dims, pick, &grad.select(walked, at))
            })
        })
    }

    /// The same elements in row-major order under other sizes, if that takes no copy.
    pub fn try_reshape(&self, dims: &[usize]) -> Option<Raw> {
        if dims == self.dims() {
            return Some(self.unchanged());
        }
        let (view, old) = (self.array.view(self.array.layout().reshape(dims)?), self.shape());
        Some(Raw::derived(view, &[self], move |grad, sink| sink.add(0, grad.reshape(&old)?)))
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
        Ok(Raw::derived(self.array.copy()?, &[self], |grad, sink| sink.add(0, grad)))
    }

    pub fn contiguous(&self) -> Result<Raw> {
        if self.array.layout().is_contiguous() { Ok(self.unchanged()) } else { self.copy() }
    }

    pub fn to(&self, place: Place) -> Result<Raw> {
        let home = self.place();
        if place == home {
            return Ok(self.unchanged());
        }
        Ok(Raw::derived(self.array.to(place)?, &[self], move |grad, sink| sink.add(0, grad.to(home)?)))
    }

    pub fn staged_for(&self, destination: Place) -> Result<Raw> {
        let (home, staged) = (self.place(), self.array.staged_for(destination)?);
        Ok(Raw::derived(staged, &[self], move |grad, sink| sink.add(0, grad.to(home)?)))
    }

    /// Runs an operation that works along one axis, and keeps its sizes, over several axes taken as one.
    pub(super) fn along(&self, over: &[usize], f: impl FnOnce(&Raw, usize) -> Result<Raw>) -> Result<Raw> {
        if let [axis] = over {
            return f(self, *axis);
        }
        let order = self.order_ending(over);
        let moved = self.permute(&order);
        let (outer, inner) = moved.dims().split_at(order.len() - over.len());
        let rows = moved.reshape(&[outer.iter().product(), inner.iter().product()])?;
        Ok(f(&rows, 1)?.reshape(moved.dims())?.permute(&inverse(&order)))
    }

    /// All the axes, with these moved to the end.
    pub(super) fn order_ending(&self, last: &[usize]) -> Dims {
        (0..self.rank()).filter(|axis| !last.contains(axis)).chain(last.iter().copied()).collect()
    }
}
