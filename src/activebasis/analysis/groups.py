"""Comparing groups. The unit is the image, since the objects of one image are not independent."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from activebasis.analysis.summary import CFU, Row
from activebasis.arrays import Array

CHANGE = ("change", "change_low", "change_high")
COLUMNS = ("measure", "kind", "group", "images", "mean", "low", "high", *CHANGE)
LEVEL = 0.975
"""Of Student's t, for a two-sided 95% interval."""


@dataclass(frozen=True, eq=False)
class Group:
    """One value for each image of a group."""

    name: str
    values: Array

    @property
    def mean(self) -> float:
        """The mean over the images."""
        return float(self.values.mean())

    @property
    def variance(self) -> float:
        """The variance of the mean; NaN for one image."""
        count = len(self.values)
        return float(self.values.var(ddof=1) / count) if count > 1 else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the mean, by Student's t."""
        half = float(stdtrit(len(self.values) - 1, LEVEL) * np.sqrt(self.variance))
        return self.mean - half, self.mean + half

    def change_from(self, control: "Group") -> tuple[float, float, float]:
        """Return the relative change from a control's mean, and Fieller's 95% interval.

        The interval is NaN if it is unbounded, which it is when the control's mean may be 0.
        """
        if control is self or not control.mean:
            return np.nan, np.nan, np.nan
        ratio = self.mean / control.mean
        parts = np.array([self.variance, ratio**2 * control.variance])
        with np.errstate(all="ignore"):
            # Welch's degrees of freedom.
            freedom = parts.sum() ** 2 / np.sum(
                parts**2 / [len(g.values) - 1 for g in (self, control)]
            )
            squared = stdtrit(freedom, LEVEL) ** 2
            lead = control.mean**2 - squared * control.variance
            middle = self.mean * control.mean / lead
            half = np.sqrt(middle**2 - (self.mean**2 - squared * self.variance) / lead)
        low, high = (middle - half, middle + half) if lead > 0 else (np.nan, np.nan)
        return ratio - 1, float(low) - 1, float(high) - 1


Compared = dict[tuple[str, str], list[Group]]
"""The groups of each measure and kind, in the order of their first images. The first group of the
first measure is the control."""


def compared(rows: Iterable[tuple[Hashable, Row]], gates: Sequence[str]) -> Compared:
    """Return the groups' counts, shares in each gate and CFU/mL, given each row's image.

    The regions and slices of an image add up, and its CFU/mL is the mean of its regions'.
    """
    images: dict[tuple[str, str, Hashable], list[Row]] = {}
    for image, row in rows:
        if row["group"]:
            images.setdefault((row["kind"], row["group"], image), []).append(row)
    values: dict[tuple[str, str], dict[str, list[float]]] = {}
    for (kind, group, _), own in images.items():
        count = sum(row["count"] for row in own)
        measures = {"count": count}
        for gate in gates if count else ():
            measures[f"% {gate}"] = 100 * sum(row[gate] for row in own) / count
        if known := [row[CFU] for row in own if np.isfinite(row.get(CFU, np.nan))]:
            measures["CFU/mL"] = np.mean(known)
        for measure, value in measures.items():
            if np.isfinite(value):
                values.setdefault((measure, kind), {}).setdefault(group, []).append(value)
    names = dict.fromkeys(group for _, group, _ in images)
    return {
        key: [Group(name, np.array(groups[name], float)) for name in names if name in groups]
        for key, groups in values.items()
    }


def group_rows(comparison: Compared) -> Iterator[tuple[object, ...]]:
    """Yield a row of `COLUMNS` for each group. Its change is NaN if the control has no values."""
    controls = [groups[0].name for groups in comparison.values()][:1]
    for key, groups in comparison.items():
        for one in groups:
            change = one.change_from(groups[0]) if groups[0].name in controls else (np.nan,) * 3
            yield *key, one.name, len(one.values), one.mean, *one.interval, *change
