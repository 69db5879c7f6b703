"""Fit what tells whole objects from parts, gaps and texture, on discovery's own hypotheses."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab
from activebasis import simulate
from activebasis.analysis.pairing import UNPAIRED, pair, reach_of
from activebasis.appearance.head import Cues, as_matrix
from activebasis.arrays import Array
from activebasis.counting.discovery.discover import sprouts
from activebasis.counting.discovery.hypothesis import KIND, Hypothesis, relearned
from activebasis.counting.discovery.objective import shares_left, worth
from activebasis.counting.discovery.seeds import find_seeds
from activebasis.learning.colour import choose_colour
from activebasis.learning.level_lines import figure_lines, inscribed_circles
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import jobs
from activebasis.reading.pages import Page
from activebasis.search.found import upright_boxes
from activebasis.templates.template import Dictionary
from training import scenes, tasks
from training.designs import DESIGNS, blobs, clumps, designed, rods, tokens
from training.perceptrons import fit_perceptron, write_perceptron
from training.sets import folders, photographs
from training.sprites import mottle, pick

IMAGES = {"drawn": 66, "shapes": 36, "designs": 36, "photographs": 27, "noise": 12}
IMAGES |= {"stacks": 14, "parts": 16}
OF_A_SET = 1
MIXED = (
    "aerial_cars aerial_buses cherries chess_pieces dates map_icons model_bugs ore_pellets"
    " parts_bolts parts_washers pears sprites mixed_things"
)
"""Sets that also show whole objects without a label."""
SIZE_SLACK = 0.55
"""In log size. A match of another size is a part or a group, however well it is centred."""


@dataclass
class Trial:
    """One hypothesis on one image."""

    source: str
    cues: Cues
    precision: float
    """The share of its sure matches that are whole objects."""


def counts(data: Path) -> dict[str, int]:
    return {f.name: OF_A_SET for f in folders(data) if f.name not in MIXED.split()} | IMAGES


def image_of(data: Path, source: str, number: int) -> tasks.Answer:
    """Return an image in which every object is labelled."""
    rng = np.random.default_rng([number, *source.encode(), 1])
    if source == "photographs":
        return tasks.Answer(pick(rng, photographs(data, "graz02/*/*.jpg")), tasks.NOTHING)
    if source == "noise":
        grain = rng.poisson(np.exp(rng.uniform(-4, 4)), (240, 240)).astype(float)
        grain = cv2.GaussianBlur(grain, (0, 0), pick(rng, [0.1, 0.1, 1, 2, 3, 6]))
        return tasks.Answer(
            grain + mottle(rng, 240, 80) * grain.std() * rng.random(), tasks.NOTHING
        )
    if source == "drawn":
        picture = scenes.scenes(rng, data)[0]
        noisy = picture.image + rng.normal(0, pick(rng, [0, 3, 8]), picture.image.shape)
        return tasks.Answer(np.uint8(noisy.clip(0, 255)), picture.rows)
    if source == "designs":
        seed = int(rng.integers(2**31))
        while DESIGNS[np.random.default_rng(seed).integers(len(DESIGNS))] not in (
            blobs,
            rods,
            clumps,
            tokens,
        ):
            seed += 1
        return tasks.answer_of(designed(seed, rng), 0)
    if source == "stacks":
        return stack_of(rng)
    if source in ("shapes", "parts"):
        names = rng.permutation(list(simulate.SHAPES))[: rng.integers(1, 4)].tolist()
        style = {"noise": pick(rng, [2, 6, 6, 30, 90]), "clutter": int(pick(rng, [0, 10, 25]))}
        numbers = {name: int(rng.integers(2, 9)) for name in names}
        return tasks.Answer(
            *tasks.shapes_in(numbers, rng, np.exp(rng.uniform(3, 4.2)), **style)[:2]
        )
    return tasks.labelled(source, rng, data).answers[0]


def stack_of(rng: np.random.Generator) -> tasks.Answer:
    """Return rings or discs in close rows, whose gaps are as regular as they are."""
    radius, shift, hole = rng.uniform(12, 24), pick(rng, [0, 1, 1]), pick(rng, [0, 0.6, 0.7, 0.8])
    row, column = np.mgrid[:6, :7].reshape(2, -1)
    centres = radius * (2 + np.c_[2 * column + shift * (row % 2), row * np.sqrt(4 - shift)])
    centres += rng.normal(0, radius * rng.uniform(0, 0.05), centres.shape)
    ground, wall = rng.uniform(20, 90), rng.uniform(130, 210)
    image = np.full(np.int32(centres.max(0)[::-1] + 2 * radius), ground)
    for centre in centres:
        for share, tone in ((1, wall), (hole, ground))[: 1 + bool(hole)]:
            disc = simulate.outline("disc", 2 * radius * share, *centre)
            image += simulate.render([disc], image.shape) * (tone + rng.normal(0, 15) - image)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5)) + rng.normal(0, 3, image.shape)
    return tasks.Answer(pick(rng, [1, 1, -1]) * image, np.c_[centres, 0 * centres + 2 * radius])


def hypotheses_of(image: Array, size: float | None) -> list[Hypothesis]:
    """Return the first hypotheses of an image, and the best two of them relearned."""
    settings = ab.Settings()
    training = TrainingSet([Page(image, "image")], settings, choose_colour(settings, [image]))
    lines, circles = (find_seeds(training, t, size) for t in (figure_lines, inscribed_circles))
    first = sorted(sprouts(training, [], lines, circles), key=lambda one: -worth(training, [], one))
    crops = settings.sketch.crops
    again = [
        relearned(training, one, shares_left(training, [], one), crops, lines.placed)
        for one in first[:2]
    ]
    return [one for one in first + again if one.cues]


def precision_of(one: Hypothesis, truth: Array) -> float:
    """Return the share of a hypothesis's sure matches that have an object's place and size."""
    matches = one.found[0].matches
    taken = pair(matches.centres + 0.5, matches.score, truth[:, :2], reach_of(truth[:, 2:]))
    right, dictionary = matches[taken != UNPAIRED], Dictionary((one.template,), ab.Settings())
    lengths = upright_boxes(right, dictionary).max(1), truth[taken[taken != UNPAIRED], 2:].max(1)
    fitting = np.exp(-((np.log(np.divide(*lengths)) / SIZE_SLACK) ** 4))
    return float(right.score**3 @ fitting / np.sum(matches.score**3))


def trials_of(data: Path, source: str, number: int) -> list[Trial]:
    answer = image_of(data, source, number)
    # A size that is too small seeds parts of the objects.
    size = float(np.median(answer.truth[:, 2:].max(1))) / 2 if source == "parts" else None
    with jobs(1):
        return [
            Trial(source, one.cues, precision_of(one, answer.truth))
            for one in hypotheses_of(answer.image, size)
        ]


def fit_kinds(trials: list[Trial]) -> None:
    """Write the judge into the package. A kind is right if nearly all its sure matches are."""
    names = tuple(trials[0].cues)
    rows = np.vstack([as_matrix(trial.cues, names) for trial in trials])
    targets = np.interp([trial.precision for trial in trials], (0.35, 0.85), (0, 1))
    judge = fit_perceptron(
        names,
        rows,
        targets,
        np.ones(len(rows)),
        hidden=(24,),
        members=4,
        steps=800,
        jitter=0.15,
        decay=0.3,
    )
    write_perceptron(judge, KIND)
