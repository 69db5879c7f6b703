"""Named values of the settings: the two papers', and ours for hierarchies."""

from dataclasses import replace

from activebasis.settings import (
    HierarchySettings,
    LearningSettings,
    SearchSettings,
    Settings,
    SketchSettings,
    StrokeSettings,
)

HONG = Settings(
    StrokeSettings(
        scales=(0.7,),
        frequency=1.0,
        orientations=16,
        polarity=0.0,
        window=41,
        peak_floor=0.01,
        contrast_floor=0.0,
        noise_floor=0.0,
        shift=3,
        turn=1,
        overlap=0.1,
        background="unpooled",
    ),
    SketchSettings(strokes=40, min_gain=1.0, max_weight=4.9),
    SearchSettings(
        rotations=32,
        scales=(1 / 1.2, 1.0, 1 / 0.8),
        appearance=False,
        levels=0,
        spacing=0.4,
        explain_away=False,
    ),
    LearningSettings(start="patches", iterations=10, window=100),
    channel="gray",
)
"""The algorithm of Hong et al., with the settings of §4.1."""

KORTYLEWSKI = replace(
    HONG,
    strokes=replace(
        HONG.strokes,
        orientations=18,
        peak_floor=0.0,
        contrast_floor=0.1,
        noise_floor=2.0,
        shift=1,
        turn=0,
        overlap=0.05,
    ),
    search=replace(HONG.search, rotations=36, scales=(1.0,)),
    learning=replace(HONG.learning, iterations=5, min_patches=5),
    hierarchy=HierarchySettings(
        enabled=True,
        diagonal=250.0,
        cell=3,
        support=0.5,
        loose_strokes=False,
        as_taken=False,
        limbs=0,
        keep_seed=True,
        vetoes=False,
    ),
)
"""The hierarchy of Kortylewski et al., with the settings of §4.1."""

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
    hierarchy=HierarchySettings(enabled=True, children=6, shift=2, turn=1, parts=24, overlap=0.2),
)
"""For examples: two layers, whose larger parts move farther (Hong et al., §5.2)."""


def default_settings(*, hierarchy: bool, examples: bool) -> Settings:
    """Return what `learn` uses when it is given no settings."""
    return (MOVABLE if examples else OBJECTS) if hierarchy else Settings()
