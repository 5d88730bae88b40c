//! What the table cannot say of matrices: singular ones, equal values, names, errors and refusals.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;
use shapewise::{ErrorKind, Triangular};

axes! { B, T, Row, Col, K, Two = 2, Three = 3 }

fn matrix<const M: usize, const N: usize>(rows: [[f64; N]; M]) -> Tensor![Row, Col; f64] {
    Tensor::from_slice((Row::of(M), Col::of(N)), rows.as_flattened()).unwrap().to(&*DEVICE)
}

fn random(rows: usize, columns: usize, seed: u64) -> Tensor![Row, Col; f64] {
    DEVICE.randn((Row::of(rows), Col::of(columns)), &mut seeded(seed)).cast()
}

/// Compares the gradient of `f` with central differences, in a random direction.
#[track_caller]
fn assert_slope(at: &Tensor![Row, Col; f64], f: impl Fn(&Tensor![Row, Col; f64]) -> Tensor![; f64]) {
    let (marked, direction) = (at.clone().requires_grad(), random(at.len(Row), at.len(Col), 99));
    let slope = (f(&marked).backward().of(&marked) * &direction).sum_all();
    let [before, after] = [-1e-6, 1e-6].map(|step| f(&(at + &direction * step).requires_grad()).detach());
    assert_close!(slope, (after - before) / 2e-6, rtol = 1e-6, atol = 1e-6);
}

#[test]
fn a_singular_matrix_has_the_derivatives_of_its_determinant() {
    let m = matrix([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [1.0, 0.0, 5.0]]).requires_grad();
    assert_eq!(m.det(Row, Col).item(), 0.0);
    assert_close!(
        m.det(Row, Col).backward().of(&m),
        matrix([[20.0, -4.0, -4.0], [-10.0, 2.0, 2.0], [0.0; 3]])
    );
    let (sign, log) = m.slogdet(Row, Col);
    assert_eq!((sign.item(), log.item()), (0.0, f64::NEG_INFINITY));

    // At rank 0, only the third derivative is not 0.
    let weights = random(3, 3, 1);
    let slope = |m: &Tensor![Row, Col; f64]| (m.det(Row, Col).grad(m) * &weights).sum_all();
    for at in [m.detach(), m.ones_like(), m.zeros_like()] {
        assert_slope(&at, slope);
        assert_slope(&at, |m| (slope(m).grad(m) * weights.square()).sum_all());
    }
    let (large, weights) = (random(14, 14, 2) / 2.0, random(14, 14, 3));
    assert_slope(&large, |m| (m.det(Row, Col).grad(m) * &weights).sum_all());
}

#[test]
fn the_nearest_rotation_has_a_gradient_at_a_rotation() {
    let weights = random(3, 3, 1);
    for at in [
        weights.new_eye((Row::of(3), Col::of(3))),
        matrix([[0.6, -0.8, 0.0], [0.8, 0.6, 0.0], [0.0, 0.0, 1.0]]),
    ] {
        assert_slope(&at, |m| {
            let (u, _, v) = m.svd(Row, Col, K);
            tensor!((u.dot(v, K) * weights).sum_all())
        });
        assert_slope(&at, |m| m.svdvals(Row, Col, K).square().sum(K));
    }
}

#[test]
fn a_matrix_of_low_rank_has_the_shortest_solution() {
    for (rows, columns) in [(6, 4), (4, 6), (20, 15)] {
        // Its rank is 2, as small integers keep it.
        let (tall, wide) = ((random(rows, 2, 1) * 3.0).round(), (random(2, columns, 2) * 3.0).round());
        let product =
            |tall: &Tensor![Row, Col; f64]| tensor!(tall.rename(Col, K).dot(wide.rename(Row, K), K));
        let (a, b) = (product(&tall), random(rows, 1, 3).select(Col, 0));
        let x: Tensor![Col; f64] = a.lstsq(&b, Row, Col);
        assert_close!(tensor!(a.dot(a.dot(x, Col) - b, Row)), x.zeros_like(), atol = 1e-9);
        let basis = wide.qr(Col, Row, K).0;
        assert_close!(tensor!(basis.dot(basis.dot(x, Col), K)), x, atol = 1e-12);
        // Moving one factor keeps the rank.
        let weights = random(rows, columns, 4);
        assert_slope(&tall, |tall| {
            tensor!((product(tall).truncated_pinv(Row, Col, 1e-9) * weights).sum_all())
        });
    }
}

