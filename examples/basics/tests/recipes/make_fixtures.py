"""Writes fixtures/: what NumPy, PyTorch and transformers give for each recipe.

python examples/basics/tests/recipes/make_fixtures.py
"""

from collections import OrderedDict
from pathlib import Path

import log_mel
import numpy as np
import torch
import unet
from arms_fixtures import arms
from graph_fixtures import graphs
from llama_family import family
from lstm import taggers
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaDecoderLayer, LlamaRotaryEmbedding

FOLDER = Path(__file__).with_name("fixtures")


def save(name: str, tensors: dict[str, Tensor]) -> None:
    save_file({key: x.detach().contiguous() for key, x in tensors.items()}, FOLDER / f"{name}.safetensors")


def weights(prefix: str, module: nn.Module) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": x.clone() for name, x in module.state_dict().items()}


def llama(name: str, batch: int, tokens: int, config: LlamaConfig) -> None:
    config._attn_implementation = "eager"
    layer = LlamaDecoderLayer(config, layer_idx=0)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, mean=1.0 if parameter.ndim == 1 else 0.0, std=0.3)
    x = torch.randn(batch, tokens, config.hidden_size, requires_grad=True)
    rotary = LlamaRotaryEmbedding(config)(x, torch.arange(tokens)[None])
    later = torch.full((tokens, tokens), -torch.inf).triu(1)
    y = layer(x, attention_mask=later, position_embeddings=rotary)
    (slope,) = torch.autograd.grad(y.square().mean(), x)
    save(name, weights("model.layers.0", layer) | {"x": x, "y": y, "slope": slope})
    config.to_json_file(FOLDER / f"{name}.json")


def llama_config(d: int, ff: int, heads: int, kv: int, dh: int) -> LlamaConfig:
    return LlamaConfig.from_dict(
        {
            "hidden_size": d,
            "intermediate_size": ff,
            "num_attention_heads": heads,
            "num_key_value_heads": kv,
            "head_dim": dh,
            "rms_norm_eps": 0.01,
            "rope_parameters": {"rope_type": "default", "rope_theta": 50.0},
        }
    )


def kmeans() -> None:
    """The last centre starts far from every point, so its cluster stays empty."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 3)).astype(np.float32)
    start = np.concatenate([points[:4], np.full((1, 3), 100, np.float32)])
    history = [start]
    while len(history) < 2 or (history[-1] != history[-2]).any():
        labels = np.linalg.norm(points[:, None] - history[-1], axis=2).argmin(1)
        members = [points[labels == k] for k in range(len(start))]
        history.append(np.stack([own.mean(0) if len(own) else history[-1][k] for k, own in enumerate(members)]))
    assert len(history) > 4
    np.savez(FOLDER / "kmeans.npz", points=points, history=np.stack(history), labels=labels)


def kalman(name: str, states: int, sensors: int) -> None:
    """The textbook equations, with an explicit inverse and Joseph's form of the covariance."""
    rng = np.random.default_rng(states + sensors)
    f, h, x = rng.normal(size=(states, states)), rng.normal(size=(sensors, states)), rng.normal(size=states)
    p, q, r = (np.cov(rng.normal(size=(n, 9))) for n in (states, states, sensors))
    readings = rng.normal(size=(5, sensors))
    given = {"f": f, "h": h, "x": x, "p": p, "q": q, "r": r, "readings": readings}
    means, covariances = [], []
    for z in readings:
        x, p = f @ x, f @ p @ f.T + q
        k = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        kept = np.eye(states) - k @ h
        x, p = x + k @ (z - h @ x), kept @ p @ kept.T + k @ r @ k.T
        means.append(x)
        covariances.append(p)
    results = {"means": np.stack(means), "covariances": np.stack(covariances)}
    save(name, {key: torch.from_numpy(array) for key, array in (given | results).items()})


def network(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        OrderedDict(first=nn.Linear(inputs, hidden), tanh=nn.Tanh(), second=nn.Linear(hidden, outputs))
    )


def mlp() -> None:
    tensors = {"x": torch.randn(2, 3, 4)}
    for name, net in [("wide", network(4, 6, 5)), ("square", network(4, 4, 4))]:
        tensors |= weights(name, net) | {f"{name}_y": net(tensors["x"])}
    save("mlp", tensors)


