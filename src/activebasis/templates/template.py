"""A template, and the dictionary of them that a model holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.maps.layer import pose_matrices
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.appearance import Appearance
from activebasis.templates.lessons import EVERY_KIND, Evidence, Marks
from activebasis.templates.pattern import Pattern
from activebasis.templates.profile import Profile
from activebasis.templates.sketch import Sketch

GRAY = (0.299, 0.587, 0.114)
CONVINCING = 0.7
"""The confidence below which a discovered kind is doubtful."""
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
    profile: Profile | None = None
    """What the fitted score knows of the objects. Without one, the score is that of format 1."""
    evidence: Evidence | None = field(default=None, kw_only=True)
    """What lessons have added to that."""
    pattern: Pattern | None = field(default=None, kw_only=True)
    """The example itself, if the template is exact. It is then searched in place of the strokes."""
    negatives: tuple[Pattern, ...] = field(default=(), kw_only=True)
    """Look-alikes of an exact template, which are searched but not reported."""
    confidence: float = field(default=1.0, kw_only=True)
    """The probability that it matches whole objects, which is 1 unless it was discovered."""

    def __post_init__(self) -> None:
        require_within("a template's zoom", self.zoom, 1e-3, 8)
        require_within("a template's width and height", (self.width, self.height), 1, 1e5)
        require_within("a template's working size", self.size * self.zoom, 4, 1000)
        require_within("the number of scales", len(self.scales), 1, 64)
        require_within("scales", self.scales, 0.05, 20)
        require_within("a threshold", self.threshold, 0, 1)
        require_within("a confidence", self.confidence, 0, 1)
        require_within("a tilt", self.tilt, -180, 180)
        require_within("a symmetry", self.symmetry, 0, 64)
        inside = self.strokes.reach <= 1.5 * self.size * self.zoom + 8
        require(inside, "a stroke lies far outside its template")
        if self.pattern:
            fits = self.pattern.edges.reach <= (self.size + 4) * self.pattern.zoom + 4
            require(fits and not self.profile, "a pattern does not fit its template")
        require(self.pattern or not self.negatives, "only an exact template has negatives")
        if self.profile:
            shape = self.profile.patches.shape[1:]
            same = self.appearance and self.appearance.patch.samples.shape == shape
            require(same, "a template's profile does not fit its appearance")

    @property
    def size(self) -> float:
        """The object's longest side at scale 1, in the input's pixels."""
        return max(self.width, self.height)

    @property
    def equivalent_size(self) -> float:
        """The side of a square as large as the object's box."""
        return math.sqrt(self.width * self.height)

    @property
    def scale_range(self) -> tuple[float, float]:
        """The least and the greatest scale."""
        return min(self.scales), max(self.scales)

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
    marks: tuple[Marks, ...] = field(default=(), kw_only=True)
    """What a person has said of each image that was corrected."""
    examples_seen: tuple[str, ...] = field(default=(), kw_only=True)
    """The fingerprints of the images on which the first examples were shown."""

    def __post_init__(self) -> None:
        require_within("the number of templates", len(self.templates), 0, 5000)
        require_within("a colour's weight", self.colour, -10, 10)
        channels = stroke_layer(self.settings.strokes).channels
        known = all(
            s.channel.max() < channels for t in self.templates for s in (t.strokes, *t.history)
        )
        require(known, "a stroke has an orientation that the filters do not")
        require(len({t.profile is None for t in self.templates}) < 2, "templates differ in score")
        require(len({t.pattern is None for t in self.templates}) < 2, "only some are exact")
        numbers = range(len(self.templates))
        known = all(pose[0] in numbers for marks in self.marks for pose in marks.objects)
        known &= all(r[0] in (EVERY_KIND, *numbers) for marks in self.marks for r in marks.refused)
        require(known, "a mark names a template that is missing")

    def has_seen(self, image: str) -> bool:
        """Return whether a person has shown anything on the image with this fingerprint."""
        return image in self.examples_seen or any(marks.image == image for marks in self.marks)

    def marks_on(self, image: str) -> Marks:
        """Return the marks of the image with this fingerprint, which may be none."""
        return next((marks for marks in self.marks if marks.image == image), None) or Marks(image)

    def with_marks(self, marks: Marks) -> Self:
        """Return the dictionary with these marks in place of any earlier ones on their image."""
        return replace(self, marks=(*(m for m in self.marks if m.image != marks.image), marks))

    def with_templates(self, indexes: Sequence[int]) -> Self:
        """Return the dictionary of only some templates, and their marks."""
        numbers = {index: number for number, index in enumerate(indexes)}
        templates = tuple(self.templates[index] for index in indexes)
        return replace(
            self, templates=templates, marks=tuple(m.renumbered(numbers) for m in self.marks)
        )

    @property
    def fitted(self) -> bool:
        """Whether scores are probabilities."""
        return any(template.profile for template in self.templates)

    @property
    def exact(self) -> bool:
        """Whether the templates are rigid, and matched edge by edge."""
        return any(template.pattern for template in self.templates)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of what is counted, in the order of their first templates."""
        return tuple(dict.fromkeys(template.kind for template in self.templates))

    @property
    def most_strokes(self) -> int:
        """The length of the longest template."""
        return max((len(template.strokes) for template in self.templates), default=0)
