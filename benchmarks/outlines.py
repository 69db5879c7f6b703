"""How well outlines agree with those that people drew, over the objects found.

    python benchmarks/outlines.py DATA/repeats

Every set with `masks/` or `outlines.json` is scored. Each image is learned from each of its
example boxes in turn, with the defaults.
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab
from activebasis import simulate
from activebasis.outlines.trace import trace_outlines
from activebasis.polygons import render


def pixels_inside(polygon, shape):
    """Return the flat indices of the pixels that a polygon covers by more than half."""
    low = np.maximum(polygon.min(axis=0), 0).astype(int)
    high = np.minimum(polygon.max(axis=0).astype(int) + 2, shape[::-1])
    rows, columns = np.nonzero(render([polygon - low], (high - low)[::-1]) > 0.5)
    return (rows + low[1]) * shape[1] + columns + low[0]


def drawn_objects(path, shape):
    """Return the flat indices of each labelled object's pixels."""
    if (path.parent / "masks").is_dir():
        labels = cv2.imread(str(path.parent / "masks" / path.name), cv2.IMREAD_UNCHANGED)
        return [np.flatnonzero(labels == label) for label in np.unique(labels) if label]
    polygons = json.loads((path.parent / "outlines.json").read_text())[path.name]
    return [pixels_inside(np.array(polygon) - 0.5, shape) for polygon in polygons if polygon]


def pair_up(x, y, objects, shape):
    """Yield each detection, best first, with the nearest free object within half its size."""
    places = [np.divmod(pixels, shape[1]) for pixels in objects]
    low, high = (np.array([end(place, axis=1) for place in places]) for end in (np.min, np.max))
    centres, reach = (low + high) / 2, np.sqrt((high - low + 1).prod(axis=1)) / 2
    for row, centre in enumerate(zip(y, x, strict=True)):
        distance = np.hypot(*(centres - centre).T)
        distance[distance > reach] = np.inf
        if np.isfinite(distance.min()):
            reach[distance.argmin()] = -1
            yield row, objects[distance.argmin()]


def iou(one, other):
    shared = np.intersect1d(one, other, assume_unique=True).size
    return shared / (one.size + other.size - shared)


def measure(path, example):
    """Return for each object found: IoU of outline and of ellipse, area ratio, milliseconds."""
    pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    shape, (x, y, width, height) = pixels.shape[:2], example
    box = (x - width / 2, y - height / 2, width, height)
    found = ab.learn(pixels, examples=[ab.Example(pixels, box)]).find(pixels)
    outlines = found.outlines  # Also loads the kernels, before they are timed.
    start = time.process_time()
    trace_outlines(pixels, found.found, found.dictionary.colour)
    milliseconds = 1000 * (time.process_time() - start) / max(len(found), 1)
    objects, rows = drawn_objects(path, shape), []
    for row, drawn in pair_up(found.x, found.y, objects, shape):
        sides = np.array([found.width[row], found.height[row]])
        pose = (sides.max(), found.x[row], found.y[row], found.tilt[row])
        ellipse = pixels_inside(simulate.outline(simulate.SHAPES["disc"] * sides, *pose), shape)
        traced = pixels_inside(outlines[row], shape)
        rows.append((iou(traced, drawn), iou(ellipse, drawn), traced.size / drawn.size))
    return [(*row, milliseconds) for row in rows], len(objects)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--examples", type=int, default=3, help="boxes tried in each image")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'set':16}{'found':>7}{'of':>6}{'IoU':>7}{'ellipse':>9}{'area ratio':>12}{'ms':>6}")
    labelled = [*arguments.data.glob("*/masks"), *arguments.data.glob("*/outlines.json")]
    for folder in sorted(path.parent for path in labelled):
        examples = json.loads((folder / "exemplars.json").read_text())
        runs = [
            measure(folder / name, example)
            for name, boxes in examples.items()
            for example in boxes[: arguments.examples]
        ]
        traced, ellipse, area, cost = np.concatenate([rows for rows, _ in runs if rows]).T
        print(
            f"{folder.name:16}{len(traced):7}{sum(count for _, count in runs):6}"
            f"{traced.mean():7.3f}{ellipse.mean():9.3f}{np.median(area):12.2f}{cost.mean():6.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
