//! Reductions and normalisation.

use super::*;

records! {
    RECORDS:
    "sum" number (x: [A, B, C]) => x.sum(B);
    "sum/two" number (x: [A, B, C]) => x.sum((C, A));
    "sum_all" number (x: [A, B]) => x.sum_all();
    "mean" float (x: [A, B, C]) => x.mean((A, C));
    "mean_all" float (x: [A, B]) => x.mean_all();
    "prod" number (x: [A, B]) => x.prod(B);
    "max" any (x: [A, B, C]) => x.max(C);
    "min" any (x: [A, B, D]) => x.min((B, D));
    "any" bool (x: [A, B]) => x.any(A);
    "all" bool (x: [A, B]) => x.all(A);
    "argmax" any (x: [A, B, C]) => x.argmax(C);
    "argmin" any (x: [A, B, C]) => x.argmin(B);
    "var" float (x: [A, B, D]) => x.var((B, D), 1);
    "std" float (x: [A, B]) => x.std(B, 0);
    "norm" float (x: [A, B, D]) => x.norm((A, D));
    "logsumexp" float (x: [A, B, D]) => x.logsumexp((A, D));
    "softmax" float (x: [A, B, D]) => x.softmax(B);
    "softmax/two" float (x: [A, B, D]) => x.softmax((D, A));
    "log_softmax" float (x: [A, B]) => x.log_softmax(B);
    "standardize" float (x: [A, C]) => x.standardize(C, 1e-5);
    "layer_norm" float (x: [A, C, D], gain: [C], bias: [C]) => tensor!(x.layer_norm(C, gain, bias, 1e-5));
    "layer_norm/two" float (x: [A, B, D], gain: [D, B], bias: [D, B]) => tensor!(x.layer_norm([B, D], gain, bias, 1e-5));
    "rms_norm" float (x: [A, C], gain: [C]) => tensor!(x.rms_norm(C, gain, 1e-5));
}
