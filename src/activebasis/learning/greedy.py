"""Greedy dictionary learning (Kortylewski et al., §3.3), for templates and for parts alike."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from activebasis.arrays import Array
from activebasis.parallel import each_thread
from activebasis.progress import steps

Shape = TypeVar("Shape")


def grow(
    seeds: Callable[[Sequence[Shape]], Sequence[Shape]],
    improve: Callable[[Sequence[Shape], Shape], tuple[Shape, float] | None],
    survivors: Sequence[int],
    limit: int,
) -> list[Shape]:
    """Add one shape at a time against the frozen ones, until none finds a niche.

    `seeds(frozen)` proposes shapes where the frozen ones explain least. `improve(frozen, shape)`
    is one round of encoding and relearning; it returns the new shape and its merit, or None if
    the shape wins too little. After each round, only so many `survivors` go on.
    """
    frozen: list[Shape] = []
    while len(frozen) < limit:
        rivals = seeds(frozen)
        for count in steps(f"Learning shape {len(frozen) + 1}", survivors):
            trials = filter(None, each_thread(partial(improve, frozen), rivals))
            rivals = [shape for shape, _ in sorted(trials, key=lambda trial: -trial[1])[:count]]
        if not rivals:
            break
        frozen.append(rivals[0])
    return frozen


def draw_places(
    weights: Sequence[Array], count: int, rng: np.random.Generator
) -> list[tuple[int, int, int]]:
    """Draw (image, row, column) in proportion to one map for each image; none if all are 0."""
    every = np.concatenate([one.ravel() for one in weights]).astype(float)
    if not every.any():
        return []
    firsts, places = np.cumsum([0] + [one.size for one in weights]), []
    for place in rng.choice(len(every), count, p=every / every.sum()):
        image = int(np.searchsorted(firsts, place, "right")) - 1
        row, column = divmod(int(place - firsts[image]), weights[image].shape[1])
        places.append((image, row, column))
    return places
