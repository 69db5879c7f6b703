"""What users call and hold: `learn`, `load`, a model and its detections."""

from activebasis.api.aligned import learn_aligned
from activebasis.api.detections import Detections
from activebasis.api.learning import examples_from_rois, learn
from activebasis.api.model import Model, load
from activebasis.api.results import export
from activebasis.learning.examples.example import Example
from activebasis.reading.pages import pages_of

__all__ = [
    "Detections",
    "Example",
    "Model",
    "examples_from_rois",
    "export",
    "learn",
    "learn_aligned",
    "load",
    "pages_of",
]
