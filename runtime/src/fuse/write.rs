//! Writing into a value without any other value seeing it.

use shapewise_kernels::{Array, Binary, Error, Layout, Result, Scalar};

use super::{Expr, Raw};

/// Zeros in new storage under a given layout, so that regions computed for that layout apply to them.
fn zeros_in_layout(layout: &Layout, like: &Array) -> Result<Array> {
    let storage = Array::full(&[layout.end()], Scalar::Int(0), like.dtype(), like.place())?;
    Ok(storage.view(*layout))
}

/// Makes `value` the sole owner of its elements, held under `layout`.
fn own_in_layout(value: &mut Raw, layout: &Layout) -> Result<()> {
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
    Ok(())
}

impl Raw {
    /// Whether a write would need no copy.
    pub fn is_writable(&self) -> bool {
        self.array.is_writable() && !self.array.layout().overlaps()
    }

    /// Copies the elements if they are shared, mapped from a file or repeated. This can change the layout.
    pub fn make_writable(&mut self) -> Result<()> {
        if !self.is_writable() {
            self.array = self.array.copy()?;
        }
        Ok(())
    }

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
        let (layout, region) = (*self.array.layout(), *region);
        let old = Raw::derived(self.array.view(region), &[self], move |grad, sink| {
            let mut share = zeros_in_layout(&layout, &grad.array)?;
            Expr::leaf(&grad).store(&mut share, &region, None)?;
            sink.add(0, share.into())
        });
        let new = combine(&old, op, value).eval_fresh()?;
        drop(old);
        own_in_layout(self, &layout)?;
        Expr::leaf(&new).store(&mut self.array, &region, None)?;
        *self = Raw::derived(self.array.clone(), &[self, &new], move |mut grad, sink| {
            own_in_layout(&mut grad, &layout)?;
            sink.add_with(1, || Ok(grad.array.view(region).copy()?.into()))?;
            sink.add_with(0, || {
                let zero = Expr::constant(Scalar::Int(0), grad.dtype(), region.dims(), grad.place());
                grad.write(&region, None, zero)?;
                Ok(grad)
            })
        });
        Ok(())
    }
}

fn combine(old: &Raw, op: Option<Binary>, value: Expr) -> Expr {
    match op {
        Some(op) => Expr::leaf(old).binary(op, value),
        None => value,
    }
}
