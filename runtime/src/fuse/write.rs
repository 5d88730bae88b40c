//! Writing into a value without any other value seeing it.

use super::expr::Expr;
use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{Array, Binary, Error, Layout, Result, Scalar};

/// Zeros in new storage under a given layout, so that regions computed for that layout apply to them.
fn zeros_in_layout(layout: &Layout, like: &Array) -> Result<Array> {
    let storage = Array::full(&[layout.end()], Scalar::Int(0), like.dtype(), like.place())?;
    Ok(storage.view(*layout))
}

/// Makes `value` the sole owner of its elements, held under `layout`.
pub fn own_in_layout(value: &mut Raw, layout: &Layout) -> Result<()> {
    if value.array.layout() == layout && value.array.is_writable() {
        return Ok(());
    }
    if layout.overlaps() {
        return Err(Error::Shared);
    }
    value.array = if layout.is_contiguous() && layout.offset() == 0 {
        value.array.copy()?.view(*layout)
    } else {
        let mut copy = zeros_in_layout(layout, &value.array)?;
        Expr::leaf(value).store(&mut copy, layout, None)?;
        copy
    };
    value.array.note_filling();
    Ok(())
}

impl Raw {
    /// `self = value` or `self op= value`, in place if that is possible; otherwise the layout changes.
    ///
    /// Under `no_grad` the value keeps its identity, which is how an optimiser updates a parameter.
    pub fn write_all(&mut self, op: Option<Binary>, value: Expr) -> Result<()> {
        let recorded = self.is_tracked() || value.is_tracked();
        if !recorded && self.is_writable() {
            let whole = *self.array.layout();
            return self.write(&whole, op, value);
        }
        let new = combine(self, op, value).eval()?;
        if recorded {
            *self = new;
        } else {
            self.array = new.array;
        }
        Ok(())
    }

    /// Like [`Raw::write_all`], for a region: a view of this value's layout, taken after [`Raw::make_writable`].
    /// The layout stays as it is, so the region serves for later writes too.
    pub fn write(&mut self, region: &Layout, op: Option<Binary>, value: Expr) -> Result<()> {
        let layout = *self.array.layout();
        if self.is_tracked() || value.is_tracked() {
            return self.write_recorded(region, op, value);
        }
        // A value that reads this storage is computed first, and so is one that could fail half-way through.
        let divides = !self.dtype().is_float() && matches!(op, Some(Binary::Div | Binary::Rem));
        let (op, value) = if divides || value.can_fail() || value.reads(&self.array) {
            let old = Raw::from(self.array.view(*region));
            (None, Expr::leaf(&combine(&old, op, value).eval_fresh()?))
        } else {
            (op, value)
        };
        own_in_layout(self, &layout)?;
        value.store(&mut self.array, region, op)
    }

    fn write_recorded(&mut self, region: &Layout, op: Option<Binary>, value: Expr) -> Result<()> {
        let part = Part { layout: *self.array.layout(), region: *region };
        let new = combine(&self.part(region), op, value).eval_fresh()?;
        own_in_layout(self, &part.layout)?;
        Expr::leaf(&new).store(&mut self.array, region, None)?;
        *self = record(Write(part), &[&*self, &new], self.array.clone());
        Ok(())
    }

    /// The view of a region of this value's layout.
    pub fn part(&self, region: &Layout) -> Raw {
        record(
            Read(Part { layout: *self.array.layout(), region: *region }),
            &[self],
            self.array.view(*region),
        )
    }

    /// Adds `share` to the part of these elements that `region` picks. They must be writable.
    pub fn add_to_region(&mut self, region: impl FnOnce(&Layout) -> Layout, share: &Raw) -> Result<()> {
        self.write(&region(self.array.layout()), Some(Binary::Add), Expr::leaf(share).cast(self.dtype()))
    }

    /// Replaces the elements by a function of themselves, in one pass and outside any graph. That is in place unless
    /// they are shared. The chain that `next` builds must not read this value in any other way.
    pub fn update(&mut self, next: impl FnOnce(Expr) -> Expr) -> Result<()> {
        if self.is_writable() {
            let whole = *self.array.layout();
            return next(Expr::overwritten(self)).store(&mut self.array, &whole, None);
        }
        self.array = next(Expr::leaf(&self.detach())).eval_fresh()?.array;
        Ok(())
    }
}

fn combine(old: &Raw, op: Option<Binary>, value: Expr) -> Expr {
    match op {
        Some(op) => Expr::leaf(old).binary(op, value),
        None => value,
    }
}

/// A region, with the layout of the whole in whose storage it lies.
struct Part {
    layout: Layout,
    region: Layout,
}

struct Read(Part);

impl Op for Read {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let total = sink.total(0)?;
        own_in_layout(total, &self.0.layout)?;
        total.add_to_region(|_| self.0.region, &upstream)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let mut whole = tangents.or_zeros(0)?;
        if *whole.array.layout() != self.0.layout {
            own_in_layout(&mut whole, &self.0.layout)?;
        }
        Ok(whole.part(&self.0.region))
    }
}

/// The whole, and the new elements of its region. It saves neither.
struct Write(Part);

impl Op for Write {
    fn vjp(&self, _: &Saved<'_>, mut upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let Part { layout, region } = &self.0;
        own_in_layout(&mut upstream, layout)?;
        sink.add_with(1, || Expr::leaf(&upstream.part(region)).eval_fresh())?;
        sink.add_with(0, || {
            let zero = Expr::constant(Scalar::Int(0), upstream.dtype(), region.dims(), upstream.place());
            upstream.write(region, None, zero)?;
            Ok(upstream)
        })
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let (mut whole, new) = (tangents.or_zeros(0)?, tangents.or_zeros(1)?);
        own_in_layout(&mut whole, &self.0.layout)?;
        whole.write(&self.0.region, None, Expr::leaf(&new))?;
        Ok(whole)
    }
}
