"""What lessons add to the head's logit: a small regression on the network's features.

Its inputs are the features, a few cues, and random Fourier features of both (Rahimi and Recht), so
that a lesson acts mostly on what resembles it. Its cost does not grow with the lessons.

A row's lean is the log-likelihood ratio of the user's response, added to its logit to give a soft
target: ±`ANSWERED` for an explicit answer, and small for a candidate that was left uncorrected.
"""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from activebasis.appearance.crops import Crop
from activebasis.appearance.head import Cues, as_matrix
from activebasis.arrays import Array
from activebasis.errors import require, require_within

CUES = (
    *("logit", "size", "stretch", "strokes", "visible", "misfit", "copy", "core misfit"),
    *("edges", "contrast", "core tone", "red", "yellow"),
)
"""The cues that the residual head takes, beside the features."""
WAVES, WIDTH = 127, 1.2
"""The number of random Fourier features, and the width of the Gaussian kernel that they
approximate."""
DEVIATIONS = {"offset": 1.2, "excess": 0.4, "cues": 1.5, "features": 2.0, "waves": 2.5}
"""The prior standard deviation of each group of coefficients, in logits."""
SURE, ANSWERED = 2.5, 12.0
"""The cap on the head's logit as an input; and the lean of an explicit answer. It is finite, so
that one slip among sure copies does not overturn the rest."""
CONVINCED, STEEPNESS = 9.0, 0.6
"""The evidence at which lessons have half their effect, and the logits that a unit of it adds.
Evidence is the gain in log posterior, plus 1 for each answer. A few mistakes near the threshold
happen by chance, and learning from them would turn more verdicts wrong than right."""
MOST_ROWS, MOST_CROPS = 1000, 48
"""The most rows and crops kept, which bounds the file's size and the time of a click."""
HEAVY_TAILED = 2 + len(CUES)
"""So many leading coefficients have a heavy-tailed prior, since one cue may separate two kinds."""
FOLDS = 4
"""The most fits of `left_out`. More images are left out in groups, which bounds the time."""
NEWTON_STEPS, SETTLED = 12, 0.02
"""The most steps of a fit, which ends once none of its logits moves by this much."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A crop that the user has judged, from which its row is recomputed for a new network."""

    crop: Crop
    is_object: bool
    image: str
    """The fingerprint of the image that it is from."""
    surprise: float
    """The absolute error of the head's probability."""


@dataclass(frozen=True, eq=False)
class Lessons:
    """Candidates whose answers are known or presumed, and the residual head fitted to them."""

    score: str
    """The digest of the network and the head that gave the rows."""
    origin: Array
    """The mean of a candidate's cues and features."""
    scale: Array
    """Factors that scale the centred cues and features to inputs of about unit length."""
    inputs: Array
    """(row, input) of float16."""
    facts: Array
    """(row, 4): a number for the image, the head's logit, the lean, and a weight."""
    coefficients: Array
    answers: tuple[Answer, ...] = ()

    def __post_init__(self) -> None:
        count, width = len(self.facts), len(self.origin)
        require_within("the number of lessons' rows", count, 1, 5 * MOST_ROWS)
        require_within("the number of lessons' inputs", width, len(CUES), 1000)
        shapes = [
            *((column, (width,)) for column in (self.origin, self.scale)),
            (self.inputs, (count, width)),
            (self.facts, (count, 4)),
            (self.coefficients, (2 + width + WAVES,)),
        ]
        fits = all(a.shape == shape and np.abs(a, dtype=float).max() < 1e9 for a, shape in shapes)
        named = all(re.fullmatch("[0-9a-f]+", answer.image) for answer in self.answers)
        require(fits and named and self.facts[:, 3].min() > 0, "the lessons' arrays do not agree")

    @classmethod
    def blank(cls, score: str, cues: Cues, features: Array) -> Self:
        """Return lessons with no effect, whose inputs are standardised on some candidates."""
        terms, weights = _terms(cues, features), expit(cues["logit"]) + 0.004
        origin = np.average(terms, 0, weights)
        variance = np.average((terms - origin) ** 2, 0, weights)
        # The cues have a variance of about 1 in all, and so have the features.
        by_cue = 1 / (np.sqrt(variance[: len(CUES)]) + 0.05) / len(CUES) ** 0.5
        by_feature = np.full(features.shape[1], (variance[len(CUES) :].sum() + 1) ** -0.5)
        scale, facts = np.r_[by_cue, by_feature].round(5), np.array([[0, 0, 0, 1e-3]])
        inputs, nothing = np.zeros((1, len(origin)), np.float16), np.zeros(2 + len(origin) + WAVES)
        return cls(score, origin.round(4), scale, inputs, facts, nothing)

    def inputs_of(self, cues: Cues, features: Array) -> Array:
        """Return some candidates as rows."""
        inputs = (_terms(cues, features) - self.origin) * self.scale
        return np.asarray(inputs.clip(-1.5, 1.5), np.float16)

    def shifts(self, inputs: Array, logits: Array) -> Array:
        """Return what the residual head adds to the logits of some rows."""
        return np.asarray(_basis(inputs, logits) @ self.coefficients)

    def with_image(self, inputs: Array, facts: Array) -> Self:
        """Return the lessons, fitted again, with these rows in place of their image's."""
        others = self.facts[:, 0] != facts[0, 0]
        inputs = np.vstack([self.inputs[others], inputs])
        facts = np.vstack([self.facts[others], facts])
        kept, weights = _thinned(facts, facts[:, 1] + self.shifts(inputs, facts[:, 1]))
        inputs, facts = inputs[kept], np.c_[facts[kept, :3], weights].round(4)
        coefficients = fit(_basis(inputs, facts[:, 1]), *facts.T[1:]).round(5)
        return replace(self, inputs=inputs, facts=facts, coefficients=coefficients)

    def left_out(self, images: Array) -> tuple[Array, Array, Array]:
        """Return some images' answers, their weights, and their logits by a fit without them."""
        numbers, logits, leans, weights = self.facts.T
        basis, shifted = _basis(self.inputs, logits), logits.copy()
        for fold in np.array_split(images, min(len(images), FOLDS)):
            out = np.isin(numbers, fold)
            shifted[out] += basis[out] @ fit(basis[~out], *self.facts[~out].T[1:])
        rows = np.isin(numbers, images) & (np.abs(leans) == ANSWERED)
        return leans[rows] > 0, weights[rows], shifted[rows]

    def with_answers(self, image: str, answers: list[Answer]) -> Self:
        """Return the lessons with an image's crops. Those that the head got most wrong are kept."""
        every = [*(answer for answer in self.answers if answer.image != image), *answers]
        return replace(self, answers=tuple(sorted(every, key=lambda a: -a.surprise)[:MOST_CROPS]))


