"""A template, and the dictionary of them that a model holds."""

import math
from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.maps.layer import pose_matrices
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.appearance import Appearance
from activebasis.templates.sketch import Sketch

GRAY = (0.299, 0.587, 0.114)
ROUND = 0
"""The symmetry of a template that looks the same at every angle."""


@dataclass(frozen=True, eq=False)
class Template:
    """A shape as strokes around its centre, and what else is known of the object."""

    strokes: Sketch
    zoom: float
    """Working pixels, in which the strokes are placed, to one pixel of the input."""
    width: float
    """The object's own sides at scale 1, in the input's pixels."""
    height: float
    scales: tuple[float, ...]
    """The scales that are scanned."""
    threshold: float = 0.0
    """The least score that counts as a detection."""
    kind: str = "shape-0"
    tilt: float = 0.0
    """Degrees anticlockwise from the x axis to the side called `width`, at angle 0."""
    symmetry: int = 1
    """How many times the object repeats in a full turn, or `ROUND`."""
    appearance: Appearance | None = None
    history: tuple[Sketch, ...] = ()
    """The strokes before each round of learning from random patches."""

    def __post_init__(self) -> None:
        require_within("a template's zoom", self.zoom, 1e-3, 8)
        require_within("a template's width and height", (self.width, self.height), 1, 1e5)
        require_within("a template's working size", self.size * self.zoom, 4, 1000)
        require_within("the number of scales", len(self.scales), 1, 64)
        require_within("scales", self.scales, 0.05, 20)
        require_within("a threshold", self.threshold, 0, 1)
        require_within("a tilt", self.tilt, -180, 180)
        require_within("a symmetry", self.symmetry, 0, 64)
        inside = self.strokes.reach <= 1.5 * self.size * self.zoom + 8
        require(inside, "a stroke lies far outside its template")

    @property
    def size(self) -> float:
        """The object's longest side at scale 1, in the input's pixels."""
        return max(self.width, self.height)

    @property
    def equivalent_size(self) -> float:
        """The side of a square as large as the object's box."""
        return math.sqrt(self.width * self.height)

    def beyond(self, points: Array) -> Array:
        """Return how far points (x, y) lie outside the object's ellipse, in mean radii."""
        radii = np.array([self.width, self.height]) / 2
        unit = points @ pose_matrices(self.tilt)[0] / radii + 1e-9
        level = np.linalg.norm(unit, axis=1)
        distance: Array = (level - 1) * level / np.linalg.norm(unit / radii, axis=1)
        return distance / (self.equivalent_size / 2)


@dataclass(frozen=True)
class Trial:
    """A dictionary that was tried, with its adjusted BIC (Hong et al., 3.8)."""

    size: float
    templates: int
    bic: float
    bic_per_pixel: float


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Templates and everything else that a search with them needs. It may be empty."""

    templates: tuple[Template, ...]
    settings: Settings
    colour: tuple[float, float, float] = GRAY
    """Weights of red, green and blue in the one plane that strokes are drawn from."""
    trials: tuple[Trial, ...] = ()
    """The dictionaries among which the adjusted BIC chose this one, if it did."""

    def __post_init__(self) -> None:
        require_within("the number of templates", len(self.templates), 0, 5000)
        require_within("a colour's weight", self.colour, -10, 10)
        channels = stroke_layer(self.settings.strokes).channels
        known = all(
            s.channel.max() < channels for t in self.templates for s in (t.strokes, *t.history)
        )
        require(known, "a stroke has an orientation that the filters do not")

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of what is counted, in the order of their first templates."""
        return tuple(dict.fromkeys(template.kind for template in self.templates))

    @property
    def most_strokes(self) -> int:
        """The length of the longest template."""
        return max((len(template.strokes) for template in self.templates), default=0)
