"""The cues of a match among the others on its page, which adapt a model to each image."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial import KDTree
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.scoring.descriptor import EDGES, HUE, RING_HUE, RING_TEXTURE, RING_TONE, TONE
from activebasis.scoring.discriminant import RIDGE, term_scales
from activebasis.scoring.prior import Cues

REFERENCES = 600
"""Most matches that each is compared with."""
RELATIVES, NEIGHBOURS = 8, 6
"""How many of the most alike are asked, and how many of the nearest."""
ITSELF = 0.004
"""A match with no more misfit than this may be the example, which is no evidence of a class."""
COMPARED = {
    "misfit": 0.15,
    "strokes": 0.03,
    "contrast": 0.08,
    "size": 0.06,
    "stretch": 0.05,
    "core tone": 0.1,
    "ground tone": 0.1,
    "core hue": 0.1,
    "edges to mean": 0.1,
    "view to example": 0.15,
    "discriminant": 0.05,
    "inner texture": 0.1,
    "sideways slope": 0.1,
    "straightness": 0.03,
    "ink lacking": 0.15,
    "ink added around": 0.15,
    "ink step": 0.08,
}
"""Cues that are also taken relative to the page's sure matches, with their least spread."""


class PageContext:
    """One template's matches on a page, best first, with all that does not depend on beliefs."""

    def __init__(self, cues: Cues, descriptors: Array, mean: Array, poses: Array) -> None:
        """`mean` is the model's descriptor; `poses` are rows of x, y, equivalent size and angle."""
        count, tones = len(descriptors), "correlation" in cues
        some = np.linspace(0, 1, min(count, REFERENCES))
        # Every one of the best, and ever fewer of the rest.
        some = np.arange(len(some)) + (some**3 * (count - len(some))).astype(int)
        scales, centre = term_scales(descriptors[some]), descriptors[some].mean(0)
        if not tones:
            scales[: EDGES.start], scales[EDGES.stop :] = 0, 0
        terms = (descriptors - centre) * scales
        gram = terms[some].T @ terms[some] + np.float32(RIDGE) * np.eye(len(scales), dtype="f")
        whiten = solve_triangular(cholesky(gram), np.eye(len(gram), dtype="f"), check_finite=False)
        self.white = terms @ whiten
        self.leverage = np.zeros(count)
        self.leverage[some] = (self.white[some] ** 2).sum(1) + 1 / (len(some) + 1)
        own = ((mean[: len(scales)] - centre) * scales).astype(np.float32) @ whiten

        self.references, self.cues = some, cues
        colours = np.r_[RING_TONE, RING_TEXTURE, RING_HUE]
        cells = np.r_[TONE, HUE]
        colours, cells = (block[block < len(scales)] for block in (colours, cells))
        self.blocks = {"edges": descriptors[:, EDGES]}
        self.relatives = {"relatives": _relatives(terms, some)}
        self.rings = terms[:, colours] if tones else None
        if tones:
            self.blocks["view"] = descriptors[:, cells]
            self.relatives["ring relatives"] = _relatives(terms[:, colours], some)
        self.size, self.turn = poses[:, 2], np.exp(1j * np.radians(poses[:, 3]))
        gaps, near = KDTree(poses[:, :2]).query(poses[:, :2], np.arange(2, 3 * NEIGHBOURS + 2))
        self.near = np.minimum(near, count - 1)
        self.gaps = np.minimum(2 * gaps / (self.size[:, None] + self.size[self.near]), 100)

        nearest = self.relatives["relatives"][1][:, 0]
        # Where the example has near copies besides itself, its class is rigid.
        copies, detail = np.sort(cues["copy"]), np.sort(cues.get("detail", np.zeros(count)))
        itself = int(copies[0] < np.log(ITSELF) and count > 1)
        self.fixed = {
            "strokes to typical": np.log(
                (cues["strokes"] + 0.05) / (cues["typical strokes"] + 0.05)
            ),
            "nearest copy": np.full(count, copies[itself]),
            "finest copy": np.full(count, detail[-1 - itself]),
            "behind the copies": np.maximum(cues["copy"] - copies[itself : itself + 2].mean(), 0),
            "whitened": self.white @ own / (own @ own + 1e-9),
            "whitened cosine": self.white @ own / (_norms(self.white) * _norms(own[None])),
            "matches": np.full(count, np.log(len(some))),
            "nearest relative": np.log(nearest + 0.01),
            "nearer than model": np.log(nearest + 0.01)
            - np.log(_norms(terms - (mean[: len(scales)] - centre) * scales) ** 2 + 0.01),
        }

    def given(self, log_odds: Array) -> Cues:
        """Return all the cues, for some beliefs. No match is compared with itself."""
        belief = expit(log_odds)
        sure = belief**2
        weight = sure.sum() - sure + 1e-6
        return {
            **self.cues,
            **self.fixed,
            **_standing(log_odds, belief),
            **self._against_sure(sure, weight),
            **self._from_relatives(belief),
            **self._from_neighbours(belief),
        }

    def alone(self) -> Cues:
        """Return the cues that need no beliefs."""
        cues = self.cues | self.fixed | {"own fit": self.cues["fit"].clip(-6, 6)}
        for name, values in (
            ("view", -cues["copy"]),
            ("fine detail", cues.get("detail", 0 * cues["copy"])),
        ):
            best, second = np.sort(np.r_[values, 0, 0])[:-3:-1]
            cues[f"lead in {name}"] = values - np.where(values < best, best, second)
        return cues

    def summary(self, log_odds: Array) -> Cues:
        """Return one row of cues for the page, from its best matches but the example itself."""
        cues, order = self.alone(), np.argsort(-log_odds, kind="stable")
        itself = cues["copy"].argmin() if cues["copy"].min() < np.log(ITSELF) else -1
        order = order[order != itself] if len(order) > 1 else order
        belief, cues = expit(log_odds[order]), cues | {"belief": log_odds.clip(-6, 6)}
        row = {
            "expected": np.log(belief.sum() + 0.1),
            "sure": np.log(belief @ belief + 0.05),
            "shows the example": itself >= 0,
            "alone": len(log_odds) == 1,
        }
        for name, values in cues.items():
            row[f"{name} of the best"] = values[order[0]]
            row[f"{name} of the next"] = values[order[len(order) > 1 : 7]].mean()
        return {name: np.array([value], np.float32) for name, value in row.items()}

    def _against_sure(self, sure: Array, weight: Array) -> Cues:
        """Compare each match with the weighted mean of the others."""

        def others(values: Array) -> Array:
            mean: Array = (sure @ values - sure[:, None] * values) / weight[:, None]
            return mean

        names = [name for name in COMPARED if name in self.cues]
        values = np.array([self.cues[name] for name in names], float).T
        mean = others(values)
        variance = np.maximum(others(values**2) - mean**2, 0)
        floors = np.array([COMPARED[name] for name in names])
        spread = np.sqrt(variance + floors**2 * (1 + 8 / (weight[:, None] + 0.5)))
        cues = {
            f"{name} on page": column
            for name, column in zip(names, np.arcsinh((values - mean) / spread).T, strict=True)
        }
        for column, name in enumerate(names[:4]):
            cues[f"{name} of page"] = mean[:, column]
            cues[f"{name} spread"] = np.log(spread[:, column])
        for name, block in self.blocks.items():
            total = sure.astype(np.float32) @ block
            product = block @ total
            norm = np.sqrt(np.maximum(total @ total - 2 * sure * product + sure**2, 0)) + 1e-3
            misfit = np.log(np.maximum(1 - (product - sure) / norm, 0) + 0.002)
            cues[f"{name} to page"] = misfit
            cues[f"{name} to page, relative"] = misfit - others(misfit[:, None])[:, 0]
        if self.rings is not None:
            centred = self.rings - others(self.rings)
            spread = (centred.T * sure) @ centred + 0.5 * np.eye(centred.shape[1])
            spread = spread / (sure.sum() + 1) + 0.002 * np.eye(len(spread))
            distance = np.log(((centred @ np.linalg.inv(spread)) * centred).mean(1) + 0.01)
            cues["rings to page"] = distance
            cues["rings to page, relative"] = distance - others(distance[:, None])[:, 0]
        turns = np.c_[self.turn, self.turn**2]
        shared = others(turns) * (weight / (weight + 2))[:, None]
        cues["same way"], cues["parallel"] = (shared * turns.conj()).real.T
        cues["page's one way"] = np.abs(shared[:, 0])
        return cues

    def _from_relatives(self, belief: Array) -> Cues:
        """Predict each match's belief from those of the matches that look like it."""
        some = self.references
        level = belief[some].mean()
        weights = (belief[some] - level).astype(np.float32) @ self.white[some]
        left_out = (level + self.white @ weights - self.leverage * belief) / (1.01 - self.leverage)
        usual = belief**2 @ left_out / (belief @ belief + 1e-6)
        cues = {"page discriminant": left_out, "page discriminant, relative": left_out - usual}
        for name, (rows, distances) in self.relatives.items():
            closeness = (distances[:, :1] + 0.01) ** 2 / (distances + 0.01) ** 2
            cues[name] = (belief[rows] * closeness).sum(1) / closeness.sum(1)
            cues[f"best of {name}"] = (belief[rows] * closeness).max(1)
        return cues

    def _from_neighbours(self, belief: Array) -> Cues:
        """Say how a match lies among the believed ones."""
        around = belief[self.near] * (self.gaps < 100)
        closest = around[:, :NEIGHBOURS]
        sizes = np.log(self.size[:, None] / self.size[self.near])
        turns = (self.turn[:, None] * self.turn[self.near].conj()).real
        total = around.sum(1) + 0.5
        return {
            "neighbours": closest.mean(1),
            "district": around.mean(1),
            "overlapped": (around * np.clip(1.1 - self.gaps, 0, 1)).sum(1),
            "touched": (around * np.exp(-((self.gaps / 1.5) ** 2))).sum(1),
            "size among neighbours": (around * sizes).sum(1) / total,
            "parallel to neighbours": (around * (2 * turns**2 - 1)).sum(1) / total,
        }