def fit(basis: Array, logits: Array, leans: Array, weights: Array) -> Array:
    """Return the likeliest coefficients, times the probability that the head needs any."""
    coefficients = likeliest(basis, logits, leans, weights)

    def likelihood(own: Array) -> float:
        return float(weights @ (np.logaddexp(0, own + leans) - np.logaddexp(0, own)))

    gain = likelihood(logits + basis @ coefficients) - likelihood(logits)
    evidence = gain - coefficients @ coefficients / 2 + weights @ (np.abs(leans) == ANSWERED)
    return np.asarray(coefficients * expit(STEEPNESS * (evidence - CONVINCED)))


def likeliest(basis: Array, logits: Array, leans: Array, weights: Array) -> Array:
    """Return the coefficients of the greatest posterior, by Newton's method."""
    coefficients = np.zeros(basis.shape[1])
    for _ in range(NEWTON_STEPS):
        shifted = logits + basis @ coefficients
        chance, targets = expit(shifted), expit(shifted + leans)
        curvature = chance * (1 - chance) - targets * (1 - targets)
        # A floor on the curvature keeps a step from overshooting where the head was far off.
        curvature = weights * np.maximum(curvature, np.abs(targets - chance) / 4)
        rooted = basis * np.sqrt(curvature, dtype=np.float32)[:, None]
        stiffness = 1 / (1 + coefficients**2 * (np.arange(len(coefficients)) < HEAVY_TAILED))
        slope = weights * (targets - chance) @ basis - stiffness * coefficients
        hessian = cho_factor(rooted.T @ rooted + np.diag(stiffness), check_finite=False)
        coefficients += (step := cho_solve(hessian, slope))
        if np.abs(basis @ step).max() < SETTLED:
            break
    return coefficients


def _terms(cues: Cues, features: Array) -> Array:
    return np.hstack([as_matrix(cues | {"logit": cues["logit"].clip(max=SURE)}, CUES), features])


def _basis(inputs: Array, logits: Array) -> Array:
    inputs, (directions, phases) = inputs.astype(np.float32), _waves(inputs.shape[1])
    parts = {
        "offset": np.ones((len(inputs), 1), np.float32),
        "excess": np.maximum(logits - SURE, 0).astype(np.float32)[:, None],
        "cues": inputs[:, : len(CUES)],
        "features": inputs[:, len(CUES) :],
        "waves": np.cos(inputs @ directions / WIDTH + phases) * (2 / WAVES) ** 0.5,
    }
    return np.hstack([part * DEVIATIONS[name] for name, part in parts.items()])


@cache
def _waves(width: int) -> tuple[Array, Array]:
    # NumPy promises that this older generator never changes, and saved lessons depend on it.
    rng = np.random.RandomState(0)
    return rng.normal(size=(width, WAVES)).astype("f"), rng.uniform(0, 2 * np.pi, WAVES).astype("f")


def _thinned(facts: Array, logits: Array) -> tuple[Array, Array]:
    """Return an importance sample of the rows, favouring the surprising ones, and its weights."""
    _, _, leans, weights = facts.T
    chances, said = expit(logits), np.minimum(np.abs(leans) + 0.01, 1)
    importance = weights * (np.abs(expit(logits + leans) - chances) + said * (0.1 * chances + 0.02))
    share = np.ones(len(weights))
    if len(weights) > MOST_ROWS:
        falling = np.sort(importance)[::-1]
        levels = np.cumsum(falling[::-1])[::-1][:MOST_ROWS] / np.arange(MOST_ROWS, 0, -1)
        share = np.minimum(importance / levels[np.argmax(falling[:MOST_ROWS] <= levels)], 1)
    kept = np.flatnonzero(np.diff(np.floor(np.r_[0, np.cumsum(share)] + 0.5)))
    return kept, (weights / share)[kept].clip(1e-4)
