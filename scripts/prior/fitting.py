"""Fitting the prior's networks to tables of candidates."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from activebasis.arrays import Array
from activebasis.scoring.page import PageContext
from activebasis.scoring.prior import Cues, Network, Prior, as_matrix
from activebasis.scoring.probability import first_beliefs, fit_log_odds, with_examples
from activebasis.search.detect import page_context
from prior.kinds import Trial
from prior.tables import Table


@dataclass(frozen=True)
class Recipe:
    """How one network is fitted."""

    hidden: int
    penalty: float
    members: int
    """How many perceptrons are averaged."""
    rows: int
    """Drawn for each of them, in each of `EPOCHS`."""


THRESHOLD = 0.37
EPOCHS = 8
FIT = Recipe(48, 0.03, 2, 120_000)
MEMBER = Recipe(64, 0.15, 3, 100_000)
CLASS_HERE = Recipe(24, 0.5, 4, 16_000)
LONE = Recipe(32, 0.05, 2, 60_000)
KIND = Recipe(24, 0.5, 6, 16_000)
SHARES = {
    "unique": 4.0,
    "simulated": 12.0,
    "joined": 5.0,
    "crowds": 10.0,
    "pasted": 0.8,
    "ethz": 0.8,
}
"""The weight of each source, where a labelled set has 1."""
KIND_SHARES = {
    "crowds": 12.0,
    "simulated": 5.0,
    "blobs": 4.0,
    "halves": 3.0,
    "dishes": 3.0,
    "unique": 4.0,
    "noise": 2.0,
}
EMPTY = 0.3
"""The weight of an image that lacks its model's class, as few in a folder do."""
FEW = 4
"""An image's candidates weigh 1 / (its objects + this), so that each image counts about equally."""
NOT_CUES = ("copy", "patch copy", "against negatives", "fit")
JITTER = 0.2
"""Noise added to cues that hardly vary within an image, in their own deviations.

There are few sets, so those cues would otherwise tell which set an image is from.
"""


def right(table: Table, order: Array) -> Array:
    """Return which picks take an object that none before them in some order has taken."""
    taken, result = {-1}, np.zeros(len(table.picks), bool)
    rows = order[table.gaps[order, 0] >= 0]
    for row, nearest in zip(rows.tolist(), table.gaps[rows].tolist(), strict=True):
        if free := [one for one in nearest if one not in taken]:
            taken.add(free[0])
            result[row] = True
    return result


def table_weights(tables: Sequence[Table]) -> Array:
    """Return the weight of one candidate of each table."""
    counts = Counter(table.source for table in tables)
    return np.array(
        [SHARES.get(t.source, 1) / counts[t.source] / (t.objects + FEW) for t in tables]
    )


def contexts_of(tables: Sequence[Table]) -> list[PageContext]:
    """Return what the networks are told of each table, which does not depend on the prior."""
    return [page_context(table.picks, table.template) for table in tables]


def holds_class(table: Table) -> bool:
    """Return whether an image holds objects other than a lone example's very own."""
    assert table.template.profile is not None
    general = table.template.profile.support > 0 or len(table.template.profile.examples) > 1
    return table.source != "unique" and table.objects > (not general)


def fit_prior(tables: Sequence[Table], contexts: Sequence[PageContext], kind: Network) -> Prior:
    """Return the prior that fits some tables, each network on the beliefs of the last."""
    weights, held = table_weights(tables), np.array(list(map(holds_class, tables)))
    sampled = weights * [t.poses_seen / len(t.quality) * (t.objects > 0) for t in tables]
    fit = fit_network(FIT, [t.poses for t in tables], [t.quality for t in tables], sampled)
    for page in contexts:
        page.cues["fit"] = fit_log_odds(page.cues, Prior(fit, fit, fit, fit, kind, THRESHOLD))
    cues = [page.given(first_beliefs(page.cues)) for page in contexts]
    targets = [right(table, np.arange(len(table.picks))) for table in tables]
    member = fit_network(MEMBER, cues, targets, weights * held)
    summaries = [
        page.summary(with_examples(member(own), own))
        for page, own in zip(contexts, cues, strict=True)
    ]
    rare = [
        not t.objects and t.source != "unique" and t.template.profile.support > 0 for t in tables
    ]
    each_page = weights * [t.objects + FEW for t in tables] * np.where(rare, EMPTY, 1)
    class_here = fit_network(CLASS_HERE, summaries, held[:, None], each_page)
    targets = [right(t, np.argsort(t.picks.cues["copy"])) for t in tables]
    lone = fit_network(LONE, [page.alone() for page in contexts], targets, weights * ~held)
    return Prior(fit, member, class_here, lone, kind, THRESHOLD)


