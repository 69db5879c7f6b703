"""Fitting a small perceptron to a table of cues."""

from pathlib import Path

import msgspec
import numpy as np
import torch
from torch.nn import functional as F  # noqa: N812

from activebasis.appearance.head import Perceptron, read_perceptron
from activebasis.arrays import Array

MEMBERS, BATCH = 4, 512
"""So many are fitted side by side, and their mean is one wider perceptron."""


def fit_perceptron(
    names: tuple[str, ...],
    rows: Array,
    targets: Array,
    weights: Array,
    *,
    hidden: int,
    steps: int,
    jitter: Array | float,
    decay: float,
) -> Perceptron:
    """Return the perceptron with the least weighted cross-entropy.

    `jitter` is the noise added to each cue, in its deviations. It keeps a cue that is constant
    within a set from naming that set.
    """
    torch.manual_seed(0)
    low, high = np.percentile(rows, [0.05, 99.95], axis=0)
    mean = np.average(rows.clip(low, high), 0, weights)
    deviation = np.sqrt(np.average((rows.clip(low, high) - mean) ** 2, 0, weights)) + 0.02
    x, y = (
        torch.tensor((rows.clip(low, high) - mean) / deviation).float(),
        torch.tensor(targets).float(),
    )
    noise = torch.tensor(jitter).float()
    first = (torch.randn(MEMBERS, len(names), hidden) / len(names) ** 0.5).requires_grad_()
    second = (torch.randn(MEMBERS, hidden, 1) / hidden).requires_grad_()
    offsets = [torch.zeros(MEMBERS, 1, width, requires_grad=True) for width in (hidden, 1)]
    optimiser = torch.optim.AdamW(
        [{"params": [first, second], "weight_decay": decay}, {"params": offsets, "weight_decay": 0}]
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, steps)
    picks = np.random.default_rng(0).choice(
        len(rows), (steps, MEMBERS, BATCH), p=weights / weights.sum()
    )
    for batch in torch.from_numpy(picks):
        inputs = x[batch] + noise * torch.randn(MEMBERS, BATCH, len(names))
        logits = (F.relu(inputs @ first + offsets[0]) @ second + offsets[1])[..., 0]
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, y[batch]).backward()
        optimiser.step()
        schedule.step()
    a, b, c, d = (part.detach().numpy() for part in (first, second, *offsets))
    a = np.hstack(a) / deviation[:, None]
    layers = (a, np.vstack(b) / MEMBERS), (c.ravel() - mean @ a, d.mean((0, 1)))
    return Perceptron(
        names,
        np.float32(low),
        np.float32(high),
        *(tuple(map(np.float32, parts)) for parts in layers),
    )


def write_perceptron(perceptron: Perceptron, path: Path) -> None:
    """Save a perceptron with five significant digits, and use it from now on."""
    short = np.vectorize(lambda value: float(f"{value:.5g}"))
    path.write_bytes(
        msgspec.json.encode(perceptron, enc_hook=lambda array: short(array).tolist()) + b"\n"
    )
    read_perceptron.cache_clear()
