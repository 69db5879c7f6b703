"""Following each object through the slices of a z-stack, so that it counts once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.arrays import Array

GAP = 1
"""Slices in which an object may be missed, as it is where its score is near the threshold."""
ALIKE = 1.5
"""Matches of two kinds are one object only if their sizes are within this factor."""


class Slice(NamedTuple):
    """The matches in one slice."""

    z: int
    centres: Array
    sizes: Array
    kinds: Array
    weights: Array
    """How clearly each shows. An object's middle is the mean z by these weights."""


def linked(slices: Sequence[Slice]) -> list[tuple[Array, Array, Array]]:
    """Return three arrays for each slice's matches: whether it is counted, `z_first` and `z_last`.

    Matches are linked from slice to slice into objects. Of each object, only the match nearest its
    middle is counted.
    """
    z = np.concatenate([np.full(len(one.sizes), one.z) for one in slices])
    centres, sizes, kinds, weights = map(np.concatenate, list(zip(*slices, strict=True))[1:])
    objects, is_latest = np.arange(len(z)), np.zeros(len(z), bool)
    for level in np.unique(z):
        new = np.flatnonzero(z == level)
        for step, same_kind in [(s, same) for s in range(1, GAP + 2) for same in (True, False)]:
            for kind in np.unique(kinds[new]) if same_kind else [None]:
                among = (kinds == kind) | (not same_kind)
                rows = new[among[new] & (objects[new] == new)]
                old = np.flatnonzero(is_latest & (z == level - step) & among)
                rows, old = _paired(rows, old, centres, sizes, weights, same_kind)
                objects[rows], is_latest[old] = objects[old], False
        is_latest[new] = True
    first, last = z[objects], z.copy()
    np.maximum.at(last, objects, z)
    middle = np.bincount(objects, weights * z)[objects] / np.bincount(objects, weights)[objects]
    order = np.lexsort((-weights, np.abs(z - middle).round(6), objects))
    counted = np.zeros(len(z), bool)
    counted[order[np.unique(objects[order], return_index=True)[1]]] = True
    ends = np.cumsum([len(one.sizes) for one in slices])[:-1]
    columns = (np.split(column, ends) for column in (counted, first, last[objects]))
    return list(zip(*columns, strict=True))


def _paired(
    new: Array, old: Array, centres: Array, sizes: Array, weights: Array, any_size: bool
) -> tuple[Array, Array]:
    """Return the rows that continue an object, and the rows that they continue."""
    taken = pair(centres[new], weights[new], centres[old], sizes[old] / 2)
    new, old = new[taken != UNPAIRED], old[taken[taken != UNPAIRED]]
    alike = any_size | (np.abs(np.log(sizes[new] / sizes[old])) < np.log(ALIKE))
    return new[alike], old[alike]
