"""What a person does on the page. Edits are the saved work: all else can be made from them.

A model's version is a digest of edits, so a new field of one that teaches must default to `UNSET`.
"""

from typing import Annotated, Literal, TypeAlias

import msgspec

from activebasis.analysis.audit import Audit
from activebasis.analysis.rules import Rules
from activebasis.api.rules import changed_rules, regions_of
from activebasis.api.summaries import study_of
from activebasis.errors import require
from activebasis.units import PixelSize

Name = Annotated[str, msgspec.Meta(max_length=200, pattern=r"\S")]
Coordinate = Annotated[float, msgspec.Meta(ge=-1e7, le=1e7)]
Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Point = tuple[Coordinate, Coordinate]
Polygon = Annotated[list[Point], msgspec.Meta(min_length=3)]
Place = Box | Annotated[str, msgspec.Meta(pattern=r"\A(dish\Z|circle:|polygon:)")]
"""A region as `--region` takes it, but never a file."""


class _Edit(msgspec.Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    id: Name
    """Chosen by the tab that made it, which shows the edit before the server has it."""


class Learn(_Edit, frozen=True):
    """Learn a first model: from the boxes drawn so far, or else from what recurs."""

    channel: Name = "auto"
    exact: bool | msgspec.UnsetType = msgspec.UNSET


class Load(_Edit, frozen=True):
    """Go on from a saved model."""

    name: str
    version: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]


class Restart(_Edit, frozen=True):
    """Forget the model and all that it was taught."""


class Mark(_Edit, frozen=True):
    """A click or a box, as `Example` takes them. To an exact model it shows a good part."""

    image: str
    point: Point | None = None
    box: Box | None = None
    kind: Name | None = None
    negative: bool = False

    def __post_init__(self) -> None:
        require((self.point is None) != (self.box is None), "a mark is a point or a box")


class Drawn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An object as a person wants it."""

    kind: Name
    box: Box
    outline: Polygon | None = None

    def __post_init__(self) -> None:
        require(min(self.box[2:]) >= 1, "an object must be at least a pixel wide")


class Stack(msgspec.Struct, frozen=True):
    """The slices that were linked when an edit was made, and the least score of their matches."""

    slices: list[str]
    min_score: float | None


class Replace(_Edit, frozen=True):
    """Remove objects that were on screen, and put others in: to move, split or merge them too."""

    image: str
    gone: list[tuple[Coordinate, Coordinate, Annotated[float, msgspec.Meta(gt=0, le=1e7)]]]
    """Each one's x and y, and a distance within which a later result has no other object."""
    new: list[Drawn] = []
    stack: Stack | msgspec.UnsetType = msgspec.UNSET


class Amend(_Edit, frozen=True):
    """Give one of the first boxes another place, or with none take it back."""

    example: Name
    box: Box | None = None


class Check(_Edit, frozen=True):
    """Take the objects that an image shows as all that it has; or, if exact, as good parts."""

    image: str
    boxes: list[Box]
    kinds: list[Name]
    region: Place | None = None
    edges: list[Polygon] | msgspec.UnsetType = msgspec.UNSET
    """The region's rings as they were shown, unless it is a box."""


class Uncheck(_Edit, frozen=True):
    """Let the model find more objects in a checked image."""

    image: str


class Rename(_Edit, frozen=True):
    """Give a kind another name."""

    kind: Name
    name: Name


class Merge(_Edit, frozen=True):
    """Count one kind as another."""

    kind: Name
    into: Name


class Drop(_Edit, frozen=True):
    """Stop counting a kind."""

    kind: Name


class Count(_Edit, frozen=True):
    """Change the model's counting rules."""

    rules: dict[Literal["min_area", "max_area", "border"], float | Name | None]

    def __post_init__(self) -> None:
        changed_rules(Rules(), **self.rules)


class Threshold(_Edit, frozen=True):
    """Count from another least score, or with none from the model's own."""

    score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class Slices(_Edit, frozen=True):
    """Count an object of a z-stack in every slice that shows it, or else once."""

    apart: bool


class Region(_Edit, frozen=True):
    """Count only in a place, or with none everywhere: in one image, or in all without their own."""

    box: Place | None = None
    image: str | None = None
    common: bool = False
    """Whether the image, or with none every image, gives up its own region."""

    def __post_init__(self) -> None:
        if isinstance(self.box, str):
            regions_of(self.box)


class Plan(_Edit, frozen=True):
    """Say how the counts are summed up, as `summary` is told."""

    group: str | None = None
    gates: dict[str, str] = {}
    sheet: str | None = None

    def __post_init__(self) -> None:
        study_of(None if self.sheet else self.group, self.gates, None)


class Survey(_Edit, frozen=True):
    """Begin an audit."""

    audit: Audit
    images: list[str]
    scope: str
    """A digest of the images, regions and rules that its total is of."""


class Tally(_Edit, frozen=True):
    """Give a person's count in one window of an audit."""

    survey: Name
    window: int
    count: Annotated[int, msgspec.Meta(ge=0, le=10**6)]
    points: list[Point] = []


class Scale(_Edit, frozen=True):
    """Set the side of every image's pixels, or with none go back to the files' own."""

    pixel_size: Name | None = None

    def __post_init__(self) -> None:
        if self.pixel_size:
            PixelSize.parse(self.pixel_size)


class Omit(_Edit, frozen=True):
    """Leave an image out of the count, or bring it back."""

    image: str
    back: bool = False


Teaching: TypeAlias = (
    Learn | Load | Restart | Mark | Replace | Check | Uncheck | Rename | Merge | Drop | Count
)
"""The edits that change the model."""
Edit: TypeAlias = (
    Teaching | Amend | Threshold | Slices | Region | Plan | Survey | Tally | Scale | Omit
)


def images_of(edit: Edit) -> set[str]:
    """Return the keys of the images that an edit is on."""
    stack = edit.stack.slices if isinstance(edit, Replace) and edit.stack else ()
    return {getattr(edit, "image", None) or "", *stack} - {""}
