//! Products and matrices.

use super::*;
use shapewise::Triangular;

records! {
    RECORDS:
    "dot" number (x: [A, B, C], y: [C, D]) => tensor!(x.dot(y, C));
    "dot/batch" number (x: [A, B, C], y: [A, C, D]) => tensor!(x.dot(y, C));
    "dot/two" number (x: [A, B, C], y: [C, D, B]) => tensor!(x.dot(y, [B, C]));
    "dot/vectors" number (x: [C], y: [C]) => tensor!(x.dot(y, C));
    "trace" number (x: [A, B, K]) => x.trace(K, B);
    "solve" float (m: [A, B, K], b: [A, B, D]) => m.solve(&b, B, K).unwrap();
    "solve/vector" float (m: [A, B, K], b: [B, A]) => m.solve(&b, B, K).unwrap();
    "cholesky" float (m: [A, B, K]) => tensor!((m + m.swap(B, K)) / 2.0).cholesky(B, K).unwrap();
    "solve_triangular" float (m: [A, B, K], b: [A, B, D]) => m.solve_triangular(&b, B, K, Triangular::lower()).unwrap();
    "solve_triangular/upper" float (m: [A, B, K], b: [A, B, D]) => m.solve_triangular(&b, B, K, Triangular::upper()).unwrap();
    "solve_triangular/unit" float (m: [A, B, K], b: [A, B, D]) =>
        m.solve_triangular(&b, B, K, Triangular::lower().unit_diagonal()).unwrap();
    "inverse" float (m: [A, B, K]) => m.inverse(B, K).unwrap();
    "det" float (m: [A, B, K]) => m.det(B, K);
    "slogdet" float (m: [A, B, K]) => m.slogdet(B, K).1;
    "slogdet/sign" float (m: [A, B, K]) => m.slogdet(B, K).0;
    "matrix_exp" float (m: [A, B, K]) => m.matrix_exp(B, K);
    "pinv" float (m: [A, C, B]) => m.pinv(C, B);
    "pinv/wide" float (m: [A, B, C]) => m.pinv(B, C);
    "truncated_pinv" float (m: [A, C, B]) => m.truncated_pinv(C, B, 0.01);
    "lstsq" float (m: [A, C, B], b: [A, C, D]) => m.lstsq(&b, C, B);
    "lstsq/wide" float (m: [A, B, C], b: [A, B, D]) => m.lstsq(&b, B, C);
    // Squares and products of the vectors are free of their signs, which differ from PyTorch's.
    "qr" float (m: [A, C, B]) => m.qr(C, B, N).0.square();
    "qr/wide" float (m: [A, B, C]) => m.qr(B, C, N).1.abs();
    "svd" float (m: [A, C, B]) => m.svd(C, B, N).0.square();
    "svd/wide" float (m: [A, B, C]) => { let (u, _, v) = m.svd(B, C, N); tensor!(u.dot(v, N)) };
    "svd/values" float (m: [A, C, B]) => m.svd(C, B, N).1;
    "svdvals" float (m: [A, B, C]) => m.svdvals(B, C, N);
    "eigh" float (m: [A, B, K]) => tensor!((m + m.swap(B, K)) / 2.0).eigh(B, K, N).1.square();
    "eigh/values" float (m: [A, B, K]) => tensor!((m + m.swap(B, K)) / 2.0).eigh(B, K, N).0;
    "eigvalsh" float (m: [A, B, K]) => tensor!((m + m.swap(B, K)) / 2.0).eigvalsh(B, K, N);
    "cross" number (x: [A, B], y: [A, B]) => x.cross(&y, B);
    "cross/spread" number (x: [B], y: [A, B, C]) => x.cross(&y, B);
}
