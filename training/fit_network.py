"""Fit the network, on one process for each core. They share the weights, with no lock."""

import os
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, multiprocessing

from activebasis.appearance.inputs import STRIDE
from training.episodes import VIEW, Episodes
from training.loss import loss_of, target_of
from training.network import Network
from training.sprites import cut_outs, pick

BATCH, WARM_UP, SAVE_EVERY = 8, 200, 250
RATE, DECAY, MOMENTUM = 2.5e-3, 0.03, 0.93
AVERAGED = 400
"""The weights that are kept are the running mean over about so many steps."""


def orthogonalised(update: Tensor) -> Tensor:
    """Return a matrix with its singular values brought near 1, as Muon does (Jordan et al.)."""
    x = update.T if update.shape[0] > update.shape[1] else update
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        square = x @ x.T
        x = torch.addmm(
            x, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.T if update.shape[0] > update.shape[1] else x


class Optimiser:
    """Muon for the hidden layers, and Adam for the biases and the output."""

    def __init__(self, network: Network) -> None:
        named = dict(network.named_parameters())
        self.hidden = [p for name, p in named.items() if p.ndim > 1 and ".out." not in name]
        self.adam = torch.optim.Adam(
            [p for name, p in named.items() if p.ndim == 1 or ".out." in name], betas=(0.9, 0.99)
        )
        self.momenta = [torch.zeros_like(p) for p in self.hidden]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate / 2
        self.adam.step()
        for weights, momentum in zip(self.hidden, self.momenta, strict=True):
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            update = orthogonalised(weights.grad.lerp(momentum, MOMENTUM).flatten(1))
            weights.mul_(1 - rate * DECAY).add_(
                update.reshape(weights.shape), alpha=-rate * 0.2 * max(update.shape) ** 0.5
            )


def batch(episodes: Episodes) -> list[Tensor]:
    examples = pick(episodes.rng, [1, 1, 1, 1, 2, 3, 5])
    chosen = [episodes.next(examples) for _ in range(BATCH)]
    rows = [(e.view, e.crops, e.extents, target_of(e.rows, VIEW // STRIDE)) for e in chosen]
    return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]


def work(
    worker: int, state: dict, data: Path, path: Path, until: int, steps: int, held_out: bool
) -> None:
    os.nice(19)
    network, mean, step = state["network"], state["mean"], state["step"]
    episodes = Episodes(data, int(step) * 16 + worker, held_out)
    optimiser, losses, start = Optimiser(network), [], time.time()
    while step < until:
        *inputs, target = batch(episodes)
        loss = loss_of(network(*inputs), target)
        network.zero_grad()
        loss.sum().backward()
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 5).isfinite():
            continue
        now = int(step.add_(1))
        optimiser.step(RATE * min(len(losses) / WARM_UP + 0.02, 1, 1.25 * (1 - now / steps) + 0.01))
        with torch.no_grad():
            torch._foreach_lerp_(
                list(mean.parameters()), list(network.parameters()), 1 / min(now, AVERAGED)
            )
        losses.append(loss.detach().numpy())
        if now % SAVE_EVERY == 0 or now == until:
            print(
                now,
                np.mean(losses[-SAVE_EVERY:], 0).round(3),
                f"{time.time() - start:.0f} s",
                flush=True,
            )
            torch.save(
                {"network": network.state_dict(), "mean": mean.state_dict(), "step": now},
                path.with_suffix(".part"),
            )
            path.with_suffix(".part").replace(path)


def fit_network(
    data: Path, path: Path, until: int, steps: int, held_out: bool, workers: int
) -> Network:
    """Go on from the state in `path` to step `until` of `steps`, and return the mean network."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    saved = torch.load(path) if path.exists() else {}
    state: dict = {"step": torch.tensor(saved.get("step", 0)).share_memory_()}
    for name in ("network", "mean"):
        state[name] = Network().to(memory_format=torch.channels_last).share_memory()
        if saved:
            state[name].load_state_dict(saved[name])
    if state["step"] < until:
        cut_outs(data)  # Read once, before the workers fork.
        multiprocessing.start_processes(
            work, (state, data, path, until, steps, held_out), workers, start_method="fork"
        )
    return state["mean"]
