"""A second opinion on whether a lone example belongs to a class.

The members of a varied class are as unlike the example as clutter is unlike a unique thing. But
they share an outline, which shows once a template has been learned from them.
"""

from collections.abc import Sequence

import numpy as np

from activebasis.learning.discovery.candidate import Candidate, relearned
from activebasis.learning.discovery.objective import FIRST_COST
from activebasis.learning.discovery.seeds import outlines_of
from activebasis.learning.level_lines import figure_lines
from activebasis.learning.profiles import Anchors
from activebasis.learning.relearn import FIRST_CROPS, as_class
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.templates.template import Template

DOUBTFUL = (-2.6, 1.0)
"""Beyond these log-odds of a class, the first opinion stands, as for one key among others."""


def shows_class(
    training: TrainingSet, template: Template, anchors: Anchors, tables: Sequence[Candidates]
) -> bool:
    """Return whether discovery would accept the class of a lone example, on its own page."""
    [page] = (number for number, own in enumerate(anchors.examples) if len(own))
    found = tables[page]
    if not len(found) or not DOUBTFUL[0] < found.cues["class here"][0] < DOUBTFUL[1]:
        return False
    training = TrainingSet([training.images[page].page], training.settings, training.colour)
    lone = Candidate(template, Anchors([anchors.examples[page]]), [as_class(found)], {})
    outlines = outlines_of(training, figure_lines, None)
    return (
        relearned(training, lone, [np.ones(len(found))], FIRST_CROPS, outlines).confidence
        > FIRST_COST
    )
