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

PLAIN_HONG = Settings(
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
"""The algorithm of Hong et al. to the letter, with the settings of §4.1."""

HONG = replace(
    PLAIN_HONG,
    # Without a floor, normalising amplifies a blank background's noise into edges. At 3, the
    # streaks that padding makes of the border's noise still pass.
    strokes=replace(PLAIN_HONG.strokes, noise_floor=6.0),
    # At 4.9 one missing stroke costs what five gain, so a template fits only its own patches.
    sketch=replace(PLAIN_HONG.sketch, max_weight=1.5),
    search=replace(PLAIN_HONG.search, edges_once=True),
    learning=replace(PLAIN_HONG.learning, seeds=4, centred=True),
)
"""The same, changed to ignore a blank background and to give each shape one template."""

KORTYLEWSKI = replace(
    PLAIN_HONG,
    strokes=replace(
        PLAIN_HONG.strokes,
        orientations=18,
        peak_floor=0.0,
        contrast_floor=0.1,
        noise_floor=2.0,
        shift=1,
        turn=0,
        overlap=0.05,
    ),
    search=replace(
        PLAIN_HONG.search, rotations=36, scales=tuple(2 ** (step / 8) for step in range(-2, 3))
    ),
    learning=replace(PLAIN_HONG.learning, iterations=5, min_patches=5),
    hierarchy=HierarchySettings(
        enabled=True,
        diagonal=250.0,
        cell=3,
        support=0.5,
        loose_strokes=False,
        limbs=0,
        keep_seed=True,
        vetoes=False,
    ),
)
"""The hierarchy of Kortylewski et al., with the settings of §4.1, over five scales."""

OBJECTS = replace(
    KORTYLEWSKI,
    strokes=replace(
        KORTYLEWSKI.strokes, scales=(0.5,), window=29, overlap=0.03, background="pooled"
    ),
    sketch=replace(KORTYLEWSKI.sketch, min_gain=0.5, max_weight=1.5),
    learning=replace(KORTYLEWSKI.learning, iterations=3),
    hierarchy=HierarchySettings(enabled=True),
)
"""Our default for hierarchies: the paper's filters and images at 0.7 times the size, with limbs."""

MOVABLE = replace(
    OBJECTS,
    strokes=replace(OBJECTS.strokes, shift=2, turn=1),
    sketch=replace(OBJECTS.sketch, min_gain=1.0),
    hierarchy=HierarchySettings(enabled=True, children=6, shift=2, turn=1, parts=24, overlap=0.2),
)
"""For examples: two layers, whose larger parts move farther (Hong et al., §5.2)."""


def layout_over(flat: Settings) -> Settings:
    """Return the settings of a second layer over flat templates, whose strokes stay as they are."""
    # `support` is off, since the flat templates already lie on edges that their patches share.
    hierarchy = HierarchySettings(enabled=True, diagonal=500.0, cell=4, parts=4, support=0.0)
    learning = replace(flat.learning, iterations=3, min_patches=3)
    # Nearer groups would share templates: a grid also matches itself one step along.
    search = replace(flat.search, spacing=0.8)
    return replace(flat, hierarchy=hierarchy, learning=learning, search=search)


def default_settings(*, hierarchy: bool, examples: bool) -> Settings:
    """Return what `learn` uses when it is given no settings."""
    return (MOVABLE if examples else OBJECTS) if hierarchy else Settings()
