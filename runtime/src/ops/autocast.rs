//! Mixed precision.

use crate::DType;
use crate::autograd::with_rounding;
use crate::named::fail;

/// Runs `f` with its products in half precision, while parameters, results and gradients stay `f32`.
///
/// `dot`, convolutions and attention round their `f32` operands to `precision`, which is `bf16` or `f16`, and so do the
/// layers that are made of them. Everything else is computed as usual, so no type changes, and a model needs no change.
/// The backward pass rounds where the forward pass did, wherever it is called. It holds on this thread only, and
/// `DType::F32` turns it off, also for a part inside another call.
///
/// Small gradients round to zero in `f16`, so that type needs a [`LossScaler`](crate::optim::LossScaler).
///
/// ```
/// # use shapewise::prelude::*;
/// use shapewise::DType;
///
/// axes! { B, In = 4, Out = 2 }
/// let rng = &mut seeded(0);
/// let (mut layer, mut optimizer) = (nn::Linear::new(In, Out, rng), optim::Adam::new(0.01));
/// let (x, y) = (randn((B::of(8), In), rng), zeros((B::of(8), Out)));
/// let loss: Tensor![] = autocast(DType::BF16, || layer.forward(&x).mse(&y));
/// optimizer.step(&mut layer, &loss.backward());
///
/// let fine = full((Out, In), 1.001);
/// assert_eq!(autocast(DType::BF16, || tensor!(fine.dot(ones(In), In))).to_vec(), [4.0, 4.0]);
/// ```
///
/// # Panics
///
/// If `precision` is not `bf16`, `f16` or `f32`.
#[doc(alias = "amp", alias = "mixed_precision")]
#[track_caller]
pub fn autocast<R>(precision: DType, f: impl FnOnce() -> R) -> R {
    match precision {
        DType::BF16 | DType::F16 => with_rounding(Some(precision), f),
        DType::F32 => with_rounding(None, f),
        other => fail("autocast", format_args!("the precision is `bf16`, `f16` or `f32`, not `{other}`")),
    }
}
