//! Scatters, writes to chosen elements, repetitions and triangles.

use super::indexing::written;
use super::*;

records! {
    RECORDS:
    "scatter_reduce/max" number (x: [B, A], ids: [C; i64], y: [C, A])
        => x.scatter_reduce(B, &ids, &y, ScatterBy::max().exclude_self());
    "scatter_reduce/min" number (x: [A, B], ids: [A, C; i64], y: [A, C]) => x.scatter_reduce(B, &ids, &y, ScatterBy::min());
    "scatter_reduce/mean" number (x: [B, A], ids: [C; i64], y: [C, A])
        => x.scatter_reduce(B, &ids, &y, ScatterBy::mean().exclude_self());
    "scatter_reduce/mean_self" number (x: [A, B], ids: [A, C; i64], y: [A, C])
        => x.scatter_reduce(B, &ids, &y, ScatterBy::mean());
    "scatter_reduce/sum" number (x: [B, A], ids: [C; i64], y: [C, A])
        => x.scatter_reduce(B, &ids, &y, ScatterBy::sum().exclude_self());
    "assign_at" any (x: [B, A], ids: [C; i64], y: [C, A]) => written(&x, |x| x.assign_at(B, &ids, &y));
    "assign_at/view" any (x: [A, D, B], ids: [A, C; i64], y: [A, C])
        => written(&x, |x| x.view_mut().select(D, 1).assign_at(B, &ids, &y));
    "fill_at" any (x: [A, B], ids: [D; i64]) => written(&x, |x| x.fill_at(B, &ids, E::of(1.0)));
    "assign_where" any (x: [A, B], mask: [A; bool], y: [A, B]) => written(&x, |x| x.assign_where(&mask, &y));
    "fill_where" any (x: [A, B], mask: [A, B; bool]) => written(&x, |x| x.fill_where(&mask, E::of(1.0)));
    "fill_where/view" any (x: [A, D, B], mask: [B; bool])
        => written(&x, |x| x.view_mut().select(D, 1).fill_where(&mask, E::of(1.0)));
    "take_where" any (x: [A, B], mask: [A, B; bool]) => x.take_where(&mask, N);
    "take_where/rows" any (x: [A, B, D], mask: [A, B; bool]) => x.take_where(&mask, N);
    "repeat_interleave" any (x: [A, B]) => x.repeat_interleave(B, 2);
    "repeat_interleave/counts" any (x: [B, A], counts: [B; i64]) => x.repeat_interleave(B, &counts);
    "repeat_interleave_as" any (x: [A, B, D]) => x.repeat_interleave_as(B, 3, N);
    "tril" any (x: [B, C]) => x.tril(B, C, 0);
    "triu" any (x: [A, C, B]) => x.triu(C, B, -1);
}