def _standing(log_odds: Array, belief: Array) -> Cues:
    """Say where each match stands among the page's beliefs."""
    order = np.argsort(-log_odds, kind="stable")
    falling, rank = np.r_[log_odds[order], np.full(9, -8.0)].clip(-8, 8), np.argsort(order)
    expected = belief.sum()

    def between(low: float, high: float) -> Array:
        """Return the log of how many have log-odds in a range around each, for each expected."""
        ends = np.searchsorted(log_odds[order][::-1], [log_odds + low, log_odds + high])
        share: Array = np.log((ends[1] - ends[0] + 1) / (expected + 1))
        return share

    return {
        "belief": log_odds.clip(-8, 8),
        "others expected": np.log1p(np.minimum(expected - belief, 200)),
        "best other": np.where(rank, falling[0], falling[1]),
        "next best": np.full(len(rank), falling[1:8].mean()),
        "certainty": np.full(len(rank), belief @ belief / (expected + 0.1)),
        "rank": np.log((rank + 1) / (expected + 1)),
        "just above": between(0, 1),
        "just below": between(-1, 0),
        "well below": between(-2.5, -1),
    }


def _relatives(terms: Array, references: Array) -> tuple[Array, Array]:
    """Return (match, relative): the references most like each, and their squared distances."""
    squares = (terms**2).sum(1)
    distances = terms @ (-2 * terms[references]).T
    distances += squares[references]
    distances[references, np.arange(len(references))] = 1e3
    rows, count = np.arange(len(terms)), min(RELATIVES, len(references))
    columns, nearest = (
        np.empty((len(terms), count), int),
        np.empty((len(terms), count), squares.dtype),
    )
    for rank in range(count):  # For so few, this is quicker than `argpartition`.
        columns[:, rank] = column = distances.argmin(1)
        nearest[:, rank], distances[rows, column] = distances[rows, column] + squares, np.inf
    return references[columns], np.maximum(nearest, 0)


def _norms(rows: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-9)
    return norms
