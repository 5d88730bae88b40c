"""PyTorch's side of the U-Net recipe."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, channels: int, waves: int) -> None:
        super().__init__()
        self.norm1, self.conv1 = nn.GroupNorm(2, channels), nn.Conv2d(channels, channels, 3, padding=1)
        self.level = nn.Linear(waves, channels)
        self.norm2, self.conv2 = nn.GroupNorm(2, channels), nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: Tensor, waves: Tensor) -> Tensor:
        told = self.conv1(F.silu(self.norm1(x))) + self.level(waves)[:, :, None, None]
        return x + self.conv2(F.silu(self.norm2(told)))


class UNet(nn.Module):
    def __init__(self, colours: int, fine: int, coarse: int, waves: int) -> None:
        super().__init__()
        self.stem, self.fine = nn.Conv2d(colours, fine, 3, padding=1), Block(fine, waves)
        self.down, self.coarse = nn.Conv2d(fine, coarse, 3, stride=2, padding=1), Block(coarse, waves)
        self.middle, self.up = Block(coarse, waves), nn.ConvTranspose2d(coarse, fine, 4, stride=2, padding=1)
        self.norm, self.head = nn.GroupNorm(2, 2 * fine), nn.Conv2d(2 * fine, colours, 3, padding=1)
        self.waves = waves

    def forward(self, noisy: Tensor, level: Tensor) -> Tensor:
        waves = (level[:, None] * torch.arange(1, self.waves + 1)).sin()
        full = self.fine(self.stem(noisy), waves)
        half = self.coarse(self.down(full), waves)
        quarter = self.middle(F.avg_pool2d(half, 2), waves)
        half = F.interpolate(quarter, half.shape[2:], mode="bilinear") + half
        return self.head(F.silu(self.norm(torch.cat([self.up(half), full], 1))))


def train(shape: tuple[int, int, int, int], fine: int, coarse: int, waves: int) -> dict[str, Tensor]:
    """Three steps on one batch of this shape, with the gradients of the first. It leaves the global seed alone."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        net, clean, noise = UNet(shape[1], fine, coarse, waves), torch.randn(shape), torch.randn(shape)
        levels = torch.rand(3, shape[0])
        for name, parameter in net.named_parameters():
            if "norm" in name:
                nn.init.uniform_(parameter, 0.5, 1.5)
    tensors = {"clean": clean, "noise": noise, "levels": levels}
    tensors |= {f"before.{name}": x.clone() for name, x in net.state_dict().items()}
    optimizer, losses = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.5), list[Tensor]()
    for level in levels:
        angle = level[:, None, None, None] * torch.pi / 2
        loss = F.mse_loss(net(clean * angle.cos() + noise * angle.sin(), level), noise)
        optimizer.zero_grad()
        loss.backward()
        if not losses:
            tensors |= {f"gradient.{name}": x.grad.clone() for name, x in net.named_parameters() if x.grad is not None}
        optimizer.step()
        losses.append(loss)
    return tensors | {f"after.{name}": x for name, x in net.state_dict().items()} | {"losses": torch.stack(losses)}


def fixtures() -> dict[str, dict[str, Tensor]]:
    return {"unet": train((3, 2, 10, 12), 4, 6, 5), "unet-equal": train((4, 4, 4, 4), 4, 4, 4)}
