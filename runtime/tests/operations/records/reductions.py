"""Reductions and normalisation."""

import torch
import torch.nn.functional as F

from .record import ANY, BOOL, FLOAT, NUMBER, Record

RECORDS = [
    Record("standardize", FLOAT, "ac", lambda x: F.layer_norm(x, [4]), empty="a"),
    Record("sum", NUMBER, "abc", lambda x: x.sum(1)),
    Record("sum/two", NUMBER, "abc", lambda x: x.sum((0, 2))),
    Record("sum_all", NUMBER, "ab", torch.sum),
    Record("mean", FLOAT, "abc", lambda x: x.mean((0, 2))),
    Record("mean_all", FLOAT, "ab", torch.mean),
    Record("prod", NUMBER, "ab", lambda x: x.prod(1)),
    Record("max", ANY, "abc", lambda x: x.amax(2), empty="ab"),
    Record("min", ANY, "abd", lambda x: x.amin((1, 2)), empty="a"),
    Record("any", BOOL, "ab", lambda x: x.any(0)),
    Record("all", BOOL, "ab", lambda x: x.all(0)),
    Record("argmax", ANY, "abc", lambda x: x.double().argmax(2), empty="ab"),
    Record("argmin", ANY, "abc", lambda x: x.double().argmin(1), empty="ac"),
    Record("var", FLOAT, "abd", lambda x: x.var((1, 2), correction=1)),
    Record("std", FLOAT, "ab", lambda x: x.std(1, correction=0)),
    Record("norm", FLOAT, "abd", lambda x: torch.linalg.vector_norm(x, dim=(0, 2))),
    Record("logsumexp", FLOAT, "abd", lambda x: x.logsumexp((0, 2))),
    Record("softmax", FLOAT, "abd", lambda x: x.softmax(1), skip="extremes"),
    Record("softmax/two", FLOAT, "abd", lambda x: (x - x.logsumexp((0, 2), keepdim=True)).exp(), skip="extremes"),
    Record("log_softmax", FLOAT, "ab", lambda x: x.log_softmax(1), skip="extremes"),
    Record("layer_norm", FLOAT, "acd c c", lambda x, g, b: F.layer_norm(x.mT, g.shape, g, b).mT, empty="a"),
    Record("layer_norm/two", FLOAT, "abd db db", lambda x, g, b: F.layer_norm(x.mT, g.shape, g, b).mT, empty="a"),
    Record("rms_norm", FLOAT, "ac c", lambda x, g: F.rms_norm(x, g.shape, g, 1e-5), empty="a"),
]