def fit_kind(trials: Sequence[Trial]) -> Network:
    """Return the network that tells which discovered templates match whole objects."""
    counts = Counter(trial.source for trial in trials)
    weights = np.array([KIND_SHARES.get(t.source, 1) / counts[t.source] for t in trials])
    targets = [np.array([trial.precision]) for trial in trials]
    return fit_network(KIND, [trial.cues for trial in trials], targets, weights)


def fit_network(
    recipe: Recipe, cues: Sequence[Cues], targets: Sequence[Array], weights: Array
) -> Network:
    """Return the mean of some perceptrons, from each image's cues, targets and weight.

    Targets may lie between 0 and 1.
    """
    used = np.flatnonzero(weights)
    known = {name for index in used for name in cues[index]}
    names = tuple(name for name in sorted(known) if not name.startswith(NOT_CUES))
    matrices = [as_matrix(cues[index], names) for index in used]
    matrix, target = np.concatenate(matrices), np.concatenate([targets[i] for i in used])
    weight = np.repeat(weights[used], list(map(len, matrices)))
    # The rarer answer is drawn more often, and weighs less for it.
    rarity = min(np.average(target, weights=weight) * 3, 1)
    boost = np.where(target > 0.1, 1 / rarity, 1.0)
    chance, rng = np.cumsum(weight * boost), np.random.default_rng(0)

    def draw(count: int) -> Array:
        return np.searchsorted(chance, rng.random(count) * chance[-1])

    sample = matrix[draw(20_000)]
    low, high = np.percentile(sample, [0.05, 99.95], axis=0).astype(np.float32)
    mean, deviation = sample.clip(low, high).mean(0), sample.clip(low, high).std(0) + 1e-3
    within = np.mean([own.std(0) for own in matrices[::5]], axis=0) / deviation
    jitter = (JITTER * (within < 0.15)).astype(np.float32)

    def member(seed: int) -> MLPClassifier:
        rows = draw(recipe.rows * EPOCHS)
        values = (matrix[rows].clip(low, high) - mean) / deviation
        values[:, jitter > 0] += JITTER * rng.standard_normal((len(rows), np.sum(jitter > 0)), "f")
        wanted, share = rng.random(len(rows)) < target[rows], 1 / boost[rows]
        model = MLPClassifier(
            (recipe.hidden,),
            alpha=recipe.penalty,
            batch_size=512,
            max_iter=1,
            shuffle=False,
            warm_start=True,
            random_state=seed,
        )
        for epoch, some in enumerate(np.array_split(np.arange(len(rows)), EPOCHS)):
            model.set_params(learning_rate_init=0.01 * 0.6**epoch)
            model.fit(values[some], wanted[some], sample_weight=(share / share.mean())[some])
        return model

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        models = [member(seed) for seed in range(recipe.members)]
    first = np.hstack([model.coefs_[0] for model in models]) / deviation[:, None]
    last = np.vstack([model.coefs_[1] for model in models]) / len(models)
    offsets = np.concatenate([model.intercepts_[0] for model in models]) - mean @ first
    offset = np.mean([model.intercepts_[1] for model in models], axis=0)
    return Network(names, low, high, (first, last), (offsets, offset))
