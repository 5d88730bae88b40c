//! Operations that read or write at positions given by data.

use shapewise_kernels::{self as kernels, Binary, DType, Dims, MAX_RANK, Result, Source, Unary};

use super::{Expr, Raw};

/// A list of sources that lives inline, so that a gradient rule can keep it for free.
#[derive(Clone, Copy)]
pub(super) struct Sources {
    list: [Source; MAX_RANK],
    len: usize,
}

impl Sources {
    /// Each result axis as a position in the left operand, in the right, or in both.
    pub fn new(axes: impl IntoIterator<Item = (Option<usize>, Option<usize>)>) -> Self {
        let narrow = |axis: Option<usize>| axis.map(|axis| axis as u8);
        axes.into_iter().map(|(left, right)| Source { left: narrow(left), right: narrow(right) }).collect()
    }
}

impl FromIterator<Source> for Sources {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        let mut all = Sources { list: [Source { left: None, right: None }; MAX_RANK], len: 0 };
        for source in sources {
            all.list[all.len] = source;
            all.len += 1;
        }
        all
    }
}

impl std::ops::Deref for Sources {
    type Target = [Source];
    fn deref(&self) -> &[Source] {
        &self.list[..self.len]
    }
}

impl Expr {
    /// Fails with the error of a bad index unless every element is finite. So a GPU can defer this check too.
    pub fn require_finite(self) -> Result<()> {
        let flags = self.unary(Unary::IsFinite).unary(Unary::Not).cast(DType::I32).eval()?;
        kernels::require_indices(&flags.array, 1)
    }
}

impl Raw {
    /// Reads along `axis` at `ids`. In `out`, left is this value and right is `ids`.
    pub fn take(&self, axis: usize, ids: &Raw, out: &[Source]) -> Result<Raw> {
        let picked = kernels::gather(&self.array, axis, &ids.array, out)?;
        let (dims, ids, out) = (self.shape(), ids.array.clone(), out.iter().copied().collect::<Sources>());
        Ok(Raw::derived(picked, &[self], move |grad, sink| {
            let total = sink.total(0, &dims, &grad)?;
            let values = grad.cast(total.dtype())?;
            kernels::trusting_indices(ids.place(), || {
                kernels::scatter_add(&mut total.array, axis, &ids, &values.array, &out)
            })
        }))
    }

    /// As [`Raw::take`], for indices that cannot be bad or have been checked, so that a GPU need not be waited for.
    pub(super) fn take_trusted(&self, axis: usize, ids: &Raw, out: &[Source]) -> Result<Raw> {
        kernels::trusting_indices(self.place(), || self.take(axis, ids, out))
    }

    /// This value with `values` added where [`Raw::take`] would read them.
    pub fn scatter_add(&self, axis: usize, ids: &Raw, values: &Raw, out: &[Source]) -> Result<Raw> {
        let mut total = self.array.copy()?;
        kernels::scatter_add(&mut total, axis, &ids.array, &values.array, out)?;
        let (ids, out) = (ids.detach(), out.iter().copied().collect::<Sources>());
        Ok(Raw::derived(total, &[self, values], move |grad, sink| {
            sink.add_with(1, || grad.take_trusted(axis, &ids, &out))?;
            sink.add(0, grad)
        }))
    }

    /// Reads along `axis` at trusted `ids`, which has this value's other axes in the same places.
    pub(super) fn take_along(&self, axis: usize, ids: &Raw) -> Result<Raw> {
        self.take_trusted(
            axis,
            ids,
            &Sources::new((0..self.rank()).map(|at| ((at != axis).then_some(at), Some(at)))),
        )
    }

    /// Reads along `axis` at a list of trusted positions.
    pub fn take_list(&self, axis: usize, ids: &Raw) -> Result<Raw> {
        let out = (0..self.rank()).map(|at| if at == axis { (None, Some(0)) } else { (Some(at), None) });
        self.take_trusted(axis, ids, &Sources::new(out))
    }

    /// The position of the first largest or smallest element over these axes taken as one; NaN beats every number.
    pub fn arg_reduce(&self, over: &[usize], max: bool) -> Result<Raw> {
        if let [axis] = *over {
            return kernels::arg_reduce(&self.array, axis, max).map(Raw::from);
        }
        let moved = self.detach().permute(&self.order_ending(over));
        let (kept, folded) = moved.dims().split_at(self.rank() - over.len());
        let rows = moved.reshape(&[kept.iter().product(), folded.iter().product()])?;
        rows.arg_reduce(&[1], max)?.reshape(kept)
    }

    /// The positions that would sort `axis`, stably, with NaN as the largest.
    pub fn argsort(&self, axis: usize, descending: bool) -> Result<Raw> {
        kernels::argsort(&self.array, axis, descending).map(Raw::from)
    }

    pub fn sort(&self, axis: usize, descending: bool) -> Result<Raw> {
        self.take_along(axis, &self.argsort(axis, descending)?)
    }

    /// The `k` largest elements along `axis`, largest first, and their positions.
    pub fn top_k(&self, axis: usize, k: usize) -> Result<(Raw, Raw)> {
        let ids = self.argsort(axis, true)?.slice(axis, 0, k, 1).copy()?;
        Ok((self.take_along(axis, &ids)?, ids))
    }

    /// These positions as rows of `classes` elements, along a new last axis.
    pub fn one_hot(&self, classes: usize, dtype: DType) -> Result<Raw> {
        let ids = self.cast(DType::I64)?;
        kernels::require_indices(&ids.array, classes)?;
        let (mut dims, own) = (self.shape(), (0..self.rank()).collect::<Dims>());
        dims.push(classes);
        let class = Expr::position(&dims, self.rank(), self.place())?;
        Expr::leaf(&ids).broadcast(&dims, &own).binary(Binary::Eq, class).cast(dtype).eval()
    }
}
