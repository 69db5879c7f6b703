"""Tasks from the labelled sets of repeated objects."""

import json
from pathlib import Path

import cv2
import numpy as np

from activebasis.arrays import Array
from prior.photographs import any_photograph
from prior.tasks import NO_OBJECTS, Answer, Task, example_at, varied_start

SIDE = 600
"""Larger images are cut down to this, to save time."""
DOT_SIZE = 26.0


def labelled_task(data: Path, name: str, number: int, rng: np.random.Generator) -> Task:
    """Return a task from one box, from three, or from one box and a folder."""
    folder = data / "repeats" / name
    truths = json.loads((folder / "truth.json").read_text())
    exemplars = json.loads((folder / "exemplars.json").read_text())
    names = list(truths)
    first, turn = names[number * 7 % len(names)], number // len(names)

    def read(file: str, around: Array | None = None) -> tuple[Array, Array, Array]:
        image = cv2.imread(str(folder / file), cv2.IMREAD_COLOR_RGB)
        truth = np.array([[x, y, w or DOT_SIZE, h or DOT_SIZE] for x, y, w, h in truths[file]])
        size = np.array(image.shape[1::-1])
        middle = size / 2 if around is None else around[:2]
        corner = np.clip(middle - SIDE / 2, 0, np.maximum(size - SIDE, 0)).astype(int)
        truth[:, :2] -= corner
        inside = ((truth[:, :2] >= 0) & (truth[:, :2] <= SIDE)).all(1)
        return image[corner[1] :, corner[0] :][:SIDE, :SIDE].copy(), truth[inside], corner

    boxes = np.roll(np.array(exemplars[first], float), -turn, axis=0)
    image, truth, corner = read(first, boxes[0])
    boxes[:, :2] -= corner
    if turn >= len(boxes):
        boxes = middling(truth, image.shape, rng)
    related = "images: unrelated" not in (folder / "SOURCE.txt").read_text()
    rest = [file for file in rng.permutation(names) if file != first and related]
    own = Answer(image, truth, "own")
    whole = (boxes[:, :2] > boxes[:, 2:] / 2) & (boxes[:, :2] + boxes[:, 2:] / 2 < SIDE)
    if number % 5 == 3:
        own.role = "three"
        many = middling(truth, image.shape, rng)[: rng.integers(5, 12)]
        rows = many if number % 15 == 13 else boxes[whole.all(1) | (np.arange(len(boxes)) == 0)]
        return Task([image], [example_at(image, row) for row in rows], [own])
    if number % 10 == 9 and rest:
        others = [Answer(*read(file)[:2], "folder") for file in rest[:4]]
        return Task([a.image for a in others], [example_at(image, boxes[0])], others)
    answers = [own, *(Answer(*read(file)[:2], "other") for file in rest[:1])]
    if number % 2:
        empty = _emptied(image, truth) if rng.random() < 0.4 else None
        empty = any_photograph(data, rng) if empty is None else empty
        answers.append(Answer(empty, NO_OBJECTS, "absent"))
    return varied_start(image, boxes[0], answers, rng)


def middling(truth: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return, in random order, the objects that a user might box: whole, and of a usual size."""
    size = np.log(truth[:, 2:].prod(1))
    whole = (truth[:, :2] > truth[:, 2:] / 2) & (truth[:, :2] + truth[:, 2:] / 2 < shape[1::-1])
    unusual = np.abs(size - np.median(size)) + 10 * ~whole.all(1) + rng.random(len(truth)) / 2
    return rng.permutation(truth[np.argsort(unusual)[: max(len(truth) // 2, 3)]])


def _emptied(image: Array, truth: Array) -> Array | None:
    """Return the image with its objects painted out, if they leave enough of it."""
    holes = np.zeros(image.shape[:2], np.uint8)
    for x, y, width, height in truth:
        cv2.ellipse(holes, ((x, y), (1.6 * width + 4, 1.6 * height + 4), 0), 1, -1)
    return cv2.inpaint(image, holes, 2, cv2.INPAINT_TELEA) if holes.mean() < 0.2 else None
