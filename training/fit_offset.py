"""Fit the weights of a kind's offset, on the labelled sets."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.optimize import minimize
from scipy.special import logit

import activebasis as ab
from activebasis.analysis.pairing import UNPAIRED, pair, reach_of
from activebasis.appearance.head import THRESHOLD
from activebasis.arrays import Array
from activebasis.counting.profiles import profile_of
from activebasis.counting.start import lone_start
from activebasis.counting.supervised import ALIKE
from activebasis.counting.survey import OFFSET, Survey, offsets
from activebasis.learning.example import place_examples
from activebasis.learning.training_set import TrainingSet
from training.sets import HELD_OUT, folders, read_sets
from training.tasks import Answer, answer_of, middling

TASKS, WEIGHTS = {True: 30, False: 9}, {True: 4.0, False: 1.0}
"""The tasks and the weight of a set, by whether it is held out: users bring new kinds."""
TRIED, BLUR = np.linspace(-1.5, 1.5, 31), 2.5
"""The offsets at which a task is scored, and the steps over which its scores are smoothed."""
RIDGE = 0.001


@dataclass
class Outcome:
    """A task's `Survey.terms`, and its F1 and count error at each of `TRIED`."""

    source: str
    terms: Array
    trust: float
    f1: Array
    error: Array


def counts(data: Path) -> dict[str, int]:
    return {folder.name: TASKS[folder.name in HELD_OUT] for folder in folders(data)}


def outcomes_of(data: Path, source: str, number: int) -> list[Outcome]:
    """Return the outcome of one or three boxes in a whole picture, if they give one template.

    The head's tasks are windows around objects, which would hide most false matches.
    """
    rng = np.random.default_rng([number, *source.encode()])
    [own] = (one for one in read_sets(data) if one.name == source)
    pictures = [own.pictures[n] for n in rng.permutation(len(own.pictures))[: 1 + own.alike]]
    kind = np.bincount(pictures[0].kinds).argmax()
    answers = [answer_of(picture, kind) for picture in pictures]
    rows = middling(answers[0], rng, 1 if number % 3 else 3)
    examples = [ab.Example(answers[0].image, (*(r[:2] - r[2:] / 2), *r[2:])) for r in rows]
    try:
        with warnings.catch_warnings(action="ignore"):
            model = ab.learn(examples=examples, n_jobs=1)
    except ab.InputError:
        return []
    if len(model.templates) > 1:
        return []
    method, (pages, shown) = model.dictionary, place_examples(examples, [])
    training = TrainingSet(pages, method.settings, method.colour, method.tones)
    start = lone_start(training, shown[0]).joined_by(training, shown[1:], ALIKE)
    terms = Survey.of(training, start.template, start.anchors).terms()
    scores = [_scores(model, answer) for answer in answers if len(answer.truth)]
    return [Outcome(source, *terms, *np.mean(scores, 0))]


def _scores(model: ab.Model, answer: Answer) -> Array:
    found, truth = model.find(answer.image, min_score=0, n_jobs=1), answer.truth
    centres = np.c_[found.x, found.y] + 0.5
    right = pair(centres, found.score, truth[:, :2], reach_of(truth[:, 2:])) != UNPAIRED
    logits = logit(found.score) - profile_of(model.templates[0]).typical.offset
    counted = logits + TRIED[:, None] > logit(THRESHOLD)
    count = counted.sum(1)
    f1 = 2 * (counted & right).sum(1) / (count + len(truth))
    return np.array([f1, np.abs(count / len(truth) - 1).clip(max=1)])


def best_weights(outcomes: list[Outcome]) -> Array:
    """Return the weights that give the greatest F1 less half the count error."""
    sources = [one.source for one in outcomes]
    shares = np.array([WEIGHTS[name in HELD_OUT] / sources.count(name) for name in sources])
    terms, trust = np.array([one.terms for one in outcomes]), [one.trust for one in outcomes]
    merits = gaussian_filter1d([one.f1 - one.error / 2 for one in outcomes], BLUR, mode="nearest")

    def loss(weights: Array) -> float:
        steps = np.interp(offsets(terms, np.array(trust), weights), TRIED, np.arange(len(TRIED)))
        reached = map_coordinates(merits, (np.arange(len(merits)), steps), order=2)
        return RIDGE * weights @ weights - np.average(reached, weights=shares)

    return minimize(loss, np.zeros(terms.shape[1])).x


def fit_offset(outcomes: list[Outcome]) -> None:
    """Write the weights into the package."""
    OFFSET.write_text(json.dumps(best_weights(outcomes).round(2).tolist()) + "\n")
