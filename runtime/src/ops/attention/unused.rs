//! Keeps a NaN or an infinity that nothing uses out of the products of a backward pass, where it would meet a zero.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, Place, Result, Unary};

/// Gives `gradients(true)`, which takes care. On the CPU it first tries `gradients(false)`, which is quicker, and
/// differs only if it is not finite. To find that out on a GPU would take a wait.
pub fn with_care_if_needed<const N: usize>(
    place: Place,
    gradients: impl Fn(bool) -> Result<[Option<Raw>; N]>,
) -> Result<[Option<Raw>; N]> {
    if place == Place::Cpu {
        let quick = gradients(false)?;
        if quick.iter().flatten().try_fold(true, |all, x| sum_is_finite(x).map(|is| all && is))? {
            return Ok(quick);
        }
    }
    gradients(true)
}

fn sum_is_finite(x: &Raw) -> Result<bool> {
    let sum = x.wide().sum((0..x.rank()).collect())?;
    Ok(Expr::leaf(&sum).unary(Unary::IsFinite).eval()?.array.to_vec::<bool>()? == [true])
}

/// `x` with zero in the place of each NaN and infinity.
pub fn finite_part(x: &Raw) -> Result<Raw> {
    let zero = Expr::leaf(x).number(0.0);
    Expr::leaf(x).unary(Unary::IsFinite).select(Expr::leaf(x), zero).eval()
}

/// Whether each row of `grad`, along its last axis, holds anything but zeros. That is repeated to the sizes `dims`.
pub fn rows_in_use(grad: &Raw, dims: &[usize]) -> Result<Expr> {
    let along = AxisSet::one(grad.rank() - 1);
    let sizes = grad.wide().unary(Unary::Abs).sum(along)?;
    Ok(Expr::repeated(&sizes, dims, along).with(Binary::Ne, 0.0))
}
