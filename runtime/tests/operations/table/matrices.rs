//! Products and matrices.

use super::*;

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
}
