"""Whether `ab.HONG` chooses one template for each planted shape, and leaves blank ground alone.

python benchmarks/hong_shapes.py [FIRST_SEED LAST_SEED]
"""

import sys

import numpy as np

import activebasis as ab

SHAPES, COPIES, SIZE = ("leaf", "fish", "arrow", "moon"), 5, 80


def trial(kinds: int, seed: int) -> tuple[bool, bool, int]:
    """Return whether the number is right, whether every object is, and the stray matches."""
    image, truth = ab.simulate.scene(dict.fromkeys(SHAPES[:kinds], COPIES), size=SIZE, seed=seed)
    model = ab.learn(image, settings=ab.HONG, seed=seed)
    found = model.find(image)
    gaps = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y)
    nearest = gaps.argmin(1)
    pairs = set(zip(found.template, truth.kind[nearest], strict=True))
    once = sorted(nearest) == list(range(len(truth)))
    right = len(model.templates) == kinds
    return right, right and once and len(pairs) == kinds, int((gaps.min(1) > SIZE / 2).sum())


if __name__ == "__main__":
    first, last = map(int, sys.argv[1:] or (0, 9))
    for kinds in (2, 3, 4):
        right, exact, stray = np.sum([trial(kinds, s) for s in range(first, last + 1)], axis=0)
        print(
            f"{kinds} shapes, of {last - first + 1} scenes: the right number in {right},", end=" "
        )
        print(f"each object once by its own template in {exact}; {stray} matches on no object")
