"""Plot the share of matches that are objects against their probability, from one box an image.

python benchmarks/calibration.py SETS PICTURE.svg
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from score_repeats import as_rows, judge, learn, read_cases

EDGES, IMAGES = np.array([0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.001]), 5


def binned(folder):
    """Return (3, bin): the weight of a set's matches, and their weighted scores and answers."""
    sums = np.zeros((3, len(EDGES) - 1))
    for case in read_cases(folder, IMAGES):
        rows = as_rows(learn("example", case).find(case.image, min_score=EDGES[0]))
        scores, each = rows[:, 2], 1 / (len(case.truth) + rows[:, 2].sum())
        for total, values in zip(
            sums, (1 + 0 * scores, scores, judge(rows, case.truth)), strict=True
        ):
            total += np.histogram(scores, EDGES, weights=each * values)[0]
    return sums


if __name__ == "__main__":
    sets = np.array(
        [binned(truth.parent) for truth in sorted(Path(sys.argv[1]).glob("*/truth.json"))]
    )
    figure = Figure((4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "k:", linewidth=1)
    for number, (weight, scores, right) in enumerate(sets):
        seen = weight > 0.03
        axes.plot(
            scores[seen] / weight[seen],
            right[seen] / weight[seen],
            color="0.75",
            linewidth=1,
            label=None if number else "Each set",
        )
    weight, scores, right = sets.sum(0)
    axes.plot(scores / weight, right / weight, "o-", label="All sets")
    axes.set(xlabel="Score", ylabel="Share that are objects", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})
    errors = np.abs(sets[:, 1] - sets[:, 2]).sum(1) / sets[:, 0].sum(1)
    print(
        f"mean gap: all sets {np.abs(scores - right).sum() / weight.sum():.3f},",
        f"within a set {errors.mean():.3f}",
    )
