//! QR factors, singular values and eigenvalues over the last two axes, of `f32` or `f64`.
//!
//! An operation has one result, but the factors need one rule: their shares of a gradient can be huge, and cancel. So
//! the graph has a node for a vector that would hold all their elements, and each factor stands for a part of that.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{
    self as kernels, Array, AxisSet, Binary, DType, Decomposition, Layout, MatrixHalf, Parts, Reduce, Result,
    Scalar, Unary,
};

/// The left factor, the values and the right factor, or the gradient of each, as far as a method has them.
type Factors = [Option<Raw>; 3];

pub(super) fn epsilon(dtype: DType) -> f64 {
    if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}

impl Raw {
    pub(super) fn decompose(&self, method: Decomposition) -> Result<Factors> {
        let found = |method| {
            let Parts { left, values, right } = kernels::decompose(&self.array, method)?;
            Ok(Decompose([left, values, right]))
        };
        if !self.is_tracked() {
            return Ok(found(method)?.0.map(|part| part.map(Raw::from)));
        }
        let whole = match method {
            Decomposition::SingularValues => found(Decomposition::Svd)?,
            Decomposition::Eigenvalues => found(Decomposition::Eigh)?,
            _ => return found(method)?.made_from(self),
        };
        let values = whole.0[1].clone();
        Ok([None, values.map(|values| record(Values(whole), &[self], values)), None])
    }
}

#[derive(Clone)]
struct Decompose([Option<Array>; 3]);

impl Decompose {
    /// The factors, as what this operation has made of `a`.
    fn made_from(&self, a: &Raw) -> Result<Factors> {
        if !a.is_tracked() {
            return Ok(self.0.clone().map(|part| part.map(Raw::from)));
        }
        let count = self.0.iter().flatten().map(|part| part.layout().count()).sum();
        let whole =
            Array::full(&[], Scalar::Int(0), a.dtype(), a.place())?.into_view(Layout::new(&[count], &[0], 0));
        self.standing_for(&record(self.clone(), &[a], whole))
    }

    fn standing_for(&self, whole: &Raw) -> Result<Factors> {
        let mut parts = self.cut(whole)?;
        for (part, elements) in parts.iter_mut().flatten().zip(self.0.iter().flatten()) {
            *part = part.disguised_as(elements.clone());
        }
        Ok(parts)
    }

    /// The parts of a vector that have the factors' sizes.
    fn cut(&self, whole: &Raw) -> Result<Factors> {
        let (mut parts, mut start) = (Factors::default(), 0);
        for (part, like) in parts.iter_mut().zip(&self.0) {
            let Some(like) = like else { continue };
            *part = Some(whole.slice(0, start, like.layout().count(), 1).reshape(like.dims())?);
            start += like.layout().count();
        }
        Ok(parts)
    }
}

impl Op for Decompose {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        if upstream.count() == 0 {
            return sink.add(0, saved.outline(0).full(0.0)?);
        }
        let gradients = self.cut(&upstream)?;
        let share = match (&self.standing_for(&saved.stand_in()?)?, &gradients) {
            ([Some(q), None, Some(r)], [Some(by_q), _, Some(by_r)]) => qr_share([q, r], [by_q, by_r]),
            ([Some(v), Some(w), None], [Some(by_v), Some(by_w), _]) => eigh_share([v, w], [by_v, by_w]),
            ([Some(u), Some(s), Some(v)], [Some(by_u), Some(by_s), Some(by_v)]) => {
                svd_share([u, s, v], [by_u, by_s, by_v])
            }
            _ => unreachable!("each method has one of these sets of factors"),
        }?;
        let mut unreached =
            Expr::constant(Scalar::Bool(true), DType::Bool, &share.dims()[..share.rank() - 2], share.place());
        for gradient in gradients.iter().flatten() {
            let is_zero = gradient.is_zero_along((share.rank() - 2..gradient.rank()).collect())?;
            unreached = unreached.binary(Binary::And, Expr::leaf(&is_zero));
        }
        sink.add(0, share.cleared_where(unreached.eval()?.over_matrices(&share))?)
    }
}

/// The values alone, whose rule needs only the vectors.
struct Values(Decompose);

impl Op for Values {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let [Some(left), _, right] = self.0.made_from(&saved.input(0))? else {
            unreachable!("it keeps the vectors")
        };
        let upstream = Expr::repeated(&upstream, left.dims(), AxisSet::one(left.rank() - 2));
        let scaled = upstream.times_slope(Expr::leaf(&left)).eval()?;
        sink.add(0, scaled.gradient_matmul(&right.unwrap_or_else(|| left.transposed()))?)
    }
}

