"""Matches with all that the fitted score needs to know of them, so that the pixels can go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.scoring.prior import Cues
from activebasis.search.matches import Matches


@dataclass(frozen=True, eq=False)
class Candidates:
    """One template's matches, with a row for each in every array."""

    matches: Matches
    strokes: Array
    """(match, stroke, 5), as in `Found`."""
    cues: Cues
    descriptors: Array
    """(match, term); there are no terms until the matches have been described."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of one or more tables, in order."""
        return cls(
            Matches.join([part.matches for part in parts]),
            np.concatenate([part.strokes for part in parts]),
            {name: np.concatenate([part.cues[name] for part in parts]) for name in parts[0].cues},
            np.concatenate([part.descriptors for part in parts]),
        )

    @property
    def likeness(self) -> Array:
        """How well each fits: its correlation, or as far as tones do not count, its strokes."""
        strokes = self.cues["strokes"]
        return np.asarray(
            strokes + self.cues["trust"] * (self.cues.get("correlation", strokes) - strokes)
        )

    def scored(self, score: Array) -> Self:
        """Return the candidates with other scores."""
        return replace(self, matches=replace(self.matches, score=score))

    def numbered(self, index: int) -> Self:
        """Return the candidates as those of the template with this number."""
        return replace(self, matches=replace(self.matches, template=np.full(len(self), index)))

    def with_strokes(self, count: int) -> Self:
        """Return the candidates with their strokes filled up with zeros to this many."""
        spare = (0, 0), (0, count - self.strokes.shape[1]), (0, 0)
        return replace(self, strokes=np.pad(self.strokes, spare))

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, rows: slice | Array) -> Self:
        cues = {name: values[rows] for name, values in self.cues.items()}
        return type(self)(self.matches[rows], self.strokes[rows], cues, self.descriptors[rows])
