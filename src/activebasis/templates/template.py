"""A template, and the dictionary of them that a model holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from activebasis.analysis.rules import Rules
from activebasis.appearance.crops import Crop
from activebasis.appearance.residual import Lessons
from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.maps.layer import pose_matrices
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import GRAY, Scene
from activebasis.strokes.tones import Tones
from activebasis.templates.marks import EVERY_KIND, Marks
from activebasis.templates.patch import Appearance
from activebasis.templates.profile import Profile
from activebasis.templates.sketch import Sketch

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
    profile: Profile | None = field(default=None, kw_only=True)
    crops: tuple[Crop, ...] = field(default=(), kw_only=True)
    """The example crops that the network compares an image with."""
    lessons: Lessons | None = field(default=None, kw_only=True)
    growth: float = field(default=1.0, kw_only=True)
    """The size of the user's drawn outlines over that of the traced ones."""
    unread: Any = field(default=None, kw_only=True)
    """Format 2's lessons. They hold no pixels to refit from, so they are only saved again."""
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
        require_within("a growth", self.growth, 0.25, 4)
        require_within("a tilt", self.tilt, -180, 180)
        require_within("a symmetry", self.symmetry, 0, 64)
        inside = self.strokes.reach <= 1.5 * self.size * self.zoom + 8
        require(inside, "a stroke lies far outside its template")
        require_within("the number of crops", len(self.crops), 0, 64)
        if self.profile:
            same = self.appearance and len(self.appearance.patch.values) == len(self.profile.mean)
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
    def usual_scale(self) -> float:
        """The median scale of the objects that it was learned from."""
        return math.exp(self.profile.typical.size) if self.profile else 1.0

    @property
    def scale_range(self) -> tuple[float, float]:
        """The least and the greatest scale."""
        return min(self.scales), max(self.scales)

    @property
    def size_range(self) -> tuple[float, float]:
        """The least and the greatest equivalent size, in the input's pixels."""
        return min(self.scales) * self.equivalent_size, max(self.scales) * self.equivalent_size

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
    """The marks of each image that was corrected."""
    examples_seen: tuple[str, ...] = field(default=(), kw_only=True)
    """The fingerprints of the images on which the first examples were shown."""
    tones: Tones | None = field(default=None, kw_only=True)
    """The training images' range of tones. Without it, each image is scaled by its own."""
    rules: Rules = field(default=Rules(), kw_only=True)
    """Which of the objects that are found count."""

    def __post_init__(self) -> None:
        require_within("the number of templates", len(self.templates), 0, 5000)
        require_within("a colour's weight", self.colour, -10, 10)
        channels = stroke_layer(self.settings.strokes).channels
        known = all(
            s.channel.max() < channels for t in self.templates for s in (t.strokes, *t.history)
        )
        require(known, "a stroke has an orientation that the filters do not")
        numbers = range(len(self.templates))
        known = all(pose[0] in numbers for marks in self.marks for pose in marks.objects)
        known &= all(r[0] in (EVERY_KIND, *numbers) for marks in self.marks for r in marks.refused)
        require(known, "a mark names a template that is missing")

    def has_seen(self, image: str) -> bool:
        """Return whether the image with this fingerprint has an example or a mark."""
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

    def scene(self, pixels: Array) -> Scene:
        """Return an image's scene, in the dictionary's colour and tones."""
        return Scene.of(pixels, self.settings.strokes, self.colour, self.tones)

    @property
    def thresholds(self) -> Array:
        """The least score of each template's objects."""
        return np.array([template.threshold for template in self.templates])

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of what is counted, in the order of their first templates."""
        return tuple(dict.fromkeys(template.kind for template in self.templates))

    @property
    def most_strokes(self) -> int:
        """The length of the longest template."""
        return max((len(template.strokes) for template in self.templates), default=0)
