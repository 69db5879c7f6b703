"""The maps that the network should give for a view, and how far it is from them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from activebasis.appearance.inputs import SIZE, STRIDE
from activebasis.arrays import Array


def target_of(rows: Array, cells: int) -> Array:
    """Return maps of centre heat, offsets, log extents, which cells count, and their objects."""
    target = np.zeros((7, cells, cells), np.float32)
    target[5] = 1
    if not len(rows):
        return target
    at = (np.arange(cells, dtype=np.float32) + 0.5) * STRIDE
    x, y, width, height, asked = np.float32(rows).T[:, :, None, None]
    size = np.sqrt(width * height)
    sigmas = [np.maximum(np.sqrt(side * size) / 5.5, 0.7 * STRIDE) for side in (width, height)]
    distance = ((at - x) / sigmas[0]) ** 2 + ((at[:, None] - y) / sigmas[1]) ** 2
    nearest, distance = distance.argmin(0), distance.min(0)
    x, y, width, height, asked = np.float32(rows)[nearest].transpose(2, 0, 1)
    target[0] = np.minimum(1.1 * np.exp(-distance / 2), 1)
    target[1], target[2] = (x - at) / STRIDE, (y - at[:, None]) / STRIDE
    target[3], target[4] = np.log(width / SIZE), np.log(height / SIZE)
    target[5] = (asked > 0) | (distance > 7)
    target[6] = (nearest + 1) * (distance < 6.25)
    return target


def loss_of(out: Tensor, target: Tensor) -> Tensor:
    """Return the losses on the heat, on the peaks' verdicts and on the extents.

    A peak is right if it is its object's highest. That loss is the plain cross-entropy, so that
    its output is a probability. Crowded views count less for each object.
    """
    heat, counts, owner = target[:, 0], target[:, 5], target[:, 6].long().flatten(1)
    logit = out[:, 0]
    focal = (
        F.binary_cross_entropy_with_logits(logit, heat, reduction="none")
        * (logit.sigmoid() - heat).abs()
    )
    near = heat * (heat > 0.3) * counts
    errors = (out[:, 2:] - target[:, 1:5]).abs()
    shape = (
        errors[:, :2].sum(1) * 0.5 * torch.exp(-target[:, 3:5].mean(1).clamp(min=0))
        + errors[:, 2:].sum(1)
    ) * near
    with torch.no_grad():
        peaks = (logit == F.max_pool2d(logit[:, None], 3, 1, 1)[:, 0]) & (logit > -3.5)
        heights = torch.where(peaks, logit, -99).flatten(1)
        highest = torch.full((len(out), int(owner.max()) + 1), -99.0).scatter_reduce(
            1, owner, heights, "amax"
        )
        right = ((heights == highest.gather(1, owner)) & (owner > 0)).reshape(heat.shape).float()
    verdict = F.binary_cross_entropy_with_logits(logit + out[:, 1], right, reduction="none") * peaks
    weight = (near.sum((1, 2)) + 25) ** -0.65
    parts = torch.stack([focal * counts, 0.7 * verdict * counts, 0.4 * shape], 1)
    return (parts.sum((2, 3)) * weight[:, None]).mean(0)
