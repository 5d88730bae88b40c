"""The recipe `arms` in PyTorch. It solves `(J Jᵀ + d² I) pull = miss`, which is the same step."""

import torch
from torch import Tensor


def arms(count: int, joints: int) -> dict[str, Tensor]:
    seeded = torch.Generator().manual_seed(joints)
    lengths = torch.rand(joints, dtype=torch.float64, generator=seeded) + 0.5
    angles, goals = torch.rand(2, count, joints, dtype=torch.float64, generator=seeded) + 0.5
    angles[0] = 0

    def hand(angles: Tensor) -> Tensor:
        headings = angles.cumsum(-1)
        return torch.stack([headings.cos() @ lengths, headings.sin() @ lengths], -1)

    targets, history = hand(goals), [angles]
    for _ in range(20):
        j = torch.func.vmap(torch.func.jacrev(hand))(angles)
        damping = (0.3**2 - torch.linalg.svdvals(j)[:, -1] ** 2).relu()
        miss = (targets - hand(angles))[..., None]
        miss = miss * 0.5 / miss.norm(dim=1, keepdim=True).clamp(min=0.5)
        angles = angles + (j.mT @ torch.linalg.solve(j @ j.mT + damping[:, None, None] * torch.eye(2), miss))[..., 0]
        history.append(angles)
    return {"lengths": lengths, "targets": targets, "history": torch.stack(history)}
