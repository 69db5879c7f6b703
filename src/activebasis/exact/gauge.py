"""A gauge: a distance, a diameter or an angle that is marked on the example, and its tolerance."""

import math
import re
from dataclasses import dataclass
from typing import Self

from activebasis.errors import InputError, require
from activebasis.units import METRES, UNITS, PixelSize

PLACES = {"distance": 4, "diameter": 3, "angle": 4}
"""How many numbers mark each."""
FORMS = "distance:X,Y,X,Y, diameter:X,Y,RADIUS or angle:X,Y,X,Y, then perhaps :LOW..HIGH and a unit"
COLUMN = "gauge_"
"""Before a gauge's name, in its column."""
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_TEXT = re.compile(
    rf"([a-z]+):({_NUMBER}(?:,{_NUMBER})*)(?::(?:({_NUMBER})?\.\.({_NUMBER})?)?([a-z]*))?"
)


@dataclass(frozen=True)
class Gauge:
    """What is measured on each part."""

    name: str
    measure: str
    places: tuple[float, ...]
    """From the top-left corner of the example's box: a point on each edge, or a circle."""
    low: float | None = None
    high: float | None = None
    unit: str = ""
    """Of the reading and its limits. With none, they are pixels or degrees."""

    def __post_init__(self) -> None:
        named = isinstance(self.name, str) and re.fullmatch(r"\w+", self.name)
        require(named, f"a gauge's name is letters, digits and _, not {self.name!r}")
        numbers = [*self.places, self.low or 0, self.high or 0]
        known = len(self.places) == PLACES.get(self.measure) and all(abs(n) < 1e12 for n in numbers)
        require(known, f"the gauge {self.name} must be {FORMS}")
        units = () if self.measure == "angle" else UNITS
        require(self.unit in ("", *units), f"the gauge {self.name} cannot be in {self.unit}")
        require(self.limits[0] <= self.limits[1], f"the gauge {self.name} has its limits reversed")

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        """Read text such as "diameter:38,50,9:1.75..1.85mm"."""
        parts = _TEXT.fullmatch(re.sub("[µμ]", "u", str(text)).replace(" ", "").lower())
        if not parts:
            raise InputError(f"the gauge {name} must be {FORMS}, not {text!r}")
        low, high = (None if end is None else float(end) for end in (parts[3], parts[4]))
        places, unit = tuple(map(float, parts[2].split(","))), (parts[5] or "").removesuffix("px")
        return cls(name, parts[1], places, low, high, unit)

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest reading that pass."""
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def judges(self) -> bool:
        """Whether it has a limit."""
        return self.low is not None or self.high is not None

    def factor(self, pixel: PixelSize | None) -> float:
        """Return what takes a reading in pixels to the unit."""
        if not self.unit:
            return 1.0
        if pixel is None:
            raise InputError(f"the gauge {self.name} is in {self.unit}, so it needs a pixel size")
        return pixel.length * METRES[pixel.unit] / METRES[self.unit]
