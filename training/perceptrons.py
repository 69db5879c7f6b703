"""Fitting a small perceptron to a table of cues."""

from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import torch
from scipy.linalg import block_diag
from torch.nn import functional as F  # noqa: N812

from activebasis.appearance.head import Perceptron, read_perceptron
from activebasis.arrays import Array

BATCH = 512


def fit_perceptron(
    names: tuple[str, ...],
    rows: Array,
    targets: Array,
    weights: Array,
    *,
    hidden: tuple[int, ...],
    members: int,
    steps: int,
    jitter: Array | float,
    decay: float,
) -> Perceptron:
    """Return the mean of some perceptrons with the least weighted cross-entropy, as one wider one.

    `jitter` is the noise added to the rows, in each cue's deviations. It keeps a cue that is about
    constant within a set from naming that set.
    """
    torch.manual_seed(0)
    low, high = np.percentile(rows, [0.05, 99.95], axis=0)
    mean = np.average(rows.clip(low, high), 0, weights)
    deviation = np.sqrt(np.average((rows.clip(low, high) - mean) ** 2, 0, weights)) + 0.02
    x, y = (
        torch.tensor((rows.clip(low, high) - mean) / deviation).float(),
        torch.tensor(targets).float(),
    )
    noise, shapes = (
        torch.tensor(jitter).float().expand_as(x),
        list(pairwise((len(names), *hidden, 1))),
    )
    layers = [(torch.randn(members, *shape) / shape[0] ** 0.5).requires_grad_() for shape in shapes]
    offsets = [torch.zeros(members, 1, width, requires_grad=True) for _, width in shapes]
    optimiser = torch.optim.AdamW(
        [{"params": layers, "weight_decay": decay}, {"params": offsets, "weight_decay": 0}]
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.015, steps)
    # Objects are few among the rows, so they are drawn more often, and count for less.
    keen = np.where(targets > 0.5, 4.0, 1.0)
    picks = np.random.default_rng(0).choice(
        len(rows), (steps, members, BATCH), p=weights * keen / (weights @ keen)
    )
    amends = torch.tensor(1 / keen).float()
    for batch in torch.from_numpy(picks):
        values = x[batch] + noise[batch] * torch.randn(BATCH, len(names))
        for number, (layer, offset) in enumerate(zip(layers, offsets, strict=True)):
            values = (F.relu(values) if number else values) @ layer + offset
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(values[..., 0], y[batch], amends[batch]).backward()
        optimiser.step()
        schedule.step()
    (first, *middle, last), (start, *between, end) = (
        [part.detach().numpy() for part in parts] for parts in (layers, offsets)
    )
    first = np.hstack(first) / deviation[:, None]
    joined = first, *(block_diag(*layer) for layer in middle), np.vstack(last) / members
    shifts = start.ravel() - mean @ first, *(offset.ravel() for offset in between), end.mean((0, 1))
    return Perceptron(
        names,
        np.float32(low),
        np.float32(high),
        *(tuple(map(np.float32, parts)) for parts in (joined, shifts)),
    )


def write_perceptron(perceptron: Perceptron, path: Path) -> None:
    """Save a perceptron with five significant digits, and use it from now on."""
    short = np.vectorize(lambda value: float(f"{value:.5g}"))
    path.write_bytes(
        msgspec.json.encode(perceptron, enc_hook=lambda array: short(array).tolist()) + b"\n"
    )
    read_perceptron.cache_clear()
