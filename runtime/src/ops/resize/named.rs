//! Checks the sizes and the settings of a resize.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::Axes;
use shapewise_kernels::plan::Interpolation;
use shapewise_kernels::{DType, Resize};

impl Named<'_> {
    #[track_caller]
    pub fn resize(self, along: Axes, new: Axes, by: Interpolation) -> Raw {
        let (picks, dtype) = (by.filter.taps() == 1, self.raw.dtype());
        if picks && (by.align_corners || by.antialias) {
            let setting = if by.align_corners { "align_corners" } else { "antialias" };
            self.fail(format_args!(
                "`{setting}` is a setting of `linear` and `cubic`, not of a nearest filter"
            ));
        }
        if !picks && !dtype.is_float() && dtype != DType::U8 {
            self.fail(format_args!(
                "`linear` and `cubic` take floats or `u8`, not `{dtype}`; use `nearest_exact`, or `cast` first"
            ));
        }
        let mut dims = self.raw.shape();
        for (&at, &len) in self.positions(along).iter().zip(new.dims().iter()) {
            if dims[at] == 0 && len > 0 {
                let (axis, sizes) = (self.axes[at], self.sizes());
                self.fail(format_args!(
                    "axis `{axis}` is empty in {sizes}, so it cannot be resized to {len}"
                ));
            }
            dims[at] = len;
        }
        self.check(self.raw.resize(&dims, Resize { by, transposed: false }))
    }
}
