"""One number for a match: the log-odds that it is an object."""

import numpy as np
from scipy.special import expit, log_expit, logit

from activebasis.arrays import Array
from activebasis.scoring.cues import LEAST_MISFIT, correlations
from activebasis.scoring.page import PageContext
from activebasis.scoring.prior import Cues, Prior
from activebasis.templates.profile import Profile

SUREST = 9.0
"""The most log-odds that the prior gives, so that a copy of an example can rank above all else."""
COPY_MISFIT = 0.008
"""A view that misses a perfect correlation with an example by this much may be a copy of it."""
DECISIVENESS = 3.0
"""A count is of all of a class or none, so the doubt whether it is there is not spread over it."""
STEEPNESS = 8.0
"""Log-odds for each factor of e in misfit, where a user's example decides."""


def fit_log_odds(cues: Cues, prior: Prior) -> Array:
    """Return how well matches lie on an object. A copy of an example wins against any other."""
    return _or_copy(prior.fit(cues), cues["patch copy"])


def _or_copy(beliefs: Array, misfit: Array) -> Array:
    capped = SUREST * np.tanh(beliefs / SUREST)
    either: Array = np.logaddexp(capped, STEEPNESS * (np.log(COPY_MISFIT) - misfit))
    return either


def log_odds(page: PageContext, prior: Prior, has_class: bool = False) -> tuple[Array, Cues]:
    """Return the log-odds of each of a page's matches, as one of a class or else as a lone thing.

    Also return all their cues. With `has_class`, a person has shown a member on the page.
    """
    cues = page.given(first_beliefs(page.cues))
    beliefs = with_examples(prior.member(cues), page.cues)
    cues = cues | {"belief": beliefs.clip(-8, 8)}
    if has_class:
        return beliefs, cues
    class_here = prior.class_here(page.summary(beliefs))
    cues["class here"] = class_here.repeat(len(beliefs))
    here, lone = DECISIVENESS * class_here, prior.lone(page.alone())

    def mixed(sign: int) -> Array:
        either = (
            log_expit(here) + log_expit(sign * beliefs),
            log_expit(-here) + log_expit(sign * lone),
        )
        return np.asarray(np.logaddexp(*either))

    return with_examples(mixed(1) - mixed(-1), page.cues), cues


def first_beliefs(cues: Cues) -> Array:
    """Return the log-odds with which explaining away left the matches."""
    return np.asarray(logit((expit(cues["fit"].astype(float)) * cues["left"]).clip(1e-6, 1 - 1e-6)))


def with_examples(beliefs: Array, cues: Cues) -> Array:
    """Raise the log-odds of copies of an example, and lower those of what resembles a negative."""
    beliefs = _or_copy(beliefs, cues["copy"])
    if "against negatives" in cues:
        beliefs = with_negatives(beliefs, cues["against negatives"])
    return beliefs


def with_negatives(beliefs: Array, against: Array) -> Array:
    """Lower the log-odds of matches that are, by `against_negatives`, nearer to a negative."""
    return np.asarray(-np.logaddexp(-beliefs, -STEEPNESS * against))


def against_negatives(profile: Profile, views: Array) -> Array:
    """Return the log of how much farther views are from any negative than from the object."""
    shares = profile.window / profile.window.sum()

    def tones(some: Array) -> tuple[Array, Array]:
        some = some[:, : views.shape[1]]
        mean = np.tensordot(some, shares, 2)
        power = np.tensordot((some - mean[..., None, None]) ** 2, shares, 2).sum(1)
        return mean, np.sqrt(power + 1e-9)

    def misfit(others: Array) -> Array:
        """Return the least misfit, to which another contrast or colour adds a little."""
        (mean, contrast), (other_mean, other_contrast) = own, tones(others)
        shift = ((mean[:, None] - other_mean) ** 2).sum(2) / other_contrast**2
        gain = np.log(contrast[:, None] / other_contrast) ** 2
        total = 1 - correlations(views, others, profile.window) + 0.02 * (shift + gain)
        least: Array = np.log(total.min(1).clip(0) + LEAST_MISFIT)
        return least

    own = tones(views)
    objects = np.concatenate([profile.examples, profile.mean[None]])
    ratio: Array = misfit(np.array(profile.negatives)) - misfit(objects)
    return ratio
