"""The size of a pixel in the world."""

import re
from dataclasses import dataclass
from typing import Self

from activebasis.errors import InputError, require

UNITS = ("pm", "nm", "um", "mm", "cm", "m", "km", "in", "ft")
POWERS = {"x": 1, "y": 1, "width": 1, "height": 1, "area": 2, "length": 1, "breadth": 1}
POWERS |= {"perimeter": 1}
"""The columns that are measured in pixels, and the power of length that each is."""


@dataclass(frozen=True)
class PixelSize:
    """The side of a square pixel."""

    length: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a number and a unit, such as "0.65um" or "1e-3 mm"."""
        plain = re.sub("[µμ]", "u", str(text)).strip().lower()
        match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]+)", plain)
        if not match or match[2] not in UNITS:
            raise InputError(
                f"a pixel size is a number with a decimal point and one of {', '.join(UNITS)}, "
                f"such as 0.65um, not {text!r}"
            )
        require(0 < float(match[1]) < 1e100, f"a pixel cannot be {text} wide")
        return cls(float(match[1]), match[2])

    def columns(self) -> dict[str, tuple[str, float]]:
        """Return each column in this unit, with the column in pixels and the factor between."""
        return {
            f"{name}_{self.unit}{power if power > 1 else ''}": (name, self.length**power)
            for name, power in POWERS.items()
        }
