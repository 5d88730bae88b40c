//! Scans and ordering.

use super::*;

records! {
    RECORDS:
    "cumsum" number (x: [A, B, D]) => x.cumsum(B);
    "cumprod" number (x: [A, B, D]) => x.cumprod(B);
    "sort" any (x: [A, C]) => x.sort(C);
    "sort_descending" any (x: [A, C]) => x.sort_descending(C);
    "argsort" any (x: [A, C]) => x.argsort(C);
    "argsort_descending" any (x: [A, C]) => x.argsort_descending(C);
    "top_k" any (x: [A, C, D]) => x.top_k(C, Two).0;
    "top_k/positions" any (x: [A, C]) => x.top_k(C, C::of(2)).1;
    "top_k/many" any (x: [A, C]) => x.top_k(C, N::of(x.len(C).min(50))).0;
    "flip" any (x: [A, B, D]) => x.flip(B);
    "roll" any (x: [A, C]) => x.roll(C, -5);
}
