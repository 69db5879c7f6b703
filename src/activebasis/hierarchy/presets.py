"""The settings that hierarchies are learned with when none are given."""

from dataclasses import replace

from activebasis.settings import KORTYLEWSKI, HierarchySettings, Settings

OBJECTS = replace(
    KORTYLEWSKI,
    strokes=replace(
        KORTYLEWSKI.strokes, scales=(0.5,), window=29, overlap=0.03, background="pooled"
    ),
    sketch=replace(KORTYLEWSKI.sketch, min_gain=0.5, max_weight=1.5),
    search=replace(KORTYLEWSKI.search, scales=tuple(2 ** (step / 8) for step in range(-2, 3))),
    learning=replace(KORTYLEWSKI.learning, iterations=3),
    hierarchy=HierarchySettings(enabled=True),
)
"""The paper's filters and pictures at 0.7 times the size, over five scales, and with limbs."""

MOVABLE = replace(
    OBJECTS,
    strokes=replace(OBJECTS.strokes, shift=2, turn=1),
    sketch=replace(OBJECTS.sketch, min_gain=1.0),
    hierarchy=replace(OBJECTS.hierarchy, children=6, shift=2, turn=1, parts=24, overlap=0.2),
)
"""For examples: two layers, whose larger parts move farther (Hong et al., §5.2)."""


def default_settings(*, hierarchy: bool, examples: bool) -> Settings:
    """Return what `learn` uses when it is given no settings."""
    return (MOVABLE if examples else OBJECTS) if hierarchy else Settings()
