"""A detector for a varied class from many boxes: learn on half the ETHZ images, test on the rest.

python benchmarks/classes.py DATA [CLASS ...]
"""

import json
import sys
from pathlib import Path

import numpy as np

import activebasis as ab

SCALES = (0.35, 2.5)


def report(folder: Path) -> None:
    truth = list(json.loads((folder / "truth.json").read_text()).items())
    examples = [
        ab.Example(folder / name, (x - w / 2, y - h / 2, w, h))
        for name, boxes in truth[::2]
        for x, y, w, h in boxes
    ]
    model = ab.learn(examples=examples, angles=(-15, 15), scales=SCALES)
    right = wrong = best = 0
    for name, boxes in truth[1::2]:
        x, y, width, height = np.transpose(boxes)
        found = model.find(folder / name, min_score=0)
        near = np.hypot(found.x[:, None] - x, found.y[:, None] - y) < np.sqrt(width * height) / 4
        accepted = near[found.score >= model.templates[0].threshold]
        best += near[:1].any()
        right += accepted.any(0).sum()
        wrong += len(accepted) - accepted.any(0).sum()
    objects, images = sum(len(boxes) for _, boxes in truth[1::2]), len(truth[1::2])
    print(
        f"{folder.name:12}best match right in {best} of {images} images;",
        f"{right} of {objects} found, {wrong} false",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[2:] or ("Applelogos", "Bottles", "Giraffes", "Mugs", "Swans"):
        report(Path(sys.argv[1], "ethz_shapes", name))
