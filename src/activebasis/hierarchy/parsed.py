"""What a search with a hierarchy returns: matches, each with its parse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.search.found import Found


@dataclass(frozen=True, repr=False)
class Parse:
    """Where one part of a detection lies, and beneath it, where its own parts do."""

    part: int
    """The number under which the report draws it; 0 is a stroke."""
    layer: int
    x: float
    """Its origin in the input's pixels: its centre or, for a limb, its hinge."""
    y: float
    angle: float
    """Degrees anticlockwise from the pose in which the part is drawn."""
    strength: float
    """From 0 to 1."""
    hinged: bool
    """Whether it is a limb, which turns against its parent."""
    children: tuple["Parse", ...]

    def walk(self) -> Iterator["Parse"]:
        """Yield this part and all beneath it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def __repr__(self) -> str:
        return f"<Parse: part {self.part} at ({self.x:.0f}, {self.y:.0f}), {self.angle:.0f}°>"


@dataclass(frozen=True, eq=False)
class Parsed(Found):
    """Matches, each with its parse."""

    parses: tuple[Parse, ...]

    def __getitem__(self, rows: Array) -> "Parsed":
        plain = super().__getitem__(rows)
        return Parsed(**vars(plain), parses=tuple(self.parses[row] for row in rows))


def parses_of(found: Found) -> tuple[Parse, ...]:
    """Return each match's parse. A flat template is one part, made of strokes alone."""
    if isinstance(found, Parsed):
        return found.parses

    def parse(template: int, pose: list[float], strokes: Array) -> Parse:
        leaves = (Parse(0, 0, x, y, a, s, False, ()) for x, y, a, _, s in strokes.tolist())
        x, y, angle, score = pose
        return Parse(1 + template, 1, x, y, angle, score, False, tuple(leaves))

    matches = found.matches
    poses = np.c_[matches.x, matches.y, matches.angle, matches.score].tolist()
    return tuple(map(parse, matches.template.tolist(), poses, found.strokes))
