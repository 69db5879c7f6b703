"""Giving a tree what flat templates have for lessons."""

from dataclasses import replace

from activebasis.hierarchy.model import Composite
from activebasis.hierarchy.verifier import Verifier
from activebasis.learning.fitting import PageMatches, mean_appearance
from activebasis.learning.patches import best_of_each
from activebasis.learning.profiles import Anchors, with_profile
from activebasis.learning.training_set import TrainingSet
from activebasis.scoring.prior import current_prior


def profiled(
    training: TrainingSet, template: Composite, verifier: Verifier, instances: PageMatches
) -> Composite:
    """Return a template with a verifier, and the appearance and profile of its instances."""
    learned = best_of_each(instances, training.settings.sketch.crops)
    template = replace(template, appearance=mean_appearance(training, template, learned))
    profile = with_profile(training, template, Anchors(best_of_each(learned, 1)), learned).profile
    return replace(
        template, verifier=verifier, profile=profile, threshold=current_prior().threshold
    )
