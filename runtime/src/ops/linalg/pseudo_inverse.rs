//! The pseudo-inverse over the last two axes, of `f32` or `f64`.

use super::decompose::epsilon;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, Decomposition, MatrixHalf, Place, Reduce, Result, Unary};

impl Raw {
    /// Singular values of up to `rtol` times the largest count as 0.
    pub(super) fn pinv(&self, rtol: Option<f64>) -> Result<Raw> {
        let [m, n] = self.size();
        let (a, rtol) = (self.detach(), rtol.unwrap_or(epsilon(self.dtype()) * m.max(n) as f64));
        let inverse = match a.place() {
            _ if a.count() == 0 => a.transposed().zeros_like()?,
            Place::Cpu => {
                let (inverse, is_sure) = a.inverse_at_full_rank(rtol)?;
                match Expr::leaf(&is_sure).holds()? {
                    true => inverse,
                    false => {
                        let careful = Expr::leaf(&a.inverse_at_any_rank(rtol)?);
                        is_sure.over_matrices(&inverse).select(Expr::leaf(&inverse), careful).eval()?
                    }
                }
            }
            _ => a.inverse_at_any_rank(rtol)?,
        };
        Ok(record(PseudoInverse, &[self], inverse.array))
    }

    /// The pseudo-inverse from QR factors, and for which matrices no singular value can be near the cut.
    fn inverse_at_full_rank(&self, rtol: f64) -> Result<(Raw, Raw)> {
        let is_wide = self.size()[0] < self.size()[1];
        let [Some(q), _, Some(r)] =
            if is_wide { self.transposed() } else { self.clone() }.decompose(Decomposition::Qr)?
        else {
            unreachable!("QR has both factors")
        };
        let undo = r.solve_triangular(&r.identities()?, MatrixHalf { is_lower: false, is_unit: false })?;
        // The product of these norms is at least the ratio of the largest value to the smallest.
        let [size, inverse_size] =
            [&r, &undo].map(|x| Expr::leaf(x).unary(Unary::Square).sum(r.matrix_axes()));
        let is_sure = (Expr::leaf(&size?) * Expr::leaf(&inverse_size?) * (rtol * rtol))
            .with(Binary::Lt, 0.25)
            .eval()?;
        Ok((if is_wide { q.matmul(&undo.transposed()) } else { undo.matmul(&q.transposed()) }?, is_sure))
    }

    fn inverse_at_any_rank(&self, rtol: f64) -> Result<Raw> {
        let [Some(u), Some(values), Some(v)] = self.decompose(Decomposition::Svd)? else {
            unreachable!("an SVD has all three factors")
        };
        let last = values.rank() - 1;
        let cut = Expr::repeated(&values.select(last, 0), values.dims(), AxisSet::one(last)) * rtol;
        let reciprocals = Expr::leaf(&values)
            .unary(Unary::Recip)
            .fill_where(Expr::leaf(&values).binary(Binary::Le, cut), 0.0);
        let scaled = Expr::leaf(&v) * reciprocals.repeated_over(v.dims(), AxisSet::one(last + 1));
        scaled.eval()?.transposed().matmul(&u.transposed())
    }
}

struct PseudoInverse;

impl Op for PseudoInverse {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (a, inverse) = (saved.input(0), saved.result());
        let share = match a.size() {
            _ if a.count() == 0 => return sink.add(0, upstream.transposed()),
            [m, n] if m < n => {
                tall_share(&a.transposed(), &inverse.transposed(), &upstream.transposed())?.transposed()
            }
            _ => tall_share(&a, &inverse, &upstream)?,
        };
        sink.add(0, share.where_reached(&upstream, a.matrix_axes())?)
    }
}

/// `-pᵀ g pᵀ + (1 - a p) gᵀ p pᵀ + pᵀ p gᵀ (1 - p a)`, with no square of the longer size.
fn tall_share(a: &Raw, p: &Raw, g: &Raw) -> Result<Raw> {
    let (leaf, turned) = (Expr::leaf, p.transposed());
    let inner = g.matmul(&turned)?;
    let mirrored = inner.transposed();
    let mut middle = leaf(&mirrored) - leaf(&mirrored.matmul(&p.matmul(a)?)?) - leaf(&inner);

    // `p pᵀ` could leave the range where the share does not.
    let largest = leaf(&p.detach()).unary(Unary::Abs).reduce(Reduce::Max, p.matrix_axes())?;
    let scale = leaf(&largest)
        .fill_where(leaf(&largest).with(Binary::Eq, 0.0), 1.0)
        .unary(Unary::UnitScale)
        .eval()?;
    let gram = (leaf(p) * scale.over_matrices(p)).eval()?.matmul(&turned)?;
    let outer = (leaf(g) / scale.over_matrices(g)).eval()?.transposed().matmul(&gram)?;
    // `a p` is symmetric, so it equals `pᵀ aᵀ`.
    middle = middle - leaf(&a.transposed().matmul(&outer)?);
    (leaf(&turned.matmul(&middle.eval()?)?) + leaf(&outer)).eval()
}
