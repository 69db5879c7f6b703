"""Hong et al.'s dictionary as a method, with the paper's own score."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.hong.encode import encode_image
from activebasis.search.candidates import Candidates
from activebasis.search.found import Found, joined, measure
from activebasis.search.matches import Matches
from activebasis.teaching.teachable import Teachable

STEEPNESS = 20.0
"""Logits for a unit of score, by which lessons move it."""


@dataclass(frozen=True, eq=False)
class Hong(Teachable):
    """Templates that are scored by their strokes alone. Lessons weigh those anew (§5.1)."""

    usual_marks = ("strokes",)

    @property
    def score_name(self) -> str:
        return "strokes"

    def search(self, pixels: Array, floors: Array) -> Found:
        if self.marks:
            return super().search(pixels, floors)
        return measure(*encode_image(pixels, self, floors), self, pixels.shape[:2])

    def propose(self, pixels: Array) -> list[Candidates]:
        matches, strokes = encode_image(pixels, self, self.near_miss * self.thresholds)
        logits = STEEPNESS * (matches.score - self.thresholds[matches.template])
        cues = {"logit": logits, "strokes": matches.score, "size": np.log(matches.scale)}
        table = Candidates(matches, strokes, cues | {"similarity": matches.score}, strokes[..., 4])
        return [table[matches.template == index] for index in range(len(self.templates))]

    def suppressed(self, table: Candidates, marked: Matches) -> Candidates:
        scores = self.thresholds[table.matches.template] + table.logits / STEEPNESS
        return table.scored(scores.clip(0, 1))

    def one_for_each(self, tables: list[Candidates]) -> tuple[Matches, Array]:
        """Return all the matches, as the pursuit has spaced those of all templates already."""
        return joined([(own.matches, own.strokes) for own in tables], self)
