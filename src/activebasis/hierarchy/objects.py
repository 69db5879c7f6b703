"""Choosing a hierarchy's objects, one after another, among the ways to align the images."""

from collections.abc import Iterator, Sequence

import numpy as np

from activebasis.hierarchy.alignment import Alignment, agree, as_taken, whitened_around
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.hinges import with_limbs
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.hierarchy.top_down import PEERS, ObjectLearner, assemble, chance_strokes
from activebasis.learning.greedy import grow
from activebasis.settings import Settings

MOST_OBJECTS = 4
MINOR = 0.25
"""A further object must gain this share of the first one's gain; leftovers gain less."""

Learned = tuple[Part, Alignment]


def learn_objects(
    images: Sequence[ResponseMaps],
    layers: Layers,
    count: int | None,
    settings: Settings,
    *,
    whole: bool,
) -> Iterator[Learned]:
    """Yield objects where no earlier one lies. With `whole`, each image shows just one."""
    learner = ObjectLearner.of(images, layers, settings)
    # The paper completes one object. Further seeds would only draw the background.
    most = 1 if whole and settings.hierarchy.keep_seed else MOST_OBJECTS
    for number in range(count or most):
        body = _seeded(learner)
        learned = None
        if whole and settings.hierarchy.as_taken and not number:
            learned = _from_pictures(learner, body, asked=bool(count))
        if start := learned[0] if learned else body:
            root = with_limbs(start, learner)
            if root or not learned:
                learned = aligned_by(learner, root or learner.completed(start))
        if learned is None:
            return
        if not number and not count:
            learner.least = MINOR * max(learner.merit(body or learned[0]), 0)
        learner.take(learned[0], learned[1].instances)
        yield learned
        if body is None:  # No seed gave an object even while all places were free.
            return


def aligned_by(learner: ObjectLearner, root: Part) -> Learned:
    """Return an object with the alignment that its own strong matches give."""
    # Weaker matches may show another kind of object.
    least = PEERS * np.median(learner.instances(root).every.score)
    strong = learner.matches(root).changed(lambda at: at[at.score >= least]).settled(root)
    return root, Alignment.of(whitened_around(root), strong)


def _seeded(learner: ObjectLearner) -> Part | None:
    """Return the best of the objects that the highest parts are completed to."""
    settings, hierarchy = learner.settings, learner.settings.hierarchy
    rounds = (
        [1] if hierarchy.keep_seed else [hierarchy.rivals, 2] + [1] * settings.learning.iterations
    )
    bodies = grow(learner.seeds, learner.improve, rounds, limit=1)
    return bodies[0] if bodies and len(bodies[0].strokes) >= chance_strokes(settings) else None


def _from_pictures(learner: ObjectLearner, rival: Part | None, *, asked: bool) -> Learned | None:
    """Return what the pictures share as they were taken, unless a rival aligns them better.

    With no rival, and no number of kinds `asked` for, an object that may be chance is refused.
    """
    images, settings = learner.images, learner.settings
    if len(images) < settings.learning.min_patches:
        return None
    doubted = settings.hierarchy.vetoes and not rival and not asked
    if doubted and not agree(images):
        return None
    aligned = as_taken(images, settings)
    if rival:
        best = learner.matches(rival).changed(lambda at: at[:1]).settled(rival)
        if Alignment.of(aligned.whitened.blank(), best).merit > aligned.merit:
            return None
    root = assemble(aligned.instances, learner.layers, settings, joined=True)
    if root is None:
        return None
    # The whitened template's grid is coarse, so the strokes fix the poses for a second sketch.
    root = assemble(aligned.instances.settled(root), learner.layers, settings, joined=True) or root
    if doubted and len(root.strokes) < chance_strokes(settings):
        return None
    if not rival:
        # The sketch of so varied a class is partial, so it is no guide to the object's extent.
        return root, aligned
    root, centre = root.centred()
    patches = aligned.patches.changed(lambda at: at.moved(centre))
    return root, Alignment.of(whitened_around(root), patches)
