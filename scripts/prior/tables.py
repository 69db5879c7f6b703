"""Learning each task, and recording its candidates with the right answer for each."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import activebasis as ab
from activebasis.arrays import Array
from activebasis.parallel import jobs
from activebasis.scoring.prior import Cues, Prior, using
from activebasis.search.candidates import Candidates
from activebasis.search.found import object_axes
from activebasis.search.propose import Proposer, pursued, scan_peaks
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template
from prior.crowds import crowd_task
from prior.labelled import labelled_task
from prior.photographs import ethz_task, pasted_task, unique_task
from prior.simulated import JOINED, designed_task, simulated_task
from prior.tasks import FIRST_ROUND, Answer, Task

TASKS = {"unique": 320, "simulated": 1200, "joined": 300, "crowds": 300, "pasted": 19, "ethz": 10}
"""How many tasks each source gives, besides the labelled sets."""
TASKS_OF_A_SET = 20
POSES_KEPT = 400


@dataclass
class Table:
    """One template's candidates on one image."""

    source: str
    role: str
    template: Template
    picks: Candidates
    """After explaining away."""
    gaps: Array
    """(pick, 2): the nearest objects, or -1 where none is within reach."""
    objects: int
    poses: Cues
    """A sample of the candidates before explaining away."""
    poses_seen: int
    quality: Array
    """How well each of those lies on an object, from 0 to 1."""


def task_of(data: Path, source: str, number: int) -> Task:
    """Return a task, which is the same on every run."""
    rng = np.random.default_rng([number, *source.encode()])
    makers = {
        "unique": lambda: unique_task(data, rng),
        "simulated": lambda: simulated_task(number, rng),
        "joined": lambda: designed_task(JOINED[number % len(JOINED)], rng),
        "crowds": lambda: crowd_task(data, number, rng),
        "pasted": lambda: pasted_task(data, number, rng),
        "ethz": lambda: ethz_task(data, number, rng),
    }
    return makers.get(source, lambda: labelled_task(data, source, number, rng))()


def tables_of(data: Path, source: str, number: int, prior: Prior) -> list[Table]:
    """Learn a task with a prior, and return a table for each of its answers."""
    task = task_of(data, source, number)
    with using(prior), jobs(1), warnings.catch_warnings(action="ignore"):
        tables = _tables(source, task)
        if task.answers[0].role == "own" and tables and tables[0].template.profile.support:
            # Whether to generalise is decided on the first template, so the prior must know those.
            own = replace(task.answers[0], role="own, first round")
            tables += _tables(source, replace(task, answers=[own], options=FIRST_ROUND))
    return tables


def _tables(source: str, task: Task) -> list[Table]:
    try:
        model = ab.learn(task.images, examples=task.examples, **task.options)
    except ab.InputError:  # A box with no edges in it.
        return []
    first = Dictionary(model.templates[:1], model.settings, model.dictionary.colour)
    tables = [_table(source, first, answer) for answer in task.answers]
    return [table for table in tables if len(table.picks)]


def _table(source: str, dictionary: Dictionary, answer: Answer) -> Table:
    scene = Scene.of(answer.image, dictionary.settings.strokes, dictionary.colour)
    proposer = Proposer(scene, dictionary)
    poses = proposer.measured_from(scan_peaks(scene, dictionary))
    picks = proposer.described(pursued(poses, dictionary))
    picks = Candidates(picks.matches, picks.strokes[:, :0], picks.cues, picks.descriptors)
    gaps = np.c_[_gaps(picks, answer), np.ones((len(picks), 2))]
    nearest = np.argsort(gaps, axis=1)[:, :2]
    nearest[np.take_along_axis(gaps, nearest, 1) >= 1] = -1
    some = np.random.default_rng(0).permutation(len(poses))[:POSES_KEPT]
    quality = _quality(poses, dictionary, answer)
    # A lone object would seldom be in the sample.
    some = np.union1d(some, np.flatnonzero(quality > 0.05)[: POSES_KEPT * (len(answer.truth) < 3)])
    template, objects = dictionary.templates[0], len(answer.truth)
    return Table(
        source,
        answer.role,
        template,
        picks,
        nearest,
        objects,
        poses[some].cues,
        len(poses),
        quality[some],
    )


def _gaps(candidates: Candidates, answer: Answer) -> Array:
    """Return (candidate, object): distances, of which 1 is the most that counts as right."""
    matches, (x, y, width, height) = candidates.matches, answer.truth.T
    gaps = np.hypot(matches.x[:, None] + 0.5 - x, matches.y[:, None] + 0.5 - y)
    return gaps / (answer.reach * np.sqrt(width * height))


def _quality(poses: Candidates, dictionary: Dictionary, answer: Answer) -> Array:
    """Return how near each pose is to an object in place and size, and to its best correlation."""
    if not len(answer.truth) or not len(poses):
        return np.zeros(len(poses))
    gaps = _gaps(poses, answer)
    nearest, gap = gaps.argmin(1), gaps.min(1)
    sides = 2 * np.linalg.norm(object_axes(poses.matches, dictionary), axis=2)
    misfit = (np.log(sides / answer.truth[nearest, 2:]) ** 2).mean(1)
    quality = np.exp(-((gap / 0.8) ** 4) - misfit / 0.6**2)
    alike = poses.likeness.clip(0.01)
    best = np.full(len(answer.truth), 0.01)
    np.maximum.at(best, nearest[quality > 0.3], alike[quality > 0.3])
    return quality * np.minimum(alike / best[nearest], 1) ** 3
