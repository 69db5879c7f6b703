"""Placed templates, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import pose_matrices
from activebasis.parallel import cached


@dataclass(frozen=True, eq=False)
class Matches:
    """One row for each placed template. Positions are in the input's pixels."""

    template: Array
    x: Array
    y: Array
    angle: Array
    """Degrees, anticlockwise on screen."""
    scale: Array
    aspect: Array
    """Stretch of the template along its `axis`, over that across it."""
    axis: Array
    """Degrees anticlockwise from the template's own x axis."""
    mirrored: Array
    inverted: Array
    """Whether light and dark are swapped."""
    score: Array
    """From 0 to 1."""
    log_likelihood: Array
    """The log-likelihood ratio of the strokes (Hong et al., 3.2)."""
    marked: Array
    """Whether a person has set it."""

    @classmethod
    def at(
        cls, x: Array | Sequence[float], y: Array | Sequence[float], **columns: Array | float
    ) -> Self:
        """Return matches at some positions; what is not given is template 0 in its own pose."""
        flags = dict.fromkeys(("mirrored", "inverted", "marked"), False)
        plain = {"template": 0, "scale": 1.0, "aspect": 1.0, **flags}
        given = {"x": x, "y": y, **columns}
        defaults = {field.name: plain.get(field.name, 0.0) for field in fields(cls)}
        return cls(*(np.full(len(x), given.get(k, v), type(v)) for k, v in defaults.items()))

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        """Return the rows of several tables, in order."""
        columns = zip(*map(_columns, tables or [cls.at([], [])]), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | Array) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.shape == self.x.shape:
            rows = rows.nonzero()[0]  # Once, and not for each column.
        return type(self)(*[column[rows] for column in _columns(self)])

    def with_rows(self, rows: Array, others: Self) -> Self:
        """Return the matches with some rows replaced."""
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(others))
        return self.join([self, others])[order]

    def moved(self, offset: Array | tuple[float, float]) -> Self:
        """Return the matches centred on another point (x, y) of their template."""
        dx, dy = (self.matrices @ offset).T
        return replace(self, x=self.x + dx, y=self.y + dy)

    @property
    def centres(self) -> Array:
        """(matches, 2): x and y."""
        return np.array([self.x, self.y]).T.copy()

    @cached
    def matrices(self) -> Array:
        """(matches, 2, 2): each takes an offset (x, y) in the template to one in the image."""
        if not self.axis.any():
            return pose_matrices(self.angle, self.scale, self.aspect, self.mirrored)
        turn = self.angle + np.where(self.mirrored, -self.axis, self.axis)
        along = pose_matrices(turn, self.scale, self.aspect, self.mirrored)
        # A row is a complex number, which turns by a product: far quicker than small matrices.
        turned = along.view(complex) * np.exp(-1j * np.radians(self.axis))[:, None, None]
        matrices: Array = turned.view(float)
        return matrices


_columns = attrgetter(*(field.name for field in fields(Matches)))
