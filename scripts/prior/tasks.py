"""What the prior is fitted on: things to learn, each with images in which the answer is known."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

import activebasis as ab
from activebasis.arrays import Array

NO_OBJECTS = np.zeros((0, 4))
FIRST_ROUND = {"settings": ab.Settings(learning=ab.LearningSettings(iterations=0))}


@dataclass
class Answer:
    """An image and its objects, as rows of centre x, y, width, height from its top-left corner."""

    image: Array
    truth: Array
    role: str
    """Such as "own", "other" or "absent". Roles are weighed and reported apart."""
    reach: float = 0.5
    """How far from an object's centre a right match may lie, in its equivalent sizes."""


@dataclass
class Task:
    """The arguments of one `learn`, and the images that its model then searches."""

    images: list[Array]
    examples: list[ab.Example]
    answers: list[Answer]
    options: dict[str, Any] = field(default_factory=dict)


def example_at(image: Array, row: Array) -> ab.Example:
    """Return the example for a row of truth."""
    return ab.Example(image, (*(row[:2] - row[2:] / 2), *row[2:]))


def cut_out(image: Array, row: Array, margin: float = 0.0) -> ab.Example:
    """Return the example for a row of truth as a crop, with nothing else of its image."""
    half = row[2:] * (0.5 + margin)
    (left, top), (right, bottom) = np.rint([row[:2] - half, row[:2] + half]).clip(0).astype(int)
    return ab.Example(image[top:bottom, left:right].copy())


def varied_start(image: Array, row: Array, answers: list[Answer], rng: np.random.Generator) -> Task:
    """Return the task of one example, given in one of the ways that users and learning meet."""
    way = rng.choice(["box", "first round", "crop", "shape"], p=[0.72, 0.08, 0.13, 0.07])
    if way == "crop":
        task = Task([], [cut_out(image, row, rng.uniform(0, 0.1))], answers)
    else:
        task = Task([image], [example_at(image, row)], answers)
    if way == "first round":
        task.options |= FIRST_ROUND
    if way == "shape":
        task.options["settings"] = ab.Settings(search=ab.SearchSettings(appearance=False))
    if way != "box":
        for answer in answers:
            answer.role += f", {way}"
    return task


def photographed(image: Array, rng: np.random.Generator) -> Array:
    """Return an image as bytes, with some blur, noise and perhaps JPEG."""
    soft = cv2.GaussianBlur(image.astype(np.float32), (0, 0), rng.uniform(0.2, 1.0))
    noisy = soft + rng.normal(0, rng.choice([0, 2, 4, 8]), soft.shape)
    pixels = np.rint(noisy).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        return cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_UNCHANGED)
    return pixels
