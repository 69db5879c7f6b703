"""Every option, grouped by subject. The papers' values are in `presets.py`."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from activebasis.errors import require, require_within


@dataclass(frozen=True)
class StrokeSettings:
    """The Gabor filters, and how their responses are normalised and pooled."""

    scales: tuple[float, ...] = (0.35,)
    """Sizes of the filters; 0.7 is 17 pixels wide. Several give multi-scale templates."""
    frequency: float = 0.45
    """Radians of the wave in a unit of scale. Below 1 the band is wider, for soft edges."""
    orientations: int = 8
    """Filters in half a turn."""
    polarity: float = 0.6
    """Share of its response that a stroke loses when light and dark swap sides."""
    saturation: float = 6.0
    """ξ: the value at which the sigmoid of a response saturates."""
    window: int = 11
    """Side of the square over which energy is normalised, in working pixels."""
    peak_floor: float = 0.0
    """Least normaliser, as a share of the image's largest."""
    contrast_floor: float = 0.05
    """Least normaliser, as the height of an edge in units of the image's range."""
    noise_floor: float = 3.0
    """Least normaliser, in units of the energy of the image's noise."""
    shift: int = 1
    """Working pixels that a stroke may move along its normal."""
    turn: int = 0
    """Orientations that a stroke may turn either way."""
    overlap: float = 0.05
    """ε: strokes that correlate this much exclude each other."""
    background: Literal["unpooled", "pooled"] = "pooled"
    """Which responses of natural images make the reference distribution q."""

    def __post_init__(self) -> None:
        require_within("the number of stroke scales", len(self.scales), 1, 4)
        require_within("strokes.scales", self.scales, 0.2, 3)
        require_within("strokes.frequency", self.frequency, 0.1, 2)
        require_within("strokes.orientations", self.orientations, 4, 36)
        require_within("strokes.polarity", self.polarity, 0, 1)
        require_within("strokes.saturation", self.saturation, 1, 100)
        require_within("strokes.window", self.window, 1, 255)
        require_within("the strokes' floors", (self.peak_floor, self.contrast_floor), 0, 1)
        require_within("strokes.noise_floor", self.noise_floor, 0, 100)
        require_within("strokes.shift", self.shift, 0, 12)
        require_within("strokes.turn", self.turn, 0, 4)
        require_within("strokes.overlap", self.overlap, 0.001, 1)
        require(self.background in ("unpooled", "pooled"), "background must be unpooled or pooled")


@dataclass(frozen=True)
class SketchSettings:
    """How strokes are picked from aligned crops."""

    strokes: int = 36
    """Most strokes in a template."""
    min_gain: float = 0.3
    """γ: least log-likelihood ratio that a stroke must add, on average."""
    max_weight: float = 1.5
    """Cap on λ, so that a few perfect strokes do not outvote the rest."""
    crops: int = 30
    """Most crops that a template is learned from."""
    sampled: bool = False
    """When starting from patches: whether to sample crops across all scores, or take the best."""

    def __post_init__(self) -> None:
        require_within("sketch.strokes", self.strokes, 1, 500)
        require_within("sketch.min_gain", self.min_gain, 0, 100)
        require_within("sketch.max_weight", self.max_weight, 0.1, 4.9)
        require_within("sketch.crops", self.crops, 1, 10_000)


@dataclass(frozen=True)
class SearchSettings:
    """Which poses are tried, and how overlapping matches are settled."""

    rotations: int | None = None
    """Angles scanned in a full turn. None chooses them by the template's radius."""
    angles: tuple[float, float] = (-180.0, 180.0)
    """Range of angles, in degrees."""
    scales: tuple[float, ...] = tuple(2 ** (step / 4) for step in range(-4, 5))
    """Scales scanned while learning."""
    aspects: tuple[float, ...] = (1.0,)
    """Stretches scanned: width over height, relative to the template's."""
    mirror: bool = False
    """Whether mirror images are scanned too."""
    inverted: bool = False
    """Whether copies with light and dark swapped are found too."""
    appearance: bool = True
    """Whether a match must also look like the template in tone and colour."""
    stride: int = 2
    """Working pixels between the positions of the first, coarse scan."""
    levels: int = 2
    """Resolutions filtered in an octave; 0 filters the image anew for every scale."""
    spacing: float = 0.0
    """ρ: least distance between two matches, as a share of the better one's size."""
    explain_away: bool = True
    """Whether a match loses the strokes and the area that better matches have used."""
    edges_once: bool = False
    """Without `explain_away`: whether edges that better matches cover add nothing to a score."""

    def __post_init__(self) -> None:
        require_within("search.rotations", 36 if self.rotations is None else self.rotations, 1, 360)
        require_within("angles", self.angles, -360, 360)
        require(self.angles[0] <= self.angles[1], "angles must go from the least to the greatest")
        require_within("the number of scales", len(self.scales), 1, 64)
        require_within("scales", self.scales, 0.05, 20)
        require_within("the number of aspects", len(self.aspects), 1, 9)
        require_within("search.aspects", self.aspects, 0.25, 4)
        require_within("search.stride", self.stride, 1, 2)
        require_within("search.levels", self.levels, 0, 8)
        require_within("search.spacing", self.spacing, 0, 2)
        require(self.spacing or self.explain_away, "search needs a spacing or explain_away")