def ppo(name: str, steps: int, envs: int) -> None:
    """One batch holds every sample, so that the order of a shuffle does not matter."""
    actor, critic = network(4, 6, 2), network(4, 6, 1)
    agent = nn.ModuleDict({"actor": actor, "critic": critic})
    seen, last_seen = torch.randn(steps, envs, 4), torch.randn(envs, 4)
    actions, rewards = torch.randint(2, (steps, envs)), torch.randn(steps, envs)
    done = torch.rand(steps, envs) < 0.25
    assert done[-1].any() and done[:-1].any() and not done[-1].all()
    tensors = {"seen": seen, "last_seen": last_seen, "actions": actions, "rewards": rewards, "done": done}
    tensors |= weights("before", agent)

    with torch.no_grad():
        old = torch.distributions.Categorical(logits=actor(seen)).log_prob(actions)
        values, following = critic(seen)[..., 0], critic(last_seen)[..., 0]
    advantages, running = torch.zeros(steps, envs), torch.zeros(envs)
    for t in reversed(range(steps)):
        alive = 1 - done[t].float()
        running = rewards[t] + 0.99 * alive * following - values[t] + 0.99 * 0.95 * alive * running
        advantages[t], following = running, values[t]
    scaled = (advantages - advantages.mean()) / (advantages.var(correction=0) + 1e-8).sqrt()

    optimizer, losses = torch.optim.Adam(agent.parameters(), lr=0.05), []
    for _ in range(6):
        policy = torch.distributions.Categorical(logits=actor(seen))
        ratio = (policy.log_prob(actions) - old).exp()
        gain = torch.min(ratio * scaled, ratio.clamp(0.8, 1.2) * scaled).mean()
        value_loss = nn.functional.mse_loss(critic(seen)[..., 0], values + advantages)
        loss = 0.5 * value_loss - gain - 0.01 * policy.entropy().mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()
        losses.append(loss)
    assert (ratio < 0.8).any() and (ratio > 1.2).any(), "the clipping must matter"
    save(name, tensors | weights("after", agent) | {"advantages": advantages, "losses": torch.stack(losses)})


def wgan(name: str, batch: int, features: int, hidden: int) -> None:
    critic, steps = network(features, hidden, 1), 8
    real, fake = torch.randn(steps, batch, features) + 1, torch.randn(steps, batch, features)
    mix = torch.rand(steps, batch)
    tensors = {"real": real, "fake": fake, "mix": mix} | weights("before.net", critic)
    optimizer, losses = torch.optim.SGD(critic.parameters(), lr=0.01, momentum=0.5), []
    for x, y, share in zip(real, fake, mix[..., None], strict=True):
        between = (share * x + (1 - share) * y).requires_grad_()
        (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
        loss = critic(y).mean() - critic(x).mean() + 10 * (slope.norm(dim=1) - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss)
    save(name, tensors | weights("after.net", critic) | {"losses": torch.stack(losses)})


def pinn(name: str, points: int, hidden: int) -> None:
    net, steps = network(2, hidden, 1), 8
    # Larger weights bend the function, so that its second derivative matters.
    nn.init.normal_(net.get_parameter("first.weight"), std=2.0)
    places, times = torch.rand(steps, points), torch.rand(steps, points)
    tensors = {"x": places, "t": times} | weights("before.net", net)

    def u(x: Tensor, t: Tensor) -> Tensor:
        return net(torch.stack([x, t], -1))[..., 0]

    u_t, u_xx = torch.func.vmap(torch.func.grad(u, 1)), torch.func.vmap(torch.func.hessian(u, 0))
    optimizer, losses = torch.optim.Adam(net.parameters(), lr=0.05), []
    zero, one = torch.zeros(points), torch.ones(points)
    for x, t in zip(places, times, strict=True):
        errors = u_t(x, t) - 0.1 * u_xx(x, t), u(x, zero) - (torch.pi * x).sin(), u(zero, t), u(one, t)
        loss = torch.stack(errors).square().mean(1).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss)
    save(name, tensors | weights("after.net", net) | {"losses": torch.stack(losses)})


def kinematics(name: str, joints: int) -> None:
    """The form that solves for the joints, `(JᵀJ + damping² I)⁻¹ Jᵀ miss`, which is the same step."""
    lengths, angles = torch.rand(2, joints, dtype=torch.float64) + 0.5

    def hand(angles: Tensor) -> Tensor:
        return torch.view_as_real(torch.polar(lengths, angles.cumsum(0)).sum())

    target, history = hand(angles + torch.rand(joints) / 2), [angles]
    for _ in range(12):
        j = torch.func.jacrev(hand)(angles)
        damped = j.T @ j + 0.3**2 * torch.eye(joints, dtype=torch.float64)
        angles = angles + torch.linalg.solve(damped, j.T @ (target - hand(angles)))
        history.append(angles)
    save(name, {"lengths": lengths, "target": target, "history": torch.stack(history)})


def main() -> None:
    torch.manual_seed(0)
    llama("llama", 5, 7, llama_config(d=12, ff=10, heads=6, kv=2, dh=8))
    llama("llama-equal", 4, 4, llama_config(d=16, ff=16, heads=16, kv=4, dh=4))
    save_file(*family(FOLDER))
    kmeans()
    for name, tensors in graphs().items():
        save(name, tensors)
    kalman("kalman", 4, 2)
    kalman("kalman-equal", 3, 3)
    mlp()
    for name, tensors in log_mel.fixtures().items():
        save(name, tensors)
    ppo("ppo", 7, 5)
    ppo("ppo-equal", 6, 6)
    for name, tensors in unet.fixtures().items():
        save(name, tensors)
    wgan("wgan", 5, 3, 7)
    wgan("wgan-equal", 4, 4, 4)
    pinn("pinn", 5, 7)
    pinn("pinn-equal", 2, 2)
    kinematics("kinematics", 5)
    kinematics("kinematics-equal", 2)
    for name, tensors in taggers().items():
        save(name, tensors)
    save("arms", arms(3, 5))
    save("arms-equal", arms(2, 2))


if __name__ == "__main__":
    main()
