"""Objects of one shape in assorted colours, such as sweets, pills and bottle caps."""

from dataclasses import replace

import numpy as np

from activebasis.learning.discovery.acceptance import usual_threshold
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.discovery.outlined import outlined_share
from activebasis.learning.discovery.rivalry import explained
from activebasis.learning.fitting import appearance_of
from activebasis.learning.patches import chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches

AS_WELL = 0.85
"""In gray, another colour scores this share of what the usual object of the first one does."""
LEAST_OTHERS, OTHERS_SHARE = 2, 0.2
"""Fewer objects of other colours than this, or than this share, are strays."""
NEARLY_ALL = 0.7
"""The share of them that must be outlined. Of clutter that fits as well, under half is."""


def in_any_hue(training: TrainingSet, draft: Draft) -> Draft:
    """Return a draft that is blind to hue, if that finds clear objects that it missed; else it."""
    looks = appearance_of(draft.template)
    if len(looks.patch.values) == 1:
        return draft
    gray = replace(looks, patch=replace(looks.patch, values=looks.patch.values[:1]), palette=None)
    template = replace(draft.template, appearance=gray)
    found = survey(training, template)
    scores = Matches.join(found).score
    known = explained([draft], found, template.equivalent_size) > usual_threshold(draft.found)
    if not known.any():
        return draft
    new = ~known & (scores > AS_WELL * np.median(scores[known]))
    many = new.sum() >= max(LEAST_OTHERS, OTHERS_SHARE * known.sum())
    if many and outlined_share(training, template, chosen(found, new)) > NEARLY_ALL:
        return replace(draft, template=template, found=found)
    return draft
