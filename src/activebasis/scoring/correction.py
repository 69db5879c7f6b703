"""What lessons add to the prior's log-odds: a Gaussian process, 0 where nothing was taught."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.scoring.discriminant import term_scales
from activebasis.scoring.prior import Cues, as_matrix
from activebasis.templates.lessons import Evidence
from activebasis.templates.profile import DESCRIPTOR_LENGTHS

CUES = (
    *("belief", "left", "overlapped", "touched", "district", "size", "stretch", "strokes"),
    *("strokes visible", "strokes one-sided", "correlation", "contrast", "patch to example"),
    *("edges to example", "straightness", "inner texture", "outer texture", "same way"),
    *("contrast on page", "size on page", "core tone on page", "misfit on page", "relatives"),
    *("page discriminant, relative", "rings to page, relative", "edges to page, relative"),
)
"""Those that a correction may depend on, beside the descriptor."""
TERMS, COMPONENTS = DESCRIPTOR_LENGTHS[3], 24
"""A descriptor is padded to so many terms, and reduced to so many principal components."""
VARIANCES = {"offset": 0.5, "image": 0.3, "slope": 0.02, "linear": 0.5, "cues": 1.0, "both": 2.0}
"""Of the correction's parts, in squared log-odds."""
WIDTH = 1.5
"""The squared distance in features over which a lesson's effect falls by a factor of e."""
MOST_ROWS = 700
"""Kept of all lessons, which bounds the file and the time of a click."""
NEWTON_STEPS = 6


def terms_of(descriptors: Array, cues: Cues) -> Array:
    """Return (candidate, term): all that a correction looks at."""
    padded = np.pad(descriptors, ((0, 0), (0, TERMS - descriptors.shape[1])))
    return np.hstack([as_matrix(cues, CUES), padded])


def blank_evidence(terms: Array, log_odds: Array) -> Evidence:
    """Return evidence that corrects nothing, with features that tell some candidates apart."""
    weights = expit(log_odds) + 0.05
    origin = np.average(terms, 0, weights)
    centred = (terms - origin) * np.sqrt(weights / weights.sum())[:, None]
    cues, scales = centred[:, : len(CUES)], term_scales(terms[:, len(CUES) :])
    looks = centred[:, len(CUES) :] * scales
    variances, vectors = np.linalg.eigh(looks.T @ looks)
    axes = np.zeros((len(origin), len(CUES) + COMPONENTS))
    # The cues have a variance of about 1 in all, and so have the components.
    deviations = np.linalg.norm(cues, axis=0) + 0.05
    axes[: len(CUES), : len(CUES)] = np.diag(1 / deviations / len(CUES) ** 0.5)
    total = np.sqrt(variances[-COMPONENTS:].sum() + 0.1)
    axes[len(CUES) :, len(CUES) :] = scales[:, None] * vectors[:, -COMPONENTS:] / total
    row, one = np.zeros((1, 2 + axes.shape[1])), np.ones(1)
    return Evidence(origin.round(4), axes.round(4), row, one / 2, one * 1e-3, one * 0)


def rows_of(evidence: Evidence, terms: Array, log_odds: Array, image: str) -> Array:
    """Return candidates as `Evidence` keeps them. `image` is a fingerprint, or empty."""
    number = np.full(len(terms), 1 + int(image[:6] or "0", 16))
    features = ((terms - evidence.origin) @ evidence.axes).clip(-3, 3)
    rows: Array = np.c_[number, log_odds.clip(-8, 8), features].round(3)
    return rows


def shifts(evidence: Evidence, rows: Array) -> Array:
    """Return what all that was taught adds to the log-odds of some rows."""
    parts = np.array_split(rows, len(rows) // 2000 + 1)
    return np.concatenate(
        [covariance(some, evidence.rows) @ evidence.coefficients for some in parts]
    )


def with_image(evidence: Evidence, rows: Array, targets: Array, weights: Array) -> Evidence:
    """Return evidence in which all that is known of one image replaces what was known of it."""
    others = evidence.rows[:, 0] != rows[0, 0]
    rows = np.vstack([evidence.rows[others], rows])
    targets = np.r_[evidence.targets[others], targets].round(3)
    weights = np.r_[evidence.weights[others], weights]
    errors = np.abs(targets - expit(rows[:, 1] + shifts(evidence, rows)))
    kept, weights = _thinned(weights, errors, rows)
    rows, targets = rows[kept], targets[kept]
    coefficients = _fit(covariance(rows, rows), rows[:, 1], targets, weights).round(5)
    return replace(evidence, rows=rows, targets=targets, weights=weights, coefficients=coefficients)


def covariance(rows: Array, others: Array) -> Array:
    """Return (row, other): how alike their corrections are expected to be."""
    (a, b), split = (rows[:, 2:].astype("f"), others[:, 2:].astype("f")), len(CUES)
    products = [a[:, part] @ b[:, part].T for part in (slice(split), slice(split, None))]

    def closeness(product: Array, part: slice) -> Array:
        distance = (a[:, part] ** 2).sum(1)[:, None] + (b[:, part] ** 2).sum(1) - 2 * product
        return np.asarray(np.exp(-distance / np.float32(2 * WIDTH)))

    cues, looks = closeness(products[0], slice(split)), closeness(products[1], slice(split, None))
    total = VARIANCES["linear"] * (products[0] + products[1]) + VARIANCES["offset"]
    total += cues * (VARIANCES["cues"] * cues + VARIANCES["both"] * looks)
    total += VARIANCES["image"] * (rows[:, :1] == others[:, 0])
    total += VARIANCES["slope"] * np.outer(rows[:, 1], others[:, 1])
    return np.asarray(total)


def _thinned(weights: Array, errors: Array, rows: Array) -> tuple[Array, Array]:
    """Return the rows to keep, mostly the surprising ones, and weights that stand for the rest."""
    importance = weights * (errors + 0.2 * expit(rows[:, 1]) + 0.02)
    chance = np.ones(len(weights))
    if len(weights) > MOST_ROWS:
        falling = np.sort(importance)[::-1]
        levels = np.cumsum(falling[::-1])[::-1][:MOST_ROWS] / np.arange(MOST_ROWS, 0, -1)
        chance = np.minimum(importance / levels[np.argmax(falling[:MOST_ROWS] <= levels)], 1)
    kept = np.flatnonzero(np.diff(np.floor(np.r_[0, np.cumsum(chance)] + 0.5)))
    return kept, (weights / chance)[kept].round(4).clip(1e-4)


def _fit(kernel: Array, prior: Array, targets: Array, weights: Array) -> Array:
    """Return the coefficients of the likeliest correction, by Newton's method."""
    kernel, coefficients = kernel.astype(float), np.zeros(len(targets))
    for _ in range(NEWTON_STEPS):
        shift = kernel @ coefficients
        chance = expit(prior + shift)
        # A floor on the curvature keeps a step from overshooting where the prior was far off.
        root = np.sqrt(
            weights * np.maximum(chance * (1 - chance), np.abs(targets - chance) / 5 + 1e-4)
        )
        pull = root**2 * shift + weights * (targets - chance)
        system = cho_factor(root[:, None] * kernel * root + np.eye(len(root)), check_finite=False)
        coefficients = pull - root * cho_solve(system, root * (kernel @ pull), check_finite=False)
    return coefficients
