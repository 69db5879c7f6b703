"""What a search of one image returns."""

from dataclasses import dataclass

from activebasis.arrays import Array
from activebasis.search.matches import Matches


@dataclass(frozen=True, eq=False)
class Found:
    """Matches, best first and one to an object, with what is measured of each."""

    matches: Matches
    width: Array
    """The object's own sides, in the input's pixels."""
    height: Array
    tilt: Array
    """Degrees anticlockwise from the image's x axis to the side called `width`."""
    at_border: Array
    """Whether the image's border cuts the object."""
    strokes: tuple[Array, ...]
    """For each match, its deformed strokes as rows of x, y, angle, length and strength.

    Angles are degrees anticlockwise from a horizontal bar; strength is from 0 to 1.
    """

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, rows: Array) -> "Found":
        """Return the rows with these numbers."""
        columns = (self.width, self.height, self.tilt, self.at_border)
        width, height, tilt, at_border = (column[rows] for column in columns)
        strokes = tuple(self.strokes[row] for row in rows)
        return Found(self.matches[rows], width, height, tilt, at_border, strokes)
