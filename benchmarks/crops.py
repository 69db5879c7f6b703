"""A detector from roughly aligned crops and no other image, against correlation with their mean.

python benchmarks/crops.py DATA [CLASS ...]

The crops are the boxes in every second image of an ETHZ class. The other images are scaled so that
their first object is as large as the crops, and searched upright, from 0.8 to 1.25 times that size.
The figure is the recall at which it equals the precision.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab

SIZE, MARGIN, SCALES = 64, 0.1, (0.8, 0.9, 1.0, 1.12, 1.25)
CLASSES = ("Applelogos", "Bottles", "Giraffes", "Mugs", "Swans")


def split(folder):
    """Return crops of one size; and the other images, each with its objects."""
    truth = json.loads((folder / "truth.json").read_text())
    pairs = [(cv2.imread(str(folder / name), 0), np.array(rows)) for name, rows in truth.items()]
    sides = np.median([rows[0, 2:] / rows[0, 2:].prod() ** 0.5 for _, rows in pairs[::2]], axis=0)
    shape = np.rint(sides * SIZE * (1 + 2 * MARGIN)).astype(int)
    crops = []
    for image, rows in pairs[::2]:
        for x, y, *box in rows:
            window = np.rint(np.multiply(box, 1 + 2 * MARGIN)).astype(int).tolist()
            crop = cv2.getRectSubPix(image, window, (x - 0.5, y - 0.5))
            crops.append(cv2.resize(crop, shape, interpolation=cv2.INTER_AREA))
    scenes = []
    for image, rows in pairs[1::2]:
        zoom = SIZE / rows[0, 2:].prod() ** 0.5
        small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        scenes.append((np.pad(small, 24, "edge"), rows * zoom + (24, 24, 0, 0)))
    return crops, scenes


def by_correlation(crops, image):
    """Return x, y and score of the peaks of correlation with the mean crop."""
    mean, peaks = np.mean([(c - c.mean()) / c.std() for c in crops], axis=0, dtype="f"), []
    for scale in SCALES:
        template = cv2.resize(mean, None, fx=scale, fy=scale)
        if np.less_equal(template.shape, image.shape).all():
            scores = cv2.matchTemplate(image.astype("f"), template, cv2.TM_CCOEFF_NORMED)
            y, x = np.nonzero((scores == cv2.dilate(scores, np.ones((5, 5)))) & (scores > 0))
            size = np.broadcast_to(template.shape[::-1], (len(x), 2))
            peaks.append(np.c_[x, y, size, scores[y, x]])
    rows = np.vstack(peaks)
    rows = rows[np.ravel(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 4].tolist(), 0, 0.25))]
    return np.c_[rows[:, :2] + rows[:, 2:4] / 2, rows[:, 4]]


def equal_error(detections, scenes):
    """Return the recall among as many of the best detections as there are objects."""
    judged = []
    for rows, (_, truth) in zip(detections, scenes, strict=True):
        free = np.ones(len(truth), bool)
        for x, y, score in rows[np.argsort(-rows[:, 2])]:
            near = free & (np.hypot(*(truth[:, :2] - (x, y)).T) < truth[:, 2:].prod(1) ** 0.5 / 4)
            free[near.argmax()] &= not near.any()
            judged.append((score, near.any()))
    objects = sum(len(truth) for _, truth in scenes)
    return sum(right for _, right in sorted(judged, reverse=True)[:objects]) / objects


def compare(folder):
    crops, scenes = split(folder)
    examples = [ab.Example(crop) for crop in crops]
    model = ab.learn(examples=examples, angles=(0, 0), scales=(SCALES[0], SCALES[-1]))
    found = model.find_all([image for image, _ in scenes], min_score=0)
    ours = [np.c_[own.x + 0.5, own.y + 0.5, own.score] for own in found]
    peer = [by_correlation(crops, image) for image, _ in scenes]
    figures = equal_error(ours, scenes), equal_error(peer, scenes)
    print(f"{folder.name:12}{len(crops):6}{figures[0]:13.2f}{figures[1]:13.2f}", flush=True)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("classes", nargs="*", default=CLASSES)
    given = parser.parse_intermixed_args()
    print(f"{'class':12}{'crops':>6}{'activebasis':>13}{'correlation':>13}")
    rows = [compare(given.data / "ethz_shapes" / name) for name in given.classes]
    print(f"{'mean':18}", *(f"{value:12.2f}" for value in np.mean(rows, axis=0)))