/// A matrix of these sizes and singular values, with random vectors.
fn with_values(rows: usize, columns: usize, values: &[f64]) -> Tensor![Row, Col; f64] {
    let basis = |len, seed| random(len, values.len(), seed).qr(Row, Col, K).0;
    let values = Tensor::from_slice(K::of(values.len()), values).unwrap().to(&*DEVICE);
    tensor!((basis(rows, 1) * values).dot(basis(columns, 2).rename(Row, Col), K))
}

#[test]
fn an_ill_conditioned_system_leaves_a_residual_of_mere_rounding() {
    for (rows, columns) in [(9, 5), (5, 9), (70, 5)] {
        for least in [1e-11, 0.0] {
            let a = with_values(rows, columns, &[1.0, 1e-3, 1e-6, 1e-10, least]);
            let b = tensor!(a.dot(random(1, columns, 3).select(Row, 0), Col));
            let x: Tensor![Col; f64] = a.lstsq(&b, Row, Col);
            assert_close!(tensor!(a.dot(x, Col)), b, rtol = 0.0, atol = 1e-13);
        }
    }
}

#[test]
fn values_that_only_rounding_tells_from_zero_count_as_equal() {
    for len in [6, 20] {
        let (a, weights) = (with_values(len, len, &[3.0, 2.0, 1.0]), random(len, len, 4));
        let gram = tensor!(a.dot(a.rename(Row, T), Col).rename(T, Col)).requires_grad();
        let a = a.requires_grad();
        // These depend on the basis that is found for the null space, so nothing cancels.
        let (u, _, v) = a.svd(Row, Col, K);
        let by_svd = tensor!((u.rename(K, Col) * weights).sum_all() + (v.rename(K, Row) * weights).sum_all());
        let by_eigh = tensor!((gram.eigh(Row, Col, K).1.rename(K, Col) * weights).sum_all());
        for gradient in [by_svd.backward().of(&a), by_eigh.backward().of(&gram)] {
            let largest = gradient.abs().max((Row, Col)).item();
            assert!(largest < 100.0, "a gradient of {largest} at size {len}");
        }
    }
}

#[test]
fn each_matrix_of_a_batch_has_its_own_rank() {
    let all = stack([matrix([[2.0, 0.0], [0.0, 4.0]]), matrix([[1.0; 2]; 2]), matrix([[0.0; 2]; 2])], B);
    let inverses =
        stack([matrix([[0.5, 0.0], [0.0, 0.25]]), matrix([[0.25; 2]; 2]), matrix([[0.0; 2]; 2])], B);
    assert_close!(all.pinv(Row, Col).reorder((B, Row, Col)), inverses);
    assert_close!(all.cast::<f32>().pinv(Row, Col).reorder((B, Row, Col)), inverses.cast::<f32>());
    assert_eq!(all.select(B, 0).truncated_pinv(Row, Col, 0.6).to_vec(), [0.0, 0.0, 0.0, 0.25]);
}

type Scattered<R, C> = Tensor![C, B, R, T; f64];

