"""The size of a pixel in the world, and areas in its units."""

import re
from dataclasses import dataclass
from typing import Self

from activebasis.errors import InputError, require

METRES = {"pm": 1e-12, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
METRES |= {"in": 0.0254, "ft": 0.3048}
UNITS = tuple(METRES)
POWERS = {"x": 1, "y": 1, "width": 1, "height": 1, "area": 2, "length": 1, "breadth": 1}
POWERS |= {"perimeter": 1, "nearest": 1}
"""The columns that are measured in pixels, and the power of length that each is."""
_NUMBER = r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"


def _plain(text: object) -> str:
    return re.sub("[µμ]", "u", str(text)).strip().lower()


@dataclass(frozen=True)
class PixelSize:
    """The side of a square pixel."""

    length: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a number and a unit, such as "0.65um" or "1e-3 mm"."""
        match = re.fullmatch(rf"{_NUMBER} *([a-z]+)", _plain(text))
        if not match or match[2] not in UNITS:
            raise InputError(
                f"a pixel size is a number with a decimal point and one of {', '.join(UNITS)}, "
                f"such as 0.65um, not {text!r}"
            )
        require(1e-100 < float(match[1]) < 1e100, f"a pixel cannot be {text} wide")
        return cls(float(match[1]), match[2])

    def columns(self) -> dict[str, tuple[str, float]]:
        """Return each column in this unit, with the column in pixels and the factor between."""
        return {
            f"{name}_{self.unit}{power if power > 1 else ''}": (name, self.length**power)
            for name, power in POWERS.items()
        }


@dataclass(frozen=True)
class Area:
    """An area in the square of a unit; or with none, in square pixels."""

    size: float
    unit: str = ""

    @classmethod
    def parse(cls, given: float | str, name: str) -> Self:
        """Read a number, or text such as "20um2". `name` is the argument's."""
        units = rf"(?:px(?:\^?2|²)?|({'|'.join(UNITS)})(?:\^?2|²))?"
        match = re.fullmatch(rf"{_NUMBER} *{units}", _plain(given))
        if not match or float(match[1]) > 1e100:
            forms = "square pixels from 0 up, or a number with a unit such as 20um2"
            raise InputError(f"{name} must be {forms}, not {given!r}")
        return cls(float(match[1]), match[2] or "")

    def pixels(self, pixel: PixelSize | None) -> float:
        """Return it in square pixels."""
        if not self.unit:
            return self.size
        if pixel is None:
            raise InputError(f"an area of {self} needs a pixel size, such as 0.65um")
        return self.size * (METRES[self.unit] / METRES[pixel.unit] / pixel.length) ** 2

    def __str__(self) -> str:
        return f"{self.size:g}{self.unit}2" if self.unit else f"{self.size:g} square pixels"
