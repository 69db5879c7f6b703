"""A template hypothesis: grown from a seed, and judged by how like objects its matches are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from scipy.special import expit

from activebasis.appearance.head import Cues, read_perceptron
from activebasis.arrays import Array
from activebasis.counting.detect import detect
from activebasis.counting.discovery.cues import kind_cues
from activebasis.counting.discovery.framing import reframed
from activebasis.counting.profiles import Anchors, fit_profiled
from activebasis.counting.relearn import supported, surest
from activebasis.learning.fitting import PageMatches, alone, blank_template
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.templates.template import Template

KIND = Path(__file__).with_name("kind.json")
"""The perceptron that tells whole objects from parts, pairs, gaps and texture."""
NEAR_SCALE = 1.45
"""A hypothesis is judged by its matches within this factor of its size."""
PEAKS = (600, 5000)
"""Most peaks of a page that are looked at: to find a seed's like, and to judge a hypothesis."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A template with its seed, and what it finds on each page."""

    template: Template
    anchors: Anchors
    found: Sequence[Candidates]
    cues: Cues

    @cached_property
    def confidence(self) -> float:
        """The probability that what it matches are whole objects, and no parts, gaps or texture."""
        return float(expit(read_perceptron(KIND)(self.cues)[0])) if self.cues else 0.0


def seeded(
    training: TrainingSet, seed: PageMatches, extent: tuple[float, float, float]
) -> Hypothesis:
    """Return the template of one outline. It cannot be judged until it has been relearned."""
    anchors = Anchors(seed)
    template = fit_profiled(training, blank_template(training, *extent), anchors)
    return Hypothesis(template, anchors, _search(training, template, PEAKS[0]), {})


def relearned(
    training: TrainingSet,
    hypothesis: Hypothesis,
    shares: Sequence[Array],
    crops: int,
    outlines: PageMatches,
) -> Hypothesis:
    """Return a hypothesis learned again from the surest matches that are its own, and framed anew.

    `shares` are how much of each page's matches nothing else explains.
    """
    found = [
        own.scored(own.matches.score * share)
        for own, share in zip(hypothesis.found, shares, strict=True)
    ]
    others, support = surest(found, hypothesis.anchors, hypothesis.template, crops)
    if not support:
        return replace(hypothesis, cues={})
    seed = hypothesis.anchors.examples
    return fitted(training, hypothesis.template, seed, others, found, support, outlines)


def fitted(
    training: TrainingSet,
    template: Template,
    seed: PageMatches,
    others: PageMatches,
    found: Sequence[Candidates],
    support: float,
    outlines: PageMatches,
) -> Hypothesis:
    """Return the hypothesis of a seed and some of the other matches that a template has found."""
    template, seed, others, outline = reframed(training, template, seed, others)
    template = fit_profiled(training, template, Anchors(seed), others)
    template = supported(template, found, support)
    found = _search(training, template, PEAKS[1])
    return Hypothesis(
        template, Anchors(seed), found, kind_cues(training, template, found, outline, outlines)
    )


def _search(training: TrainingSet, template: Template, peaks: int) -> list[Candidates]:
    near = tuple(scale for scale in template.scales if 1 / NEAR_SCALE < scale < NEAR_SCALE)
    dictionary = alone(training, replace(template, scales=near or template.scales))
    limit = max(peaks // len(training), PEAKS[0] // 2)
    pages = training.map(partial(detect, dictionary=dictionary, limit=limit))
    return [own for [own] in pages]