/// It needs no where-clause, and the batch axes stand between and around those of the matrix.
fn rebuilt<R: Axis, C: Axis, New: Axis>(m: &Scattered<R, C>) -> [Scattered<R, C>; 3] {
    tensor! {
        let (q, r) = m.qr(R, C, New);
        let (u, s, v) = m.svd(R, C, New);
        let s: Tensor![New, B, T; f64] = s;
        let back: Tensor![R, B, C, T; f64] = m.pinv(R, C);
        let by_qr: [C, B, R, T; f64] = q.dot(r, New);
        let by_svd: [C, B, R, T; f64] = (u * s).dot(v, New);
        let by_pinv: [C, B, R, T; f64] = m.twin(C).dot(back.twin(C).dot(m, R), Twin<C>);
        [by_qr, by_svd, by_pinv]
    }
}

#[test]
fn generic_axes_may_stand_anywhere() {
    for [columns, b, rows, t] in [[4, 2, 5, 3], [3; 4]] {
        let shape = (Col::of(columns), B::of(b), Row::of(rows), T::of(t));
        let m = DEVICE.randn(shape, &mut seeded(0)).cast::<f64>();
        rebuilt::<Row, Col, K>(&m).into_iter().for_each(|found| assert_close!(found, m, atol = 1e-10));
    }
}

#[test]
fn an_error_names_the_first_matrix_that_fails() {
    let eye = DEVICE.eye((Row::of(2), Col::of(2))).expand((B::of(5), T::of(9)));
    let is_kept = tensor!((eye.index(T).expand(eye.axis(B)) != 7) | (eye.index(B) < 3));
    let m = tensor!((eye * is_kept.cast::<f32>()).reorder([B, Row, T, Col]));
    let b = m.sum(Col);
    let errors = [
        ("`solve`", "singular", m.solve(&b, Row, Col).unwrap_err()),
        ("`inverse`", "singular", m.inverse(Row, Col).unwrap_err()),
        (
            "`solve_triangular`",
            "singular",
            m.solve_triangular(&b, Row, Col, Triangular::upper()).unwrap_err(),
        ),
        ("`cholesky`", "not positive definite", m.cholesky(Row, Col).unwrap_err()),
    ];
    for (op, fault, error) in errors {
        let shape = "[B=5, Row=2, T=9, Col=2]";
        assert_eq!(
            error.to_string(),
            format!("{op}: the matrix at B=3, T=7 is {fault}, in a tensor of shape {shape}")
        );
        assert_eq!(error.kind(), ErrorKind::Value);
    }
    assert!(m.solve_triangular(&b, Row, Col, Triangular::upper().unit_diagonal()).is_ok());
}

#[test]
fn sizes_and_settings_are_refused_by_name() {
    let (m, differ) = (random(4, 3, 0), "axes `Row` and `Col` differ in size in [Row=4, Col=3]");
    assert_panics(&format!("`det`: {differ}"), || m.det(Row, Col));
    assert_panics(&format!("`slogdet`: {differ}"), || m.slogdet(Row, Col));
    assert_panics(&format!("`inverse`: {differ}"), || m.inverse(Row, Col));
    assert_panics(&format!("`matrix_exp`: {differ}"), || m.matrix_exp(Row, Col));
    assert_panics(&format!("`eigh`: {differ}"), || m.eigh(Row, Col, K));
    assert_panics("`qr`: axis `Two` has size 2, but from [Row=4, Col=3] it would get 3", || {
        m.qr(Row, Col, Two)
    });
    assert_panics("`svd`: axis `K` has size 4", || m.svd(Row, Col, K::of(4)));
    assert_eq!(m.svdvals(Row, Col, Three).len(Three), 3);
    assert_panics("`lstsq`: axis `Row` has size 4", || m.lstsq(&m.sum(Col).slice(Row, 1..), Row, Col));
    for rtol in [-1.0, f64::NAN] {
        assert_panics(&format!("`rtol` must be finite and 0 or more, not {rtol}"), || {
            m.truncated_pinv(Row, Col, rtol)
        });
    }
    assert_panics("`cross`: axis `Row` must have size 3, but the tensor is [Row=4, Col=3]", || {
        m.cross(&m, Row)
    });
    assert_panics("`cross`: axis `Row` has size 4", || m.cross(&m.slice(Row, 1..), Col));
}