@dataclass(frozen=True)
class LearningSettings:
    """How templates start, and how long they are refined."""

    start: Literal["outlines", "patches"] = "outlines"
    """Grow templates one by one from closed outlines, or start all from random patches."""
    iterations: int = 3
    """Rounds of encoding and relearning."""
    restarts: int = 1
    """Starts from random patches, of which the likeliest is kept."""
    window: int | None = None
    """Side of a template in working pixels. None fits it to the object."""
    sizes: tuple[float, ...] = ()
    """Sizes tried from random patches when none is given; the best BIC per pixel wins."""
    prune: bool = True
    """When starting from patches: whether the last round stops at a stroke that gains under γ."""
    min_patches: int = 1
    """A template that encodes fewer patches is dropped."""
    memory: int = 2_000_000_000
    """Bytes of response maps kept between rounds; the rest are computed again."""
    seeds: int = 0
    """Single patches that compete to start each template in turn. 0 starts all at once."""
    centred: bool = False
    """When starting from patches: whether each round centres a template on its strokes."""

    def __post_init__(self) -> None:
        require(self.start in ("outlines", "patches"), "learning.start must be outlines or patches")
        require_within("learning.iterations", self.iterations, 0, 1000)
        require_within("learning.restarts", self.restarts, 1, 1000)
        require_within("learning.seeds", self.seeds, 0, 1000)
        require_within("learning.sizes", self.sizes, 16, 10_000)
        require_within("learning.window", self.window or 16, 16, 400)


@dataclass(frozen=True)
class HierarchySettings:
    """How parts are composed of parts, and objects of those. Flat templates use none of it."""

    enabled: bool = False
    """Whether `learn` makes a hierarchy even without `hierarchy=True`."""
    diagonal: float = 180.0
    """Working pixels along a picture's diagonal; an object of a given size gets half as many."""
    cell: int = 2
    """Working pixels between the positions at which parts are scored."""
    children: int = 2
    """E: how many parts of the layer below make one part."""
    shift: int = 1
    """δx: cells that a part may move each way."""
    turn: int = 0
    """δα: orientations that a part may turn either way."""
    parts: int = 24
    """Most parts in a layer. The greedy rule usually stops well before."""
    layers: int = 6
    """Most layers above the strokes."""
    rivals: int = 4
    """Seeds that compete to become each part and each object."""
    overlap: float = 0.06
    """Share of a part's strokes that may overlap a neighbour's, for each layer that it has."""
    support: float = 0.75
    """Least response that the crops share under a stroke, as a share of the best nearby."""
    loose_strokes: bool = True
    """Whether single strokes fill the gaps that an object's parts leave."""
    as_taken: bool = True
    """Whether learning may also start from the images unaligned: centred and upright."""
    limbs: int = 4
    """Most groups of parts that turn about a hinge on one object."""
    niche: float = 0.04
    """A new part must win this share of the patches that its layer's earlier parts have won."""
    keep_seed: bool = False
    """Whether an object grows from its seed, a part at a time, or is sketched anew each round."""
    vetoes: bool = True
    """Whether to reject parts and objects that may recur by chance. The paper does not."""

    def __post_init__(self) -> None:
        require_within("hierarchy.diagonal", self.diagonal, 60, 500)
        require_within("hierarchy.cell", self.cell, 1, 8)
        require_within("hierarchy.children", self.children, 2, 16)
        require_within("hierarchy.shift and turn", (self.shift, self.turn), 0, 4)
        require_within("hierarchy.parts and rivals", (self.parts, self.rivals), 1, 64)
        require_within("hierarchy.layers", self.layers, 1, 8)
        require_within("hierarchy.overlap and support", (self.overlap, self.support), 0, 1)
        require_within("hierarchy.niche", self.niche, 0, 1)
        require_within("hierarchy.limbs", self.limbs, 0, 8)


@dataclass(frozen=True)
class Settings:
    """The options that `learn` has no argument for. A model keeps those it was learned with."""

    strokes: StrokeSettings = StrokeSettings()
    sketch: SketchSettings = SketchSettings()
    search: SearchSettings = SearchSettings()
    learning: LearningSettings = LearningSettings()
    channel: int | str = "auto"
    """What strokes are drawn from: "gray", "red", "green", "blue", or a channel's number or name.

    "auto" mixes the colours so that the objects stand out, or chooses among other channels.
    """
    hierarchy: HierarchySettings = HierarchySettings()

    def __post_init__(self) -> None:
        object.__setattr__(self, "channel", as_channel(self.channel))


def as_channel(channel: object) -> int | str:
    """Return a channel's number, even if it is given as text, or else its name."""
    text = str(channel).strip()
    if isinstance(channel, str | Integral) and re.fullmatch("[0-9]{1,9}", text):
        return int(text)
    named = isinstance(channel, str) and text and not re.fullmatch("-[0-9]+", text)
    require(named, f"a channel is a name, or a number from 0, not {channel!r}")
    return text
