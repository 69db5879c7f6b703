"""A sample sheet: each image's treatment, dilution and other facts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from activebasis.errors import require


class Sample(NamedTuple):
    """One row of a sheet."""

    where: str
    """The file and line, for messages."""
    image: str
    region: str
    """The well or dish that it is about, or "" for all of the image."""
    cells: dict[str, float | str]
    per_colony: float
    """CFU/mL for each colony that is counted, or NaN."""


@dataclass(frozen=True)
class SampleSheet:
    """A row for each image, or for each of its regions."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[Sample, ...]
    has_dilutions: bool

    def joined(self, images: Sequence[str]) -> dict[str, dict[str, Sample]]:
        """Return each image's rows by region. A row may name an image by any suffix of its path."""
        named: dict[str, dict[str, str]] = {}
        for image in images:
            for name in endings(image):
                named.setdefault(name, {})[image] = image
        joined: dict[str, dict[str, Sample]] = {}
        for row in self.rows:
            meant = [*named.get(plain_path(row.image), ())]
            both = f"{row.image} may be {' or '.join(meant[:2])}"
            require(len(meant) < 2, f"{row.where}: {both}; give its folder too")
            for image in meant:
                earlier = joined.setdefault(image, {}).setdefault(row.region.casefold(), row)
                require(earlier is row, f"{row.where}: {row.image} has a row already")
        first = f"its first row has {self.rows[0].image}, and the first image is {images[0]}"
        require(joined, f"{self.name}: it names none of the images; {first}")
        return joined


def plain_path(path: str) -> str:
    """Return a path in lower case and with forward slashes, for comparing."""
    return path.replace("\\", "/").removeprefix("./").strip("/").casefold()


def endings(image: str) -> Iterator[str]:
    """Yield every suffix of an image's absolute path, with its extension and without."""
    parts = plain_path(os.path.abspath(image)).split("/")
    for path in (plain_path(image), *("/".join(parts[first:]) for first in range(len(parts)))):
        yield from (path, os.path.splitext(path)[0])
