//! Operations that read or write at positions given by data.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, record};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{
    self as kernels, Array, Binary, DType, Dims, Layout, Place, Result, Scalar, Source, Unary,
};

impl Expr {
    /// Fails with the error of a bad index unless every element is finite. So a GPU can defer this check too.
    pub fn require_finite(self) -> Result<()> {
        self.unary(Unary::IsFinite).unary(Unary::Not).require_false()
    }

    /// Likewise, unless this mask is false everywhere.
    pub fn require_false(self) -> Result<()> {
        kernels::require_indices(&self.cast(DType::I32).eval()?.array, 1)
    }
}

impl Raw {
    /// One stored number that is repeated over these sizes, for a scatter's values.
    pub fn everywhere(value: Scalar, dtype: DType, dims: &[usize], place: Place) -> Result<Raw> {
        let repeated = Layout::new(dims, &Dims::filled(0, dims.len()), 0);
        Ok(Array::full(&[], value, dtype, place)?.into_view(repeated).into())
    }

    /// Reads along `axis` at `ids`. In `out`, left is this value and right is `ids`.
    pub fn take(&self, axis: usize, ids: &Raw, out: &[Source]) -> Result<Raw> {
        let picked = kernels::gather(&self.array, axis, &ids.array, out)?;
        Ok(record(Take { axis, out: out.iter().copied().collect() }, &[self, ids], picked))
    }

    /// As [`Raw::take`], for indices that cannot be bad or have been checked, so that a GPU need not be waited for.
    pub fn take_trusted(&self, axis: usize, ids: &Raw, out: &[Source]) -> Result<Raw> {
        kernels::trusting_indices(self.place(), || self.take(axis, ids, out))
    }

    /// This value with `values` added where [`Raw::take`] would read them.
    pub fn scatter_add(&self, axis: usize, ids: &Raw, values: &Raw, out: &[Source]) -> Result<Raw> {
        let mut total = self.copy()?;
        total.add_at(axis, ids, values, out)?;
        Ok(total)
    }

    /// [`Raw::scatter_add`], in place. This value must be writable.
    pub fn add_at(&mut self, axis: usize, ids: &Raw, values: &Raw, out: &[Source]) -> Result<()> {
        kernels::scatter_add(&mut self.array, axis, &ids.array, &values.array, out)?;
        let op = ScatterAdd { axis, out: out.iter().copied().collect() };
        *self = record(op, &[&*self, ids, values], self.array.clone());
        Ok(())
    }

    /// Reads along `axis` at trusted `ids`, which has this value's other axes in the same places.
    pub fn take_along(&self, axis: usize, ids: &Raw) -> Result<Raw> {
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

    /// These positions as rows of `classes` elements, along a new last axis.
    pub fn one_hot(&self, classes: usize, dtype: DType) -> Result<Raw> {
        let (mut dims, own) = (self.shape(), (0..self.rank()).collect::<Dims>());
        dims.push(classes);
        let ids = self.cast(DType::I64)?;
        kernels::require_indices(&ids.array, classes)?;
        // A GPU's scatter sorts its indices, so there a comparison is faster.
        if self.place() == Place::Cpu {
            let ones = Raw::everywhere(Scalar::Int(1), dtype, self.dims(), Place::Cpu)?.array;
            let mut hot = Array::full(&dims, Scalar::Int(0), dtype, Place::Cpu)?;
            let out = Sources::new(own.iter().map(|&at| (Some(at), Some(at))));
            kernels::scatter_add(&mut hot, self.rank(), &ids.array, &ones, &out)?;
            return Ok(hot.into());
        }
        let class = Expr::position(&dims, self.rank(), self.place())?;
        Expr::leaf(&ids).broadcast(&dims, &own).binary(Binary::Eq, class).cast(dtype).eval()
    }
}

/// The source, and the positions.
struct Take {
    axis: usize,
    out: Sources,
}

impl Op for Take {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs([1])
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let ids = saved.input(1);
        let add = |total: &mut Raw| {
            let values = upstream.cast(total.dtype())?;
            kernels::trusting_indices(ids.place(), || total.add_at(self.axis, &ids, &values, &self.out))
        };
        // The CPU's scatter sums what repeats in a wide type, so the first share needs no wide total.
        if sink.is_first(0) && ids.place() == Place::Cpu {
            let mut share = saved.outline(0).full(0.0)?;
            add(&mut share)?;
            return sink.add(0, share);
        }
        add(sink.total(0)?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.take_trusted(self.axis, &saved.input(1), &self.out)
    }
}

/// The start, the positions and the values.
struct ScatterAdd {
    axis: usize,
    out: Sources,
}

impl Op for ScatterAdd {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs([1])
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add_with(2, || upstream.take_trusted(self.axis, &saved.input(1), &self.out))?;
        sink.add(0, upstream)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let (start, ids) = (tangents.or_zeros(0)?, saved.input(1));
        let Some(values) = tangents.take(2) else { return Ok(start) };
        kernels::trusting_indices(ids.place(), || start.scatter_add(self.axis, &ids, &values, &self.out))
    }
}
