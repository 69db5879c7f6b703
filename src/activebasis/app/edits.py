"""What a person does on the page. Edits are the saved work: all else can be made from them."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from activebasis.analysis.rules import Rules
from activebasis.api.rules import changed_rules
from activebasis.errors import require
from activebasis.units import PixelSize

Name = Annotated[str, msgspec.Meta(max_length=200, pattern=r"\S")]
Coordinate = Annotated[float, msgspec.Meta(ge=-1e7, le=1e7)]
Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class _Edit(msgspec.Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    id: Name
    """Chosen by the tab that made it, which shows the edit before the server has it."""


class Learn(_Edit, frozen=True):
    """Learn a first model: from the boxes drawn so far, or else from what recurs."""

    channel: Name = "auto"


class Load(_Edit, frozen=True):
    """Go on from a saved model."""

    name: str
    version: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]


class Restart(_Edit, frozen=True):
    """Forget the model and all that it was taught."""


class Mark(_Edit, frozen=True):
    """A click or a box, as `Example` takes them."""

    image: str
    point: tuple[Coordinate, Coordinate] | None = None
    box: Box | None = None
    kind: Name | None = None
    negative: bool = False

    def __post_init__(self) -> None:
        require((self.point is None) != (self.box is None), "a mark is a point or a box")


class Check(_Edit, frozen=True):
    """Take the objects that an image shows as all that it has, as `Labels` do."""

    image: str
    boxes: list[Box]
    kinds: list[Name]
    region: Box | None = None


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


class Region(_Edit, frozen=True):
    """Count only in a box, or with none everywhere: in one image, or with none in all."""

    box: Box | None = None
    image: str | None = None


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
    Learn | Load | Restart | Mark | Check | Uncheck | Rename | Merge | Drop | Count
)
"""The edits that change the model."""
Edit: TypeAlias = Teaching | Region | Scale | Omit
