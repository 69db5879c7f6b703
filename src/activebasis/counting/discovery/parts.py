"""Seeds that are parts of one object. The network judges each place and size by itself.

Seeds here are rows of x, y, width, height and logit.
"""

import numpy as np

from activebasis.arrays import Array

WHOLE = (1.25, 3.0)
"""The range of an object's size over its part's. Anything larger may be a dish that holds it."""
INSIDE = 0.75
"""The least share of a part's box that lies in the object's."""
SURE, TOUCHING, SAME = 1.0, 1.3, 0.5
"""The least logit of a seed that may be half an object; and the distances, in equivalent sizes,
below which two seeds touch, and are duplicates."""
PAIRED, LEAST_PAIRS = 0.85, 4
"""Seeds are joined in pairs if this share touch exactly one other, in at least this many pairs.
That is more than chance gives."""


def without_parts(seeds: Array) -> Array:
    """Return the logits, lowered where a seed lies within a likelier and larger one."""
    low, high = seeds[:, :2] - seeds[:, 2:4] / 2, seeds[:, :2] + seeds[:, 2:4] / 2
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    areas, logits = seeds[:, 2:4].prod(1), seeds[:, 4]
    ratios = np.sqrt(areas / areas[:, None])
    within = (shared > INSIDE * areas[:, None]) & (ratios > WHOLE[0]) & (ratios < WHOLE[1])
    return np.asarray(logits - 2 * (within * (logits - logits[:, None])).max(1, initial=0))


def joined_pairs(seeds: Array) -> Array:
    """Return a seed for each pair, if the sure seeds come in pairs, as a capsule's halves do."""
    sure = seeds[without_parts(seeds) > SURE]
    sizes = np.sqrt(sure[:, 2:4].prod(1))
    gaps = 2 * np.linalg.norm(sure[:, None, :2] - sure[:, :2], axis=2) / (sizes[:, None] + sizes)
    distinct = ~np.tril(gaps < SAME, -1).any(1)
    sure, gaps = sure[distinct], gaps[np.ix_(distinct, distinct)]
    touching = (gaps > 0) & (gaps < TOUCHING)
    single = touching.sum(1) == 1
    pairs = sure[np.argwhere(np.triu(touching & single & single[:, None]))]
    if len(pairs) < max(LEAST_PAIRS, PAIRED * len(sure) / 2):
        return seeds[:0]
    low = (pairs[..., :2] - pairs[..., 2:4] / 2).min(1)
    high = (pairs[..., :2] + pairs[..., 2:4] / 2).max(1)
    return np.column_stack([(low + high) / 2, high - low, pairs[..., 4].sum(1)])
