//! Ranks, running extremes, searches and counts.

use super::*;
use shapewise::Quantile;

records! {
    RECORDS:
    "median" any (x: [A, C]) => x.median(C);
    "median/across" any (x: [A, H, D]) => x.median(H);
    "median/two" any (x: [A, B, D]) => x.median((B, D));
    "quantile" float (x: [A, C]) => x.quantile(C, 0.3);
    "quantile/many" float (x: [A, C], ids: [K; i64]) => tensor!(x.quantile(C, (ids.cast::<f32>() + 0.5) / 4.0));
    "quantile/lower" float (x: [A, C]) => x.quantile(C, Quantile::new(0.6).lower());
    "quantile/higher" float (x: [A, C]) => x.quantile(C, Quantile::new(0.4).higher());
    "quantile/nearest" float (x: [A, C]) => x.quantile(C, Quantile::new(0.5).nearest());
    "quantile/midpoint" float (x: [A, C]) => x.quantile(C, Quantile::new(0.4).midpoint());
    "cummax" any (x: [A, H]) => x.cummax(H);
    "cummin" any (x: [A, H, D]) => x.cummin(H);
    "argcummax" any (x: [A, H, D]) => x.argcummax(H);
    "argcummin" any (x: [A, H]) => x.argcummin(H);
    "searchsorted" any (edges: [H], x: [A, B]) => tensor!(edges.sort(H).searchsorted(H, x));
    "searchsorted_right" any (edges: [A, H], x: [A, B]) => tensor!(edges.sort(H).searchsorted_right(H, x));
    "unique" any (x: [A, C]) => x.unique((A, C), N);
    "unique/rows" any (x: [H, D]) => x.unique(H, N);
    "unique_counts" any (x: [A, C]) => x.unique_counts((A, C), N).1;
    "unique_inverse" any (x: [A, C]) => x.unique_inverse((A, C), N).1;
    "bincount" integer (ids: [A, B]) => ids.bincount((A, B), C::of(4));
    "bincount/rows" integer (ids: [A, B]) => ids.bincount(B, C::of(4));
    "bincount_weighted" number (weights: [H], ids: [H; i64]) => ids.bincount_weighted(H, C::of(4), &weights);
}
