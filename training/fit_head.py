"""Fit the head on the candidates of many tasks, each learned and searched as a user would."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

import activebasis as ab
from activebasis.analysis.pairing import UNPAIRED, pair, reach_of
from activebasis.appearance.head import HEAD, Perceptron, as_matrix
from activebasis.arrays import Array
from activebasis.counting.detect import judged, suppressed
from activebasis.parallel import jobs
from activebasis.search.candidates import Candidates
from activebasis.search.found import upright_boxes
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary
from training.perceptrons import fit_perceptron, write_perceptron
from training.sets import HELD_OUT, folders
from training.tasks import task

OF_NETWORK = ("network", "peak", "heat", "verdict", "tones")
"""The network's outputs, and whether it and the tones were used at all."""
OF_MATCH = (
    *("strokes", "visible", "size", "stretch", "left", "misfit", "copy"),
    *("core misfit", "edges", "contrast", "outshone", "crowding", "core tone", "core hue"),
)
OF_TEMPLATE = (
    *("support", "typical verdict", "others", "has ground", "roughness", "trust"),
    *("typical misfit", "typical strokes"),
)
OF_EXAMPLE = ("middle tones", "texture")
CUES = (*OF_NETWORK, *OF_MATCH, *OF_TEMPLATE, *OF_EXAMPLE)
TASKS = {
    "drawn": 450,
    "grainy": 200,
    "shapes": 600,
    "designs": 1000,
    "unique": 500,
    "aligned": 100,
    "mirrored": 80,
    "cropped": 650,
}
OF_A_SET = 20
"""Tasks of each labelled set."""
SHARES = {
    "new": 18,
    "met": 28,
    "drawn": 8,
    "grainy": 2,
    "shapes": 30,
    "designs": 22,
    "unique": 14,
    "aligned": 4,
    "mirrored": 3,
    "cropped": 10,
}
"""Of the loss, in proportion."""
STEADY = (*OF_NETWORK, *OF_EXAMPLE, "left", "support", "others")
JITTER = (0.3, 0.05)
"""Of the other cues: in the labelled sets, which could be learned by heart, and elsewhere."""
PHOTOGRAPHS, TRUSTED = ("new", "met"), 0.8
"""Where the head cannot improve on the network, and how far its verdict stands in for labels."""


@dataclass
class Table:
    """One template's candidates in one image, before suppression."""

    source: str
    way: str
    """How it was learned: "whole", its "first" round, or without the network: "masked"."""
    dictionary: Dictionary
    candidates: Candidates
    truth: Array
    either: Array

    @property
    def group(self) -> str:
        return self.source if self.source in TASKS else "new" if self.source in HELD_OUT else "met"


def counts(data: Path) -> dict[str, int]:
    return {folder.name: OF_A_SET for folder in folders(data)} | TASKS


def tables_of(data: Path, source: str, number: int) -> list[Table]:
    """Return the tables of one task's model, and of a state that learning passes through."""
    own = task(data, source, number)
    settings = own.options.get("settings", ab.Settings())
    first = replace(settings, learning=ab.LearningSettings(iterations=0))

    def learned(**options: object) -> Dictionary:
        return ab.learn(
            own.images, examples=own.examples, **own.options | options, n_jobs=1
        ).dictionary

    try:
        with warnings.catch_warnings(action="ignore"):
            models = {"whole": learned()}
            if number % 2 and source != "aligned":
                models["first"] = learned(settings=first)
    except ab.InputError:
        return []
    if number % 3 != 1:
        model = models.get("first", models["whole"])
        models["masked"] = replace(
            model, templates=tuple(replace(t, crops=()) for t in model.templates)
        )
    tables = []
    for way, model in models.items():
        model = model.with_templates([0])
        bare = Dictionary(
            (replace(model.templates[0], crops=(), profile=None, appearance=None),), model.settings
        )
        for answer in own.answers[
            : None if way == "whole" else 1 + (source not in HELD_OUT and number % 4 == 0)
        ]:
            with jobs(1):
                [found] = model.propose(answer.image)
            found = replace(found, features=found.features[:, :0].copy())
            tables.append(Table(source, way, bare, found, answer.truth, answer.either))
    return tables


def answered(table: Table) -> tuple[Candidates, Array]:
    """Return what today's head leaves of a table, and whether each is an object's best match."""
    dictionary, truth = table.dictionary, table.truth
    found = suppressed(
        judged(table.candidates, dictionary.templates[0]), dictionary, Matches.join([])
    )
    centres, scores = found.matches.centres + 0.5, found.logits
    taken = pair(centres, scores, truth[:, :2], reach_of(truth[:, 2:]))
    right = taken != UNPAIRED
    # A match of a far other size is a part or a group, however well it is centred.
    sizes = upright_boxes(found.matches[right], dictionary).prod(1), truth[taken[right], 2:].prod(1)
    right[right] = np.abs(np.log(np.divide(*sizes))) < 2 * np.log(2.6)
    either = pair(centres, scores, table.either[:, :2], reach_of(table.either[:, 2:])) != UNPAIRED
    return found[right | ~either], right[right | ~either]


def fit_to(tables: list[Table], answers: list[tuple[Candidates, Array]]) -> Perceptron:
    """Return the head of some tables. Images count alike, however much is found in them."""
    sizes = np.array(
        [
            len(t.truth) + found.matches.score.sum() + 6
            for t, (found, _) in zip(tables, answers, strict=True)
        ]
    )
    each = np.array([1 if t.way == "whole" else 0.7 for t in tables]) / sizes
    groups, objects = np.array([t.group for t in tables]), each * sizes
    for group, share in SHARES.items():
        each[groups == group] *= share / (objects[groups == group].sum() + 1e-9)
    rows = np.vstack([as_matrix(found.cues, CUES) for found, _ in answers])
    weights = np.repeat(each, [len(right) for _, right in answers])
    real = np.repeat(np.isin(groups, ("new", "met")), [len(right) for _, right in answers])
    jitter = (
        np.array(
            [0.0 if cue in STEADY else 2.0 if cue in OF_TEMPLATE else 1.0 for cue in CUES], "f"
        )
        * np.where(real, *JITTER)[:, None]
    )
    targets = np.concatenate(
        [_targets(t, *answer) for t, answer in zip(tables, answers, strict=True)]
    )
    return fit_perceptron(
        CUES,
        rows,
        targets,
        weights,
        hidden=(48, 24),
        members=6,
        steps=14000,
        jitter=jitter,
        decay=0.015,
    )


def _targets(table: Table, found: Candidates, right: Array) -> Array:
    """Return the answers; in photographs, mixed with what the network says of its own peaks."""
    if not (table.group in PHOTOGRAPHS and "verdict" in found.cues and len(table.truth)):
        return right
    own = expit(found.cues["verdict"] - 0.2 + 2 * np.log(found.cues["left"]))
    return np.asarray(right + TRUSTED * found.cues["peak"] * (own - right))


def fit_head(tables: list[Table]) -> None:
    """Write the head into the package. The one that is there says which candidates are left."""
    write_perceptron(fit_to(tables, list(map(answered, tables))), HEAD)
