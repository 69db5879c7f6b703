"""The settings that features are learned with: the two of Hong et al., §4.2, and ours."""

import math
from dataclasses import replace

from activebasis.presets import OBJECTS, PLAIN_HONG
from activebasis.settings import HierarchySettings, Settings, SketchSettings, StrokeSettings

TABLE_1 = replace(
    PLAIN_HONG,
    sketch=replace(PLAIN_HONG.sketch, strokes=30),
    search=replace(PLAIN_HONG.search, angles=(-180 / 16, 180 / 16)),
    learning=replace(PLAIN_HONG.learning, prune=False),
)

CALTECH = replace(
    TABLE_1,
    sketch=replace(PLAIN_HONG.sketch, strokes=15, sampled=True),
    learning=replace(TABLE_1.learning, window=64, min_patches=5),
)
"""The paper drops templates under 5 patches with 15 images a class, and under 10 with 30."""

FINE_STROKES = StrokeSettings(frequency=0.6, polarity=0.0, window=9, contrast_floor=0.15)
"""Without polarity, since the members of a class may be light or dark."""

PARTS = replace(
    PLAIN_HONG,
    strokes=replace(FINE_STROKES, noise_floor=0.0, shift=2, overlap=0.1),
    sketch=SketchSettings(strokes=12, min_gain=0.0, max_weight=1.5, crops=1),
    search=replace(PLAIN_HONG.search, angles=(0.0, 0.0), scales=(1.0,)),
    learning=replace(PLAIN_HONG.learning, iterations=0, window=24),
)
"""Small templates of fine strokes, each the sketch of one random patch.

Relearning raises the likelihood, and not the accuracy: see docs/benchmarks.md.
"""

SIGNED = replace(PARTS, strokes=replace(PARTS.strokes, polarity=0.6))
"""With polarity, which the hierarchy's parts lack, so that the two sets of features differ."""

FINE = replace(
    OBJECTS,
    strokes=replace(FINE_STROKES, noise_floor=2.0, overlap=0.03),
    learning=replace(OBJECTS.learning, iterations=2),
    hierarchy=HierarchySettings(
        enabled=True, diagonal=200.0, cell=3, parts=16, layers=3, niche=0.0
    ),
)
"""For `HierarchyFeatures`: smaller filters, fewer orientations and fewer layers than `OBJECTS`."""


def templates_for(images: int) -> int:
    """Return a classifier's number of templates. On 60 images, 120 were as good as 400."""
    return min(max(2 * images, 40), 400)


def parts_beside(templates: int) -> Settings:
    """Return the settings of the parts that a classifier uses beside so many templates."""
    parts = min(math.ceil(templates * 32 / 400), 32)
    return replace(FINE, hierarchy=replace(FINE.hierarchy, parts=parts, vetoes=False))
