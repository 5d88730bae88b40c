"""What transformers' `generate` draws from, under each temperature, top-k and top-p."""

import itertools

import torch
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper


def sampling():
    logits = torch.randn(3, 30, generator=torch.Generator().manual_seed(0)) * torch.tensor([[0.3], [1.0], [4.0]])
    logits[1, :9] = -torch.inf
    tensors = {"logits": logits}
    for temperature, k, p in itertools.product([0.6, 1.5], [1, 5, 25, 100], [0.05, 0.8, 1.0]):
        scores = logits
        for warper in [TemperatureLogitsWarper(temperature), TopKLogitsWarper(k), TopPLogitsWarper(p)]:
            scores = warper(None, scores)
        tensors[f"{temperature} {k} {p}"] = scores.softmax(-1)
    return tensors