fn qr_share([q, r]: [&Raw; 2], [by_q, by_r]: [&Raw; 2]) -> Result<Raw> {
    let (leaf, [k, n], columns) = (Expr::leaf, r.size(), r.rank() - 1);
    if n > k {
        // The square at the front decides `q`, and the rest of `r` is `qᵀ` times the rest of the matrix.
        let ([square, by_square], [rest, by_rest]) =
            ([r, by_r].map(|x| x.slice(columns, 0, k, 1)), [r, by_r].map(|x| x.slice(columns, k, n - k, 1)));
        let by_q = (leaf(by_q) + leaf(&q.matmul(&rest.matmul(&by_rest.transposed())?)?)).eval()?;
        return Raw::concat(&[qr_share([q, &square], [&by_q, &by_square])?, q.matmul(&by_rest)?], columns);
    }
    // (by_q + q · m) · r⁻ᵀ, where m is the lower triangle of r · by_rᵀ - by_qᵀ · q, mirrored.
    let inner = (leaf(&r.matmul(&by_r.transposed())?) - leaf(&by_q.transposed().matmul(q)?)).eval()?;
    let mirrored = r.where_row_is(Binary::Ge)?.select(leaf(&inner), leaf(&inner.transposed())).eval()?;
    let side = (leaf(by_q) + leaf(&q.matmul(&mirrored)?)).eval()?;
    Ok(r.solve_triangular(&side.transposed(), MatrixHalf { is_lower: false, is_unit: false })?.transposed())
}

/// For each element of a square matrix, the value of its row and that of its column.
fn pairs(values: &Raw, square: &Raw) -> [Expr; 2] {
    [1, 2].map(|from_end| Expr::repeated(values, square.dims(), AxisSet::one(square.rank() - from_end)))
}

/// The column's value less the row's, and their sum. Each value is off by some roundings of the largest. Where those
/// explain a result, it is infinite, so that a quotient is 0.
fn gaps_and_sums(values: &Raw, square: &Raw) -> Result<[Expr; 2]> {
    let ([row, column], size) = (pairs(values, square), |x: Expr| x.unary(Unary::Abs));
    let largest = size(Expr::leaf(&values.detach())).reduce(Reduce::Max, AxisSet::one(values.rank() - 1))?;
    let rounding = largest.over_matrices(square) * (16.0 * epsilon(values.dtype()));
    Ok([column.clone() - row.clone(), column + row]
        .map(|x| x.clone().fill_where(size(x).binary(Binary::Le, rounding.clone()), f64::INFINITY)))
}

fn nonzero(divisor: Expr) -> Expr {
    divisor.clone().fill_where(divisor.with(Binary::Eq, 0.0), f64::INFINITY)
}

/// Half of a matrix less its transpose.
fn skew(x: &Raw) -> Expr {
    (Expr::leaf(x) - Expr::leaf(&x.transposed())) * 0.5
}

/// `others`, with `values` on the diagonal.
fn with_diagonal(others: Expr, values: &Raw, square: &Raw) -> Result<Raw> {
    let [_, values] = pairs(values, square);
    square.where_row_is(Binary::Eq)?.select(values, others).eval()
}

fn eigh_share([vectors, values]: [&Raw; 2], [by_vectors, by_values]: [&Raw; 2]) -> Result<Raw> {
    let turn = vectors.transposed().matmul(by_vectors)?;
    let [gaps, _] = gaps_and_sums(values, &turn)?;
    let inner = with_diagonal(skew(&turn) / Expr::leaf(&gaps.eval()?), by_values, &turn)?;
    vectors.matmul(&inner)?.matmul(&vectors.transposed())
}

fn svd_share([u, s, v]: [&Raw; 3], [by_u, by_s, by_v]: [&Raw; 3]) -> Result<Raw> {
    let (leaf, [m, k], [_, n]) = (Expr::leaf, u.size(), v.size());
    if m < n {
        let [u, v, by_u, by_v] = [u, v, by_u, by_v].map(Raw::transposed);
        return Ok(svd_share([&v, s, &u], [&by_v, by_s, &by_u])?.transposed());
    }
    // Turning both sides alike goes by the gaps between the values, and turning them apart by their sums.
    let (left, right) = (u.transposed().matmul(by_u)?, v.matmul(&by_v.transposed())?);
    let (alike, apart) = ((leaf(&left) + leaf(&right)).eval()?, (leaf(&left) - leaf(&right)).eval()?);
    let [gaps, sums] = gaps_and_sums(s, &left)?.map(Expr::eval);
    let others = skew(&alike) / leaf(&gaps?) + skew(&apart) / leaf(&sums?);
    let mut share = u.matmul(&with_diagonal(others, by_s, &left)?)?;
    if m > k {
        // The part of `by_u` that leads out of the space of `u`.
        let values = nonzero(leaf(s)).repeated_over(u.dims(), AxisSet::one(u.rank() - 2));
        share = (leaf(&share) + (leaf(by_u) - leaf(&u.matmul(&left)?)) / values).eval()?;
    }
    share.matmul(v)
}
