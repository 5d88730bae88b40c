"""Views."""

import torch

from .record import ANY, Record

RECORDS = [
    Record("reorder", ANY, "abd", lambda x: x.permute(1, 2, 0)),
    Record("to", ANY, "ab", lambda x: x),
    Record("pin_memory", ANY, "ab", lambda x: x),
    Record("detach", ANY, "ab", torch.detach),
    Record("select", ANY, "ab", lambda x: x[:, 1], empty="a"),
    Record("slice", ANY, "ac", lambda x: x[:, 1:3], empty="a"),
    Record("slice_as", ANY, "ac", lambda x: x[:, 1:], empty="a"),
    Record("step_by", ANY, "ah", lambda x: x[:, ::2]),
    Record("step_by_as", ANY, "ah", lambda x: x[:, ::3]),
    Record("expand", ANY, "ab", lambda x: x.expand(2, *x.shape)),
    Record("rename", ANY, "ab", lambda x: x),
    Record("twin", ANY, "ab", lambda x: x),
    Record("swap", ANY, "abd", lambda x: x.transpose(0, 2), empty="b"),
    Record("unsqueeze", ANY, "ab", lambda x: x[None]),
    Record("squeeze", ANY, "ab", lambda x: x[:, 0], empty="a"),
    Record("split", ANY, "ac", lambda x: x.unflatten(1, (2, 2)), empty="a"),
    Record("merge", ANY, "abd", lambda x: x.permute(2, 0, 1).flatten(0, 1)),
    Record("try_merge", ANY, "ab", lambda x: x.flatten()),
    Record("contiguous", ANY, "ab", lambda x: x.contiguous()),
    Record("part", ANY, "ah", lambda x: x[:, 2:], empty="a"),
    Record("unstack", ANY, "ab", lambda x: x.unbind(1)[2], empty="a"),
    Record("windows", ANY, "ah", lambda x: x.unfold(1, 3, 1), empty="a"),
    Record("diagonal", ANY, "bak", lambda x: x.diagonal(0, 0, 2).T, empty="a"),
]
