"""Learn the shapes that recur in images, then find, count and outline them."""

from importlib import import_module
from typing import TYPE_CHECKING

from activebasis.errors import InputError
from activebasis.presets import HONG, KORTYLEWSKI
from activebasis.settings import (
    HierarchySettings,
    LearningSettings,
    SearchSettings,
    Settings,
    SketchSettings,
    StrokeSettings,
)

__version__ = "0.2.0"
__all__ = [
    "HONG",
    "KORTYLEWSKI",
    "Detections",
    "Example",
    "HierarchySettings",
    "InputError",
    "Labels",
    "LearningSettings",
    "Model",
    "SearchSettings",
    "Settings",
    "SketchSettings",
    "StrokeSettings",
    "audit",
    "evaluate",
    "examples_from_rois",
    "export",
    "learn",
    "learn_aligned",
    "load",
    "pages_of",
    "read_labels",
    "simulate",
    "summary",
]

if TYPE_CHECKING:
    from activebasis import simulate
    from activebasis.api import *
else:

    def __getattr__(name: str) -> object:
        """Import the rest on first use, so that `activebasis --help` need not wait for Numba."""
        if name not in __all__:
            raise AttributeError(f"module 'activebasis' has no attribute {name!r}")
        if name == "simulate":
            return import_module("activebasis.simulate")
        return getattr(import_module("activebasis.api"), name)

    def __dir__() -> list[str]:
        return __all__
