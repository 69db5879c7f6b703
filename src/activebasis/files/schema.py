"""Format 3 of the model file. These names are the file's keys, whatever the code calls things.

Each structure is explained by its namesake among the classes that are used at run time, which
also checks its numbers. The settings are public, so their own classes serve.
"""

from typing import Any

import msgspec

from activebasis.arrays import Array
from activebasis.settings import Settings

Pose = tuple[int, float, float, float, float, float, float, bool, bool]


class Stored(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Sketch(Stored):
    channel: Array
    dy: Array
    dx: Array
    weight: Array
    log_z: Array


class Patch(Stored):
    values: Array
    weights: Array
    spacing: float


class Appearance(Stored):
    patch: Patch
    core: Array
    trust: float
    detail: Patch | None = None


class Typical(Stored):
    correlation: float = 1.0
    strokes: float = 1.0
    size: float = 0.0
    verdict: float = 0.0
    others: float = 0.0
    offset: float = 0.0


class Profile(Stored):
    window: Array
    examples: Array
    mean: Array
    negatives: tuple[Array, ...]
    typical: Typical
    support: float | None
    has_ground: bool


class Crop(Stored):
    codes: Array
    low: float
    high: float
    width: float
    height: float


class Answer(Stored):
    crop: Crop
    is_object: bool
    image: str
    surprise: float


class Lessons(Stored):
    score: str
    origin: Array
    scale: Array
    inputs: Array
    facts: Array
    coefficients: Array
    answers: tuple[Answer, ...]


class Taught(Stored, kw_only=True):
    """What the templates of all methods have."""

    kind: str
    zoom: float
    scales: tuple[float, ...]
    threshold: float
    crops: tuple[Crop, ...] = ()
    lessons: Lessons | None = None
    growth: float = 1.0
    unread: Any = None


class Template(Taught, kw_only=True):
    strokes: Sketch
    width: float
    height: float
    tilt: float = 0.0
    symmetry: int = 1
    confidence: float = 1.0
    history: tuple[Sketch, ...] = ()


class Counted(Template, kw_only=True):
    appearance: Appearance
    profile: Profile


class Pattern(Stored):
    picture: Array
    mask: Array
    centre: tuple[float, float]
    zoom: float
    noise: float
    drawn: bool = False
    good: Array | None = None


class Gauge(Stored):
    name: str
    measure: str
    places: tuple[float, ...]
    low: float | None = None
    high: float | None = None
    unit: str = ""


class Rigid(Template, kw_only=True):
    pattern: Pattern
    negatives: tuple[Pattern, ...] = ()
    limit: float | None = None
    gauges: tuple[Gauge, ...] = ()


class WhitenedTemplate(Stored):
    values: Array
    step: float
    usual: tuple[float, float, float, float] = (0.5, 0.0, 0.0, 0.0)
    shares: tuple[float, float] = (0.8, 0.5)


class Verifier(Stored):
    whitened: WhitenedTemplate = msgspec.field(name="layout")
    usual: float
    strength: float
    weights: tuple[float, ...]
    offset: float
    negatives: tuple[Array, ...] = ()


class Composite(Taught, kw_only=True):
    root: int
    verifier: Verifier


class Part(Stored):
    """Its children are numbers in the table of parts, which starts at 1, as 0 is the stroke."""

    children: tuple[int, ...]
    sketch: Sketch
    shift: int
    swing: tuple[int, int]
    hinged: bool


class Marks(Stored):
    image: str
    objects: tuple[Pose, ...] = ()
    refused: tuple[tuple[int, float, float, float], ...] = ()
    checked: tuple[int, ...] = ()
    clicks: tuple[tuple[float, float], ...] = ()
    outlines: tuple[tuple[float, ...], ...] = ()


class Trial(Stored):
    size: float
    templates: int
    bic: float
    bic_per_pixel: float


class Tones(Stored):
    low: float
    span: float
    noise: float
    dtype: str


class Regions(Stored):
    dish: bool = False
    names: tuple[str, ...] = ()
    polygons: tuple[str, ...] = ()
    mask_shape: tuple[int, int] | None = None
    on_stored_pixels: bool = False


class Rules(Stored):
    min_area: float | str | None = None
    max_area: float | str | None = None
    border: str = "centre"
    region: Regions | None = None


class Method(Stored, kw_only=True, tag_field="method", tag=str.lower):
    settings: Settings
    colour: tuple[float, float, float]
    marks: tuple[Marks, ...] = ()
    examples_seen: tuple[str, ...] = ()
    rules: Rules | None = None


class Counting(Method, kw_only=True):
    templates: tuple[Counted, ...]
    tones: Tones | None = None


class Exact(Method, kw_only=True):
    templates: tuple[Rigid, ...]


class Hong(Method, kw_only=True):
    templates: tuple[Template, ...]
    trials: tuple[Trial, ...] = ()


class Hierarchy(Method, kw_only=True):
    templates: tuple[Composite, ...]
    layers: tuple[tuple[int, ...], ...]
    parts: tuple[Part, ...]


AnyMethod = Counting | Exact | Hong | Hierarchy
