//! The pseudo-inverse and least squares over the last two axes, of `f32` or `f64`.

use super::decompose::epsilon;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{AxisSet, Binary, Decomposition, MatrixHalf, Place, Reduce, Result, Unary};

const UPPER: MatrixHalf = MatrixHalf { is_lower: false, is_unit: false };
const LOWER: MatrixHalf = MatrixHalf { is_lower: true, is_unit: false };

impl Raw {
    /// Singular values of up to `rtol` times the largest count as 0.
    pub(super) fn pinv(&self, rtol: Option<f64>) -> Result<Raw> {
        let inverse = match self.count() {
            0 => self.transposed().zeros_like()?,
            _ => self.detach().undo(None, rtol)?,
        };
        Ok(record(PseudoInverse, &[self], inverse.array))
    }

    /// The pseudo-inverse times `b`. The factors meet `b` in turn, since their product would leave a residual that
    /// grows with the condition number.
    pub(super) fn least_squares(&self, b: &Raw) -> Result<Raw> {
        if self.count() == 0 || b.count() == 0 {
            return self.pinv(None)?.matmul(b);
        }
        Ok(record(LeastSquares, &[self, b], self.detach().undo(Some(&b.detach()), None)?.array))
    }

    /// The pseudo-inverse, times `b` if there is one.
    fn undo(&self, b: Option<&Raw>, rtol: Option<f64>) -> Result<Raw> {
        let [m, n] = self.size();
        let rtol = rtol.unwrap_or(epsilon(self.dtype()) * m.max(n) as f64);
        if self.place() != Place::Cpu {
            return self.undo_at_any_rank(b, rtol);
        }
        let (quick, is_sure) = self.undo_at_full_rank(b, rtol)?;
        if Expr::leaf(&is_sure).holds()? {
            return Ok(quick);
        }
        let careful = Expr::leaf(&self.undo_at_any_rank(b, rtol)?);
        is_sure.over_matrices(&quick).select(Expr::leaf(&quick), careful).eval()
    }

    /// By QR factors. It also tells for which matrices no singular value can be near the cut.
    fn undo_at_full_rank(&self, b: Option<&Raw>, rtol: f64) -> Result<(Raw, Raw)> {
        let is_wide = self.size()[0] < self.size()[1];
        let [Some(q), _, Some(r)] =
            if is_wide { self.transposed() } else { self.clone() }.decompose(Decomposition::Qr)?
        else {
            unreachable!("QR has both factors")
        };
        let undo = r.solve_triangular(&r.identities()?, UPPER)?;
        // The product of these norms is at least the ratio of the largest value to the smallest.
        let [size, inverse_size] =
            [&r, &undo].map(|x| Expr::leaf(x).unary(Unary::Square).sum(r.matrix_axes()));
        let is_sure = (Expr::leaf(&size?) * Expr::leaf(&inverse_size?) * (rtol * rtol))
            .with(Binary::Lt, 0.25)
            .eval()?;
        let result = match (b, is_wide) {
            (None, true) => q.matmul(&undo.transposed()),
            (None, false) => undo.matmul(&q.transposed()),
            (Some(b), true) => q.matmul(&r.transposed().solve_triangular(b, LOWER)?),
            (Some(b), false) => r.solve_triangular(&q.transposed().matmul(b)?, UPPER),
        };
        Ok((result?, is_sure))
    }

    fn undo_at_any_rank(&self, b: Option<&Raw>, rtol: f64) -> Result<Raw> {
        let [Some(u), Some(values), Some(v)] = self.decompose(Decomposition::Svd)? else {
            unreachable!("an SVD has all three factors")
        };
        let last = values.rank() - 1;
        let cut = Expr::repeated(&values.select(last, 0), values.dims(), AxisSet::one(last)) * rtol;
        let reciprocals = Expr::leaf(&values)
            .unary(Unary::Recip)
            .fill_where(Expr::leaf(&values).binary(Binary::Le, cut), 0.0);
        let scaled = Expr::leaf(&v) * reciprocals.repeated_over(v.dims(), AxisSet::one(last + 1));
        let turned = b.map_or_else(|| Ok(u.transposed()), |b| u.transposed().matmul(b))?;
        scaled.eval()?.transposed().matmul(&turned)
    }
}

struct PseudoInverse;

impl Op for PseudoInverse {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, share(&saved.input(0), &saved.result(), &upstream)?)
    }
}

struct LeastSquares;

impl Op for LeastSquares {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let a = saved.input(0);
        let inverse = a.pinv(None)?;
        sink.add_with(0, || share(&a, &inverse, &upstream.gradient_matmul(&saved.input(1).transposed())?))?;
        sink.add_with(1, || Ok(upstream.transposed().gradient_matmul(&inverse)?.transposed()))
    }
}

/// The share of `a` in the gradient `g` of its pseudo-inverse `p`.
fn share(a: &Raw, p: &Raw, g: &Raw) -> Result<Raw> {
    let share = match a.size() {
        _ if a.count() == 0 => return Ok(g.transposed()),
        [m, n] if m < n => tall_share(&a.transposed(), &p.transposed(), &g.transposed())?.transposed(),
        _ => tall_share(a, p, g)?,
    };
    share.where_reached(g, a.matrix_axes())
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
