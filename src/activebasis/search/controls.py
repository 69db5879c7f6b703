"""Changing which poses a search tries, and what it checks."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from activebasis.errors import require, require_within
from activebasis.settings import SearchSettings, Settings
from activebasis.templates.template import Dictionary

Some = TypeVar("Some", bound=Dictionary)
SCALES_PER_OCTAVE = 4
"""At this spacing, a stroke 20 pixels from the centre still responds between neighbouring
scales."""


def steered(settings: Settings, **controls: Any) -> Settings:
    """Return settings with other fields of `search`, `scales` being a range; None changes none."""
    changes = {name: value for name, value in controls.items() if value is not None}
    if "scales" in changes:
        changes["scales"] = scales_between(*changes["scales"])
    return replace(settings, search=replace(settings.search, **changes)) if changes else settings


def restricted(dictionary: Some, **controls: Any) -> Some:
    """Return the dictionary with its settings `steered`. Given scales replace each template's."""
    settings, templates = steered(dictionary.settings, **controls), dictionary.templates
    if settings is dictionary.settings:  # Its plan of scans is cached.
        return dictionary
    if controls.get("scales") is not None:
        templates = tuple(replace(t, scales=settings.search.scales) for t in templates)
    return replace(dictionary, templates=templates, settings=settings)


def scales_asked(settings: Settings) -> bool:
    """Return whether the user chose the range of scales."""
    return settings.search.scales != SearchSettings().scales


def scales_between(low: float, high: float) -> tuple[float, ...]:
    """Return scales to scan, evenly spaced in ratio, that span a range.

    They are rounded, so that a range that is asked for is never taken for the default.
    """
    require_within("scales", (low, high), 0.05, 20)
    require(low <= high, "scales must go from the least to the greatest")
    steps = math.ceil(math.log2(high / low) * SCALES_PER_OCTAVE - 1e-6)
    return tuple(np.geomspace(low, high, steps + 1).round(6).tolist())
