//! Checks that there are elements to rank, and that quantiles are shares.

use super::settings::{Levels, Request};
use crate::autograd::Raw;
use crate::named::{Named, check_places};
use crate::shape::axis::Axes;
use shapewise_kernels::{self as kernels, Array, Binary, DType, Dims, Place, Scalar, Unary};

const RANGE: &str = "a quantile must lie in `0..=1`";

impl Named<'_> {
    /// Where the axes are, in this tensor's own order, in which they are likeliest to merge without a copy.
    #[track_caller]
    pub(super) fn ranked_axes(self, over: Axes) -> Dims {
        let over = self.set(over);
        self.sizes().require_elements(self.op, over);
        over.iter().collect()
    }

    #[track_caller]
    pub(super) fn quantile(self, over: Axes, Request(levels, between): Request<'_>) -> Raw {
        let over = self.ranked_axes(over);
        let q = match levels {
            Levels::Number(q, dtype) => {
                self.check(Array::full(&[], Scalar::Float(q), dtype, Place::Cpu)).into()
            }
            Levels::Tensor(q) => {
                check_places(self.op, self.raw.place(), q.place());
                q.clone()
            }
        };
        if q.place() == Place::Cpu {
            let all = self.check(q.detach().cast(DType::F64).and_then(|q| q.array.to_vec::<f64>()));
            if let Some(&bad) = all.iter().find(|q| !(0.0..=1.0).contains(*q)) {
                // An `f32` is shown with the digits that it was written with.
                let bad = if q.dtype() == DType::F64 { bad.to_string() } else { (bad as f32).to_string() };
                self.fail(format_args!("{RANGE}, not {bad}"));
            }
            return self.check(self.raw.quantile(&over, &q, between));
        }
        self.refusing(
            |_, _| RANGE.into(),
            || {
                let level = || q.detach().wide();
                let fits = level().with(Binary::Ge, 0.0).binary(Binary::And, level().with(Binary::Le, 1.0));
                kernels::require_indices(&fits.unary(Unary::Not).cast(DType::I32).eval()?.array, 1)?;
                self.raw.quantile(&over, &q, between)
            },
        )
    }
}
