"""What users call and hold: `learn`, `load`, a model and its detections."""

from activebasis.api.audits import audit
from activebasis.api.detections import Detections
from activebasis.api.evaluation import evaluate
from activebasis.api.labels import examples_from_rois, read_labels
from activebasis.api.learning import learn, learn_aligned
from activebasis.api.model import Model, load
from activebasis.api.results import export
from activebasis.api.summaries import summary
from activebasis.learning.example import Example
from activebasis.learning.labels import Labels
from activebasis.reading.pages import pages_of

__all__ = [
    "Detections",
    "Example",
    "Labels",
    "Model",
    "audit",
    "evaluate",
    "examples_from_rois",
    "export",
    "learn",
    "learn_aligned",
    "load",
    "pages_of",
    "read_labels",
    "summary",
]
