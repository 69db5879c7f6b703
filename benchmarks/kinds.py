"""Discovery with no hints on simulated scenes of 1 to 5 kinds in clutter.

python benchmarks/kinds.py [SCENES]
"""

import sys

import numpy as np
from scipy.optimize import linear_sum_assignment

import activebasis as ab
from activebasis import simulate

SIZE = 60.0


def trial(seed: int) -> tuple[list[str], int, float]:
    """Return a scene's kinds, the number discovered, and F1 with kinds paired one to one."""
    rng = np.random.default_rng(seed)
    names = rng.choice(list(simulate.SHAPES), 1 + seed % 5, replace=False).tolist()
    counts = {name: int(rng.integers(5, 12)) for name in names}
    image, truth = simulate.scene(counts, size=SIZE, clutter=30, seed=seed)
    model = ab.learn(image)
    found = model.find(image)
    near = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y) < SIZE / 3
    hits = np.zeros((len(model.kinds), len(names)))
    for row, kind in enumerate(model.kinds):
        hits[row] = [near[found.kind == kind][:, truth.kind == name].any(0).sum() for name in names]
    right = hits[linear_sum_assignment(hits, maximize=True)].sum()
    return names, len(model.kinds), 2 * right / (len(found) + len(truth))


if __name__ == "__main__":
    trials = [trial(seed) for seed in range(100, 100 + int(sys.argv[1]) if sys.argv[1:] else 130)]
    right = np.mean([len(names) == kinds for names, kinds, _ in trials])
    print(f"number of kinds right in {right:.0%} of {len(trials)} scenes")
    print(
        "wrong in:", *(sorted(names) for names, kinds, _ in trials if len(names) != kinds), sep="\n"
    )
    print(f"mean F1 {np.mean([f1 for *_, f1 in trials]):.3f}")
