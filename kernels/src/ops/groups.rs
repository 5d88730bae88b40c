//! Group norm.

use super::{check_alike, check_axis, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::{Array, DType, Result};

/// The settings of group norm. Its operand is contiguous, and is `[sample, channel, position]`.
#[derive(Clone, Copy, Debug)]
pub struct Groups {
    /// How many groups the channels make.
    pub count: usize,
    /// What is added to each variance.
    pub eps: f64,
    /// Whether the operand is `[sample, position, channel]` instead.
    pub channels_last: bool,
}

impl Groups {
    /// The axis of the channels.
    pub fn channel(self) -> usize {
        1 + usize::from(self.channels_last)
    }

    /// The result, and the statistics that [`gradients`](Self::gradients) needs, if the back end has one kernel for
    /// this case. None takes a variance that has overflowed or underflowed, or a gain that is not finite.
    pub fn normalize(self, x: &Array, gain: &Array, bias: Option<&Array>) -> Result<Option<[Array; 2]>> {
        let Some(kernel) = x.place().group_norm().filter(|_| x.layout().count() > 0) else { return Ok(None) };
        self.check(x, [Some(gain), bias])?;
        kernel(self, x, gain, bias)
    }

    /// The gradients of the operand, the gain and the bias, given that of the result.
    pub fn gradients(
        self,
        x: &Array,
        gain: &Array,
        statistics: &Array,
        upstream: &Array,
    ) -> Result<[Array; 3]> {
        let kernel = x.place().group_norm_gradients();
        let kernel =
            kernel.ok_or_else(|| invalid(format_args!("this device has no kernel for group norm")))?;
        self.check(x, [Some(gain), None])?;
        check_alike(OP, x, upstream)?;
        check_dims(OP, upstream, x.dims())?;
        check_dims(OP, statistics, &[x.dims()[0], self.count, 2])?;
        check_dtype(OP, statistics.dtype(), statistics.dtype() == DType::F64)?;
        let upstream = if upstream.layout().is_contiguous() { upstream.clone() } else { upstream.copy()? };
        kernel(self, x, gain, statistics, &upstream)
    }

    fn check(self, x: &Array, weights: [Option<&Array>; 2]) -> Result<()> {
        check_axis(OP, x, 2)?;
        check_dtype(OP, x.dtype(), x.dtype().is_float())?;
        let (layout, channels) = (x.layout(), x.dims()[self.channel()]);
        ensure!(
            layout.rank() == 3 && layout.is_contiguous() && layout.count() > 0,
            "{OP}: it cannot take {layout:?}"
        );
        ensure!(
            channels.is_multiple_of(self.count),
            "{OP}: {channels} channels do not make {} groups",
            self.count
        );
        weights.into_iter().flatten().try_for_each(|weights| {
            check_alike(OP, x, weights)?;
            check_dims(OP, weights, &[channels])
        })
    }
}

const OP: &str = "group_norm";
