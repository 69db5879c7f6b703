"""Matches with their cues and features, so that they can be scored again without the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from activebasis.appearance.head import Cues
from activebasis.arrays import Array
from activebasis.search.matches import Matches


@dataclass(frozen=True, eq=False)
class Candidates:
    """One template's matches, with a row for each in every array."""

    matches: Matches
    strokes: Array
    """(match, stroke, 5), as in `Found`."""
    cues: Cues
    """The head's inputs, and also: "logit", before any lesson; "shift", which lessons add to it;
    and "similarity" to the template, which decides between templates that match one object."""
    features: Array
    """(match, feature): further inputs of the residual head."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of one or more tables, in order."""
        return cls(
            Matches.join([part.matches for part in parts]),
            np.concatenate([part.strokes for part in parts]),
            {name: np.concatenate([part.cues[name] for part in parts]) for name in parts[0].cues},
            np.concatenate([part.features for part in parts]),
        )

    @property
    def logits(self) -> Array:
        """The logit that each is an object."""
        return np.asarray(self.cues["logit"] + self.cues.get("shift", 0), float)

    def with_cues(self, **cues: Array) -> Self:
        """Return the candidates with further cues, or other values of some."""
        return replace(self, cues=self.cues | cues)

    def scored(self, score: Array) -> Self:
        """Return the candidates with other scores."""
        return replace(self, matches=replace(self.matches, score=score))

    def numbered(self, index: int, strokes: int) -> Self:
        """Return the candidates with a template's index, padded or cut to a number of strokes."""
        matches = replace(self.matches, template=np.full(len(self), index))
        spare = (0, 0), (0, max(strokes - self.strokes.shape[1], 0)), (0, 0)
        return replace(self, matches=matches, strokes=np.pad(self.strokes[:, :strokes], spare))

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, rows: slice | Array) -> Self:
        cues = {name: values[rows] for name, values in self.cues.items()}
        return type(self)(self.matches[rows], self.strokes[rows], cues, self.features[rows])
