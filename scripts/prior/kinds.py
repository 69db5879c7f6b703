"""Discovering in images whose objects are known, and recording how right each candidate is."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab
from activebasis import simulate
from activebasis.arrays import Array
from activebasis.learning.colour import choose_colour
from activebasis.learning.discovery.candidate import Candidate, relearned
from activebasis.learning.discovery.discover import sprouts
from activebasis.learning.discovery.objective import shares_left, worth
from activebasis.learning.discovery.seeds import find_seeds
from activebasis.learning.level_lines import figure_lines, inscribed_circles
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import jobs
from activebasis.polygons import render
from activebasis.reading.pages import Page
from activebasis.scoring.pairing import UNPAIRED, pair, reach_of
from activebasis.scoring.prior import Cues, Prior, using
from prior.crowds import any_ground, halves
from prior.photographs import scenery
from prior.simulated import blobs, designed_task, rods
from prior.tables import task_of
from prior.tasks import NO_OBJECTS, Answer, photographed

IMAGES = {
    "crowds": 130,
    "simulated": 60,
    "blobs": 45,
    "halves": 40,
    "dishes": 30,
    "unique": 60,
    "noise": 24,
}
"""How many each source gives, besides the labelled sets."""
IMAGES_OF_A_SET = 4
SIZE_SLACK = 0.45
"""In log size. A match of another size is a part or a group, however well it is centred."""


@dataclass
class Trial:
    """One candidate template on one image."""

    source: str
    cues: Cues
    precision: float
    """The share of its sure matches that are whole objects."""


def image_of(data: Path, source: str, number: int) -> Answer:
    """Return an image in which every object is labelled."""
    rng = np.random.default_rng([number, *source.encode(), 1])
    if source == "unique":
        return Answer(scenery(data, rng)[:360, :360], NO_OBJECTS, source)
    if source == "noise":
        grain = rng.poisson(np.exp(rng.uniform(-4, 4)), (220, 260)).astype(float)
        grain = cv2.GaussianBlur(grain, (0, 0), rng.choice([0.1, 0.1, 1, 2, 3, 6]))
        return Answer(
            photographed(128 + (grain - grain.mean()) / grain.std() * 20, rng), NO_OBJECTS, source
        )
    if source == "dishes":
        return dish(rng)
    if source == "halves":
        image, truth = halves(rng, rng, any_ground(data, rng, rng), 1)
        return Answer(photographed(255 * image, rng), truth, source)
    if source == "blobs":
        return designed_task(blobs if number % 3 else rods, rng).answers[0]
    if source != "simulated":
        return task_of(data, source, number).answers[0]
    names = rng.permutation(list(simulate.SHAPES))[: rng.integers(1, 4)].tolist()
    size, counts = np.exp(rng.uniform(3, 4.2)), {name: int(rng.integers(2, 9)) for name in names}
    noise, clutter = rng.choice([2, 6, 6, 30, 90]), int(rng.choice([0, 10, 25]))
    image, truth = simulate.scene(
        counts, size=size, clutter=clutter, noise=noise, seed=number + 1000
    )
    poses = zip(
        truth.kind, size * truth.scale, truth.x + 0.5, truth.y + 0.5, truth.angle, strict=True
    )
    outlines = [simulate.outline(*pose) for pose in poses]
    return Answer(
        image,
        np.array([[*(o.min(0) + o.max(0)) / 2, *np.ptp(o, axis=0)] for o in outlines]),
        source,
    )


def dish(rng: np.random.Generator) -> Answer:
    """Draw a dish with a rim and writing, on which small colonies lie far apart."""
    ground = rng.uniform(40, 200) + rng.normal(0, 25, 3)
    image = np.tile(rng.uniform(0, 255) + rng.normal(0, 8, 3), (640, 640, 1))
    image = image.clip(0, 255).astype(np.uint8)
    cv2.circle(image, (320, 320), 310, ground.tolist(), -1, cv2.LINE_AA)
    for radius in rng.integers(285, 312, 3).tolist():
        cv2.circle(image, (320, 320), radius, (ground + rng.normal(0, 50)).tolist(), 2)
    for at in rng.integers(150, 420, (rng.integers(3), 2)).tolist():
        words = "".join(rng.choice(list("ABCELST0123456789/ -"), 8))
        cv2.putText(image, words, at, 0, rng.uniform(0.5, 1), (ground * 0.4).tolist(), 2)
    size, spread = np.exp(rng.uniform(2.1, 2.9)), rng.uniform(0.05, 0.3)
    places = 270 * np.sqrt(rng.random(rng.integers(10, 90)))
    places = (320 + 320j + places * np.exp(7j * rng.random(len(places)))).view(float).reshape(-1, 2)
    sizes = size * np.exp(rng.normal(0, spread, len(places)))
    discs = [simulate.outline("disc", own, *at) for own, at in zip(sizes, places, strict=True)]
    cover = cv2.GaussianBlur(render(discs, (640, 640)), (0, 0), rng.uniform(0.5, 1.6))
    step = np.exp(rng.uniform(2.5, 5)) * np.sign(150 - ground.mean()) * rng.normal(1, 0.3, 3)
    truth = np.c_[places + 0.5, sizes, sizes]
    return Answer(photographed(image + cover[..., None] * step, rng), truth, "dishes")


def candidates_of(image: Array) -> list[Candidate]:
    """Return the first candidates of an image, and the best two of them relearned."""
    settings = ab.Settings()
    training = TrainingSet([Page(image, "image")], settings, choose_colour(settings, [image]))
    lines, circles = (find_seeds(training, t, None) for t in (figure_lines, inscribed_circles))
    first = sorted(sprouts(training, [], lines, circles), key=lambda one: -worth(training, [], one))
    again = [
        relearned(
            training, one, shares_left(training, [], one), settings.sketch.crops, lines.placed
        )
        for one in first[:2]
    ]
    return [one for one in first + again if one.cues]


def precision_of(one: Candidate, truth: Array) -> float:
    """Return the share of a candidate's sure matches that have an object's place and size."""
    matches = one.found[0].matches
    taken = pair(matches.centres + 0.5, matches.score, truth[:, :2], reach_of(truth[:, 2:]))
    right, sure = matches[taken != UNPAIRED], matches.score**3
    # An upright box is larger than a long object that lies diagonally in it.
    lengths = right.scale * one.template.size, truth[taken[taken != UNPAIRED], 2:].max(1)
    fitting = np.exp(-((np.log(np.divide(*lengths)) / SIZE_SLACK / 1.3) ** 4))
    return float(right.score**3 @ fitting / sure.sum())


def trials_of(data: Path, source: str, number: int, prior: Prior) -> list[Trial]:
    """Return a trial for each candidate of an image."""
    answer = image_of(data, source, number)
    with using(prior), jobs(1):
        candidates = candidates_of(answer.image)
    return [Trial(source, one.cues, precision_of(one, answer.truth)) for one in candidates]
